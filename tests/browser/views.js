// Each view of scene.c on two ranks, against what ompanalyze prints.
import assert from "node:assert/strict";

import { assertCallers, assertRegions, assertTable } from "./agreement.js";
import { assertShows, boxTotal, flameBox, inBrowser, json, showView, writePage } from "./harness.js";
import { chooseMode, rowNames, withPaths } from "./tree.js";

const report = json("report");
const topDown = json("tree");
const rowNamed = (name) => topDown.rows.find((row) => row.name === name);

async function overview(page) {
  assertShows(await page.textContent("#thread-time h2"), report.thread_time_s.total);
  for (const [part, time] of Object.entries(report.thread_time_s)) {
    if (part !== "total" && time > 0) assertShows(await page.textContent(`[data-part=${part}] b`), time, part);
  }
  for (const name of ["parallel", "serialization", "load_balance", "scheduling"]) {
    assertShows(await page.textContent(`[data-efficiency=${name}] b`), report.efficiency[name], name);
  }
  assert.equal(await page.locator("#warnings li").count(), report.warnings.length);
  assert.match(await page.textContent("#run"), /Processes2Threads4Samples.*OMP_WAIT_POLICY=passive/s);
  const gains = await page.locator("#findings .gain b").allTextContents();
  assert.equal(gains.length, report.findings.length);
  gains.forEach((gain, at) => assertShows(gain, report.findings[at].gain_s));
}

async function flameGraph(page, open, file) {
  await showView(page, "Flame graph");
  const width = async (name) => (await flameBox(page, name).first().boundingBox()).width;
  assertShows(await boxTotal(page, "solve"), rowNamed("solve").inclusive);
  assert(Math.abs((await width("solve")) / (await width("all")) - rowNamed("solve").inclusive / topDown.total) < 0.002);
  const colour = (name) =>
    flameBox(page, name)
      .first()
      .evaluate((box) => getComputedStyle(box).backgroundColor);
  assert.equal(new Set(await Promise.all(["solve", "<omp barrier wait>", "<omp idle>"].map(colour))).size, 3);

  await flameBox(page, "solve").click();
  assert.equal(await width("solve"), await width("all"));
  assert.equal(await flameBox(page, "prepare").count(), 0);
  await page.waitForURL(/zoom=/);
  await open(file, new URL(page.url()).hash);
  assert.equal(await page.textContent(".source h2"), "solve");
  assert.equal(await width("solve"), await width("all"));
  await page.keyboard.press("ArrowDown");
  assert.match(await page.textContent(".source h2"), /^<omp parallel> scene\.c:\d+$/);
  await page.keyboard.press("Escape");
  assert((await width("solve")) < (await width("all")));

  await page.keyboard.press("/");
  await page.keyboard.type("DESCEND");
  assertShows(await page.textContent("#status"), rowNamed("descend").inclusive, "recursion counts once");
  assert.equal(await page.locator(".box.match").first().getAttribute("aria-label"), "descend");
  await page.keyboard.press("Escape");
}

