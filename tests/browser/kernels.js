// The measurement with single kernels and transfers that tests/tests/viewer/gpu.rs writes.
import assert from "node:assert/strict";

import { inBrowser, writePage } from "./harness.js";
import { chosenEvent, coloursOn, drawnLabels, pointOn, stepThrough, tooltipOn } from "./lanes.js";

const [GREEN, NOTHING] = ["0,158,115,255", "0,0,0,0"];

await inBrowser(async (page, open) => {
  await open(writePage(), "#view=timeline");
  assert.deepEqual(await drawnLabels(page), ["kernel scale", "kernel scale", "copyin", "copyin"]);
  assert.deepEqual(await coloursOn(page, "cuda:0/3", 0.65, 0.1), [GREEN]);
  assert.deepEqual(await coloursOn(page, "cuda:0/3", 0.72, 0.8), [NOTHING], "between two kernels");
  assert.match(await tooltipOn(page, "cuda:0/4", 0.3, 0.5), /^copyin.*\ncuda:0\/4: 100 ms from 0\.250000 s\n40\.0 MB$/);
  await page.mouse.click(...(await pointOn(page, "cuda:0/3", 0.8, 0.5)));
  assert.equal((await chosenEvent(page)).facts, "150 ms from 0.750000 s on cuda:0/3");
  await page.keyboard.press("Escape");
  const kernels = await stepThrough(page, "n");
  assert.deepEqual(
    kernels.map((kernel) => [kernel.start, kernel.length]),
    [
      [0.5, 0.2],
      [0.75, 0.15],
    ],
  );
  await page.keyboard.press("ArrowDown");
  assert.equal((await chosenEvent(page)).facts, "50.0 ms from 0.500000 s on cuda:0/4 · 40.0 MB");

  await open(writePage("--from", "0.4", "--to", "0.72"), "#view=timeline");
  assert.deepEqual(await drawnLabels(page), ["kernel scale", "copyin"]);
  assert.match(await tooltipOn(page, "cuda:0/3", 0.8, 0.5), /busy: 60\.0%$/);
  assert.equal((await coloursOn(page, "cuda:0/3", 0.8, 0.8)).length, 2, "the load is hatched");
});
