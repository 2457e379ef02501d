// scene.c, under a file name and with an argument that are markup.
import assert from "node:assert/strict";
import { readFileSync, rmSync } from "node:fs";
import { basename } from "node:path";
import { gunzipSync } from "node:zlib";

import { inBrowser, showView, writePage } from "./harness.js";

const source = process.env.SOURCE;
const lines = readFileSync(source, "utf8").split("\n");
const commentLine = 1 + lines.findIndex((line) => line.includes("markup ran"));
const dataOf = (file) =>
  gunzipSync(Buffer.from(/gzip">([^<]*)/.exec(readFileSync(file, "utf8"))[1], "base64")).toString();

await inBrowser(async (page, open) => {
  const selectRegion = async () => {
    await showView(page, "Tree");
    await page.fill("#search", "<img src=x");
    await page.locator("mark").first().click();
  };
  const [full, withoutSource] = [writePage(), writePage("--no-source")];
  await open(full);
  assert.equal(await page.title(), `${basename(source, ".c")} - omprun`);
  assert.equal(await page.textContent("h1"), `${basename(source, ".c")} </title></script><img src=x>`);
  await selectRegion();
  assert((await page.textContent(".source h2")).startsWith(`<omp parallel> ${basename(source)}:`));
  assert.equal(await page.textContent(`[data-line='${commentLine}'] .code`), lines[commentLine - 1]);
  await showView(page, "Overview");
  assert((await page.textContent("#sources")).includes(source));
  for (const view of ["Overview", "Flame graph", "Tree", "Regions"]) {
    await showView(page, view);
    assert((await page.textContent("main")).includes(basename(source)), view);
    assert.equal(await page.locator("img").count(), 0, view);
  }

  assert(dataOf(full).includes("markup ran") && !dataOf(withoutSource).includes("markup ran"));
  await open(withoutSource);
  await selectRegion();
  assert.match(await page.textContent(".source .note"), /left out/);
  assert.match(await page.textContent(".listing [aria-current] .total"), /\d m?s/);

  rmSync(source);
  await open(writePage());
  await selectRegion();
  assert.match(await page.textContent(".source .note"), /--search-path/);
});
