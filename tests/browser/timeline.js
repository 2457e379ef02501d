// The timeline of scene.c, which ends in so many regions that its spans are summed.
import assert from "node:assert/strict";

import { assertShows, boxTotal, flameBox, inBrowser, json, quantity, showView, writePage } from "./harness.js";

const { rows: threads, processes } = json("threads");
const lifeOfMain = threads[0].time_s.total;
const runEnd = processes[0].elapsed_s;
const birth = runEnd - lifeOfMain;
const WINDOW = 0.4;
const rangeOf = (...seconds) => seconds.map((time) => Math.round((birth + time) * 1e9)).join("-");
const serialStart = json("tree", "--focus", "prepare", "--metric", "cpu").total;

await inBrowser(async (page, open) => {
  const file = writePage();
  await open(file);
  await showView(page, "Timeline");
  assert.deepEqual(await page.locator(".names div").allTextContents(), ["0 main", "1 worker"]);
  // However long a busy machine made the run, this window shows its start.
  await open(file, `#view=timeline&window=${rangeOf(0, WINDOW)}`);
  const plot = await page.locator(".plot").boundingBox();
  const xOf = (seconds) => plot.x + (plot.width * seconds) / WINDOW;
  const y = plot.y + plot.height * 0.3;
  const column = await page
    .locator("canvas")
    .evaluate((it, x) => [...it.getContext("2d").getImageData(x, 0, 1, it.height).data], xOf(0.05) - plot.x);
  const [ofMain, ofWorker] = [column.slice(0, column.length / 2), column.slice(column.length / 2)];
  const isPainted = (value) => value > 0;
  assert(ofMain.some(isPainted), "the main thread runs");
  assert(!ofWorker.some(isPainted), "the worker is not born yet");
  await page.mouse.move(xOf(0.05), y);
  assert.match(await page.innerText(".tooltip"), /^0 main: .*\n(work|off CPU): .*\noutside any region/s);

  // `prepare` runs first, so nothing after it can be in a range that is shorter than its CPU time.
  await page.mouse.move(xOf(0) + 1, y);
  await page.mouse.down();
  await page.mouse.move(xOf(serialStart * 0.8), y, { steps: 3 });
  await page.mouse.up();
  await page.waitForURL(/range=/);
  const range = new URLSearchParams(new URL(page.url()).hash.slice(1)).get("range");
  const [from, to] = range.split("-").map((time) => time / 1e9);
  assert(Math.abs(to - birth - serialStart * 0.8) < WINDOW / 200, range);
  assertShows(await page.textContent("#range"), to - from);
  assert.equal(await flameBox(page, "solve").count(), 0);
  await open(file, `#view=timeline&range=${rangeOf(0.02, 0.12)}`);
  assertShows(await boxTotal(page, "<program root>"), 0.1);
  assertShows(await boxTotal(page, "<omp idle>"), 0.1, "a worker is idle before its birth, as in the tree");
  await showView(page, "Tree");
  assertShows(await page.textContent("#status"), 0.2);
  await page.click("#range");
  assertShows(await page.textContent("#status"), json("tree").total);

  await showView(page, "Timeline");
  const ticks = () => page.locator(".axis span").allTextContents();
  const wholeRun = await ticks();
  await page.keyboard.press("+");
  const zoomed = await ticks();
  assert(quantity(zoomed[0]).value >= runEnd * 0.24 && quantity(zoomed.at(-1)).value <= runEnd * 0.76, zoomed);
  await page.keyboard.press("ArrowRight");
  assert(quantity((await ticks())[0]).value >= runEnd * 0.34);
  await page.getByRole("button", { name: "Whole run" }).click();
  assert.deepEqual(await ticks(), wholeRun);
  await page.mouse.move(plot.x + plot.width / 2, y);
  await page.mouse.wheel(0, -600);
  await page.waitForURL(/window=/);

  // A range of the whole run has each state's exact time, summed stretches included.
  await open(file, "#view=tree&mode=flat&thread=0&range=0-1000000000000");
  assertShows(await page.textContent("#status"), lifeOfMain);
  await page.fill("#search", "<omp barrier wait>");
  assertShows(await page.textContent("#status"), threads[0].time_s.imbalance);
  await page.selectOption("#metric", "cpu");
  await page.fill("#search", "prepare");
  assert(Math.abs(quantity(await page.textContent("#status")).value / serialStart - 1) < 0.2);
});
