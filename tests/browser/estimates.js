// findings/tiny.c, of whose tasks only some were timed.
import assert from "node:assert/strict";

import { assertShows, inBrowser, json, ompanalyze, showView, writePage } from "./harness.js";

const oneLine = (text) => text.replaceAll("`", "").replace(/\s+/g, " ");
const text = oneLine(ompanalyze("report"));
const task = json("regions").rows.find((row) => row.kind === "task");

await inBrowser(async (page, open) => {
  await open(writePage());
  const sentence = await page.innerText("#estimated");
  assert(/^~ All tiny tasks were counted.* ± /.test(sentence) && text.includes(sentence), `${sentence}\n${text}`);
  const parts = (await page.locator("#thread-time [data-part]").allInnerTexts()).map(oneLine);
  const inBoth = parts.filter((part) => !/ 0\.\d%$/.test(part));
  assert(inBoth.some((part) => part.includes("~")) && inBoth.every((part) => text.includes(part)), `${parts}\n${text}`);

  await showView(page, "Regions");
  const cell = await page
    .locator(".region tr", { hasText: /^task / })
    .locator(".elapsed_s")
    .textContent();
  const [, elapsed, error] = /^~(.*) ± (.*)$/.exec(cell) ?? assert.fail(cell);
  assertShows(elapsed, task.elapsed_s);
  assertShows(error, task.elapsed_error_s);
  assert(oneLine(ompanalyze("regions")).includes(await page.innerText("#estimates")));
});