async function tree(page) {
  await showView(page, "Tree");
  await page.fill("#search", "inlined_step");
  // Whether the match was open before the search depends on its share of this run.
  const shown = (await rowNames(page)).filter((name) => name !== "burn" && !name.startsWith("<loop>"));
  assert.deepEqual(shown, ["<program root>", "main", "prepare", "inlined_step"]);
  await page.selectOption("#metric", "cpu");
  await page.fill("#search", "");
  await page.locator(".rows .name", { hasText: /^prepare$/ }).click();
  await page.keyboard.press("h");
  const selected = () => page.textContent(".row[aria-selected=true] .name");
  assert.match(await selected(), /^<loop> work\.h:/);
  await page.keyboard.press("ArrowUp");
  assert.equal(await selected(), "burn");
  await page.keyboard.press("ArrowUp");
  assert.equal(await page.textContent(".source h2"), "inlined_step");
  const [line] = json("source", "--function", "inlined_step", "--metric", "cpu").rows;
  assert.equal(await page.textContent(".listing [aria-current] .code"), line.text);
  assertShows(await page.textContent(".listing [aria-current] .total"), line.inclusive);

  await page.selectOption("#metric", "time");
  await chooseMode(page, "callers");
  await assertCallers(page, "burn");
  await chooseMode(page, "flat");
  await assertTable(page, "flat");
  await chooseMode(page, "top-down");
  await assertTable(page, "tree");
  for (const metric of ["samples", "idle-blame"]) {
    await page.selectOption("#metric", metric);
    await assertTable(page, "tree", "--metric", metric);
  }
  await page.fill("#rank", "1");
  await assertTable(page, "tree", "--metric", "idle-blame", "--rank", "1");
  await page.fill("#thread", "1");
  await assertTable(page, "tree", "--metric", "idle-blame", "--rank", "1", "--thread", "1");
  await page.selectOption("#metric", "time");
  await page.fill("#rank", " 0 - 1, ");
  await assertTable(page, "tree", "--thread", "1");
  await page.fill("#rank", "one");
  assert.match(await page.innerText("main"), /No thread matches/);
  await page.fill("#rank", "");
  await page.fill("#thread", "");
}

async function regions(page) {
  await showView(page, "Regions");
  const rows = page.locator("#regions tbody tr");
  await assertRegions(page);
  await rows.filter({ hasText: "solve" }).click();
  const bars = await page.locator(".bars b").allTextContents();
  assert.equal(bars.length, 4);
  for (const [at, bar] of bars.entries()) {
    const own = json("tree", "--rank", `${at >> 1}`, "--thread", `${at & 1}`, "--focus", "solve").rows;
    const inRegion = withPaths(own).filter(
      (row) => row.path.includes("<omp parallel>") && !/wait>|overhead>/.test(row.name),
    );
    assertShows(
      bar,
      inRegion.reduce((sum, row) => sum + row.exclusive, 0),
      `bar ${at}`,
    );
  }
  await rows.filter({ hasText: "tally" }).click();
  assertShows(
    await page
      .locator(".region tr", { hasText: /^task scene/ })
      .locator(".instances")
      .textContent(),
    8,
  );
  await page.keyboard.press("Enter");
  assert.match(await page.textContent(".listing [aria-current] .code"), /@tally/);
}

const [LIGHT, DARK] = ["rgb(255, 255, 255)", "rgb(23, 25, 29)"];
const paper = (page) => page.evaluate(() => getComputedStyle(document.body).backgroundColor);

async function themesAndKeys(page, open, file) {
  await open(
    file,
    "#view=nowhere&mode=constructor&metric=x&node=9999.x&zoom=-1&range=5-1&window=a&region=length&line=0&file=-1&open=x_1..2&closed=_9&sort-tree=-&sort-regions=length",
  );
  for (const key of "23451") await page.keyboard.press(key);
  assert.equal(await paper(page), LIGHT);
  await page.keyboard.press("t");
  assert.equal(await paper(page), DARK);
  await page.waitForURL(/theme=dark/);
  await page.keyboard.press("?");
  assert.match(await page.innerText("dialog"), /follow the hot path/);
}

await inBrowser(async (page, open) => {
  const file = writePage();
  await open(file);
  for (const check of [overview, flameGraph, tree, regions, themesAndKeys]) await check(page, open, file);
  await open(writePage("--rank", "1"));
  assert.match(await page.textContent("#pruned"), /This page has only rank 1\./);
  assert.match(await page.textContent("#caution"), /left out/);
});

await inBrowser(async (page, open) => {
  await open(writePage());
  assert.equal(await paper(page), DARK, "the system's theme is the first");
  await page.keyboard.press("t");
  assert.equal(await paper(page), LIGHT);
}, "dark");
