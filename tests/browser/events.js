// steps.c, whose three steps have regions, tasks, a nested region, barriers and a lock.
import assert from "node:assert/strict";

import { assertTimelineTotals } from "./agreement.js";
import { assertShows, checkEach, json, paste, quantity, showView, writePage } from "./harness.js";
import { chosenEvent, coloursOn, drawnLabels, lineOf, nanoseconds, pointOn, stepThrough, tooltipOn } from "./lanes.js";
import { selectedName } from "./tree.js";

const ORANGE = "230,159,0,255";
const SLATE = "120,129,142,255";

const title = (kind, mark, holder = mark) => `${kind} steps.c:${lineOf(mark)} in ${holder}`;
const RELAX = title("parallel", "relax");
const TASK = title("task", "task", "spawn");
const STEP = [
  ...[RELAX, title("parallel", "tally"), title("parallel", "spawn"), TASK, TASK],
  ...[title("parallel", "outer", "nest"), title("parallel", "inner", "nest")],
];
const regions = json("regions").rows.filter((row) => row.depth === 0);
const relax = regions.find((row) => row.line === lineOf("relax"));
const sourceLine = (page) => page.textContent(".listing [aria-current] .code");

async function openSlowest(page, open) {
  await open(`#view=regions&region=${regions.indexOf(relax)}`);
  await page.keyboard.press("s");
}

async function keysStepThroughEachInstanceInOrder(page, open) {
  await open("#view=timeline");
  const events = await stepThrough(page, "n");
  const titles = events.map((event) => event.title);
  assert.deepEqual(titles, [...STEP, ...STEP, ...STEP]);
  const lengths = events.filter((event) => event.title === RELAX).map((event) => event.length);
  assert(Math.abs(lengths.reduce((sum, length) => sum + length) / relax.elapsed_s - 1) < 0.02, lengths);
  assert.match(await sourceLine(page), /@inner/);
  assert.match(await page.innerText("#event"), /nested region/);
  assert.equal(await page.locator(".team tbody tr").count(), 2);
  for (const key of "ppp") await page.keyboard.press(key);
  assert.deepEqual(await chosenEvent(page), events.at(-4));
  assert.match(await sourceLine(page), /@task/);
  await page.keyboard.press("Escape");
  assert.equal(await chosenEvent(page), null);
  assert(await page.isVisible(".flame"));
}

async function aRegionsRowLeadsToItsSlowestInstance(page, open) {
  await open(`#view=regions&region=${regions.indexOf(relax)}&thread=2`);
  await page.click("#slowest a");
  const event = await chosenEvent(page);
  assert(event.title === RELAX && Math.abs(event.length / relax.longest_s - 1) < 0.01, event.facts);
  assert.equal(await page.inputValue("#thread"), "", "a filter that would hide it is dropped");
  assert.match(await sourceLine(page), /@relax/);
  const label = `relax, parallel steps.c:${lineOf("relax")}`;
  assert.equal((await drawnLabels(page)).filter((text) => text === label).length, 2);

  const read = (rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent));
  const team = await page.locator(".team tbody tr").evaluateAll(read);
  assert.deepEqual([team[0][0], team[1][0], team.length], ["0 main", "1 worker", 2]);
  const [ofMain, ofWorker] = team.map((cells) => cells.slice(2).map((text) => quantity(text).value));
  assert(Math.abs((ofMain[0] + ofMain[1]) / event.length - 1) < 0.02 && ofWorker[0] > 0.004, team);

  const link = page.url();
  await page.click("#event h2 a");
  assert.match(await selectedName(page), /^<omp parallel>/);
  assert.match(await sourceLine(page), /@relax/);
  await open(new URL(link).hash);
  assert.deepEqual(await chosenEvent(page), event, "a copied link has the event");
}

async function arrowsGoToTheSameRegionOnAnotherThread(page, open) {
  await openSlowest(page, open);
  await page.keyboard.press("ArrowUp");
  const onMain = await chosenEvent(page);
  await page.keyboard.press("ArrowDown");
  const onWorker = await chosenEvent(page);
  assert.deepEqual([onMain.row, onWorker.row, onWorker.title], ["0 main", "1 worker", RELAX]);
  assert(onWorker.start >= onMain.start && onWorker.start < onMain.start + onMain.length);
}

async function waitsAreEventsToo(page, open) {
  await open("#view=timeline&thread=1");
  const waits = await stepThrough(page, "w");
  const atLock = waits.filter((wait) => wait.title === title("mutex wait", "lock", "tally"));
  const lock = json("regions").rows.find((row) => row.kind === "lock" && row.line === lineOf("lock"));
  const waited = atLock.reduce((sum, wait) => sum + wait.length, 0);
  assert(Math.abs(waited / lock.wait_s - 1) < 0.02, JSON.stringify(waits));

  const [longest] = waits.filter((wait) => /^barrier wait/.test(wait.title)).sort((a, b) => b.length - a.length);
  await paste(page, `#view=timeline&window=${nanoseconds(longest.start, longest.start + longest.length)}`);
  assert.deepEqual(await coloursOn(page, "1 worker", 0.9, 0.85), [ORANGE]);
  assert.match(await tooltipOn(page, "1 worker", 0.5, 0.8), /^1 worker: .*\nbarrier wait: .*\nat barrier wait/);
  await page.mouse.click(...(await pointOn(page, "1 worker", 0.5, 0.8)));
  assert.deepEqual(await chosenEvent(page), longest);
}

async function thePointerChoosesTheBoxOfEachLevel(page, open) {
  await open("#view=timeline");
  for (const key of "nnnnf") await page.keyboard.press(key);
  assert.equal((await tooltipOn(page, "0 main", 0.5, 0.3)).split("\n")[0], TASK);
  await page.mouse.click(...(await pointOn(page, "0 main", 0.5, 0.1)));
  assert.equal((await chosenEvent(page)).title, title("parallel", "spawn"));
  await page.getByRole("button", { name: "Next" }).click();
  assert.equal((await chosenEvent(page)).title, TASK);
}

async function sleepIsNotDrawnAsWork(page, open) {
  const end = json("report").elapsed_s;
  await open(`#view=timeline&window=${nanoseconds(0, end)}`);
  // However long a busy machine made the exit, the last region is followed by the sleep.
  await page.keyboard.press("p");
  const last = await chosenEvent(page);
  await paste(page, `#view=timeline&window=${nanoseconds(last.start + last.length, end)}`);
  assert.deepEqual(await coloursOn(page, "0 main", 0.5, 0.6), [SLATE]);
  assert(quantity(await page.textContent("#totals [data-part=off_cpu] b")).value > 0.15);
  await assertTimelineTotals(page);
  assert.equal(await page.locator("#detail").count(), 0, "nothing is left out");
  await showView(page, "Regions");
  assertShows((await page.textContent("#slowest")).replace(/^.*?:/, ""), regions[0].longest_s);
}

await checkEach(writePage(), [
  keysStepThroughEachInstanceInOrder,
  aRegionsRowLeadsToItsSlowestInstance,
  arrowsGoToTheSameRegionOnAnotherThread,
  waitsAreEventsToo,
  thePointerChoosesTheBoxOfEachLevel,
  sleepIsNotDrawnAsWork,
]);
