// The steps of 1 ms that tests/tests/viewer/parts.rs writes: each has two regions, and each span sums two steps.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";

import { assertTimelineTotals } from "./agreement.js";
import { inBrowser, paste, writePage } from "./harness.js";
import { chosenEvent, coloursOn, drawnLabels, nanoseconds, pointOn, tooltipOn } from "./lanes.js";

const { OMPANALYZE, WITHOUT_EVENTS } = process.env;
const windowOf = (...seconds) => `#view=timeline&window=${nanoseconds(...seconds)}`;

async function assertSummedAt(page, across) {
  assert.match(
    await tooltipOn(page, "0 main", across, 0.6),
    /^0 main: [^\n]*(\n[a-z ]+: [^\n]*)+\nShort stretches, summed\.$/,
  );
  for (const down of [0.1, 0.85]) assert((await coloursOn(page, "0 main", across, down)).length > 1, "it is hatched");
  await page.mouse.click(...(await pointOn(page, "0 main", across, 0.1)));
  assert.equal(await chosenEvent(page), null);
}

await inBrowser(async (page, open) => {
  await open(writePage("--from", "1", "--to", "1.1"), windowOf(0.998, 1.002));
  assert.match(await page.innerText("#detail"), /^This page has all single events only from 1 s to 1\.1 s\. .*--from/);
  const [first, ...regions] = await drawnLabels(page);
  assert(first === "summed" && regions.length === 4 && !regions.includes("summed"), regions);
  await assertSummedAt(page, 0.25);
  assert.match(
    await tooltipOn(page, "0 main", 0.6, 0.6),
    /^0 main: 250 µs from 1\.000250 s\nwork: 250 µs\nin parallel /,
  );
  assert.match(await tooltipOn(page, "0 main", 0.65, 0.6), /\noverhead: 2\d\d µs\noutside any region/);
  assert.deepEqual(await coloursOn(page, "0 main", 0.65, 0.6), ["204,121,167,255"]);
  await paste(page, windowOf(1.1, 1.2));
  assert.deepEqual(await drawnLabels(page), ["summed"]);
  await page.click("#detail a");
  assert.match(page.url(), /window=1000000000-1100000000/);
  await assertTimelineTotals(page);

  const file = `${WITHOUT_EVENTS}.html`;
  const html = (...options) => spawnSync(OMPANALYZE, ["html", WITHOUT_EVENTS, "-o", file, ...options]);
  assert.match(String(html("--from", "1").stderr), /nothing\s+to\s+choose.*omprun\s+-t/s);
  assert.equal(html().status, 0);
  await open(file, windowOf(1, 1.004));
  assert.match(await page.innerText("#detail"), /only sums.*earlier releases.*omprun -t/);
  assert.deepEqual(await drawnLabels(page), ["summed"]);
  await assertSummedAt(page, 0.6);
  await assertTimelineTotals(page);
});
