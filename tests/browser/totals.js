// Any program that calls `burn`: each view and a range have ompanalyze's totals.
import assert from "node:assert/strict";

import {
  assertCallers,
  assertRanges,
  assertRegions,
  assertTable,
  assertTimelineTotals,
  threadTime,
} from "./agreement.js";
import { assertShows, boxTotal, inBrowser, showView, writePage } from "./harness.js";
import { chooseMode } from "./tree.js";

const [hasTimeline, hasSource] = ["--no-timeline", "--no-source"].map((flag) => !process.argv.includes(flag));

await inBrowser(async (page, open) => {
  const file = hasSource ? writePage() : writePage("--no-source");
  await open(file);
  assertShows(await page.textContent("#thread-time h2"), threadTime, "the overview");
  assert.equal(await page.locator("#sources").count(), hasSource ? 1 : 0);
  await showView(page, "Flame graph");
  assertShows(await boxTotal(page, "all"), threadTime, "the flame graph");
  await showView(page, "Regions");
  await assertRegions(page);
  await showView(page, "Tree");
  await assertTable(page, "tree");
  await chooseMode(page, "flat");
  await assertTable(page, "flat");
  await chooseMode(page, "callers");
  await assertCallers(page, "burn");

  if (hasTimeline) {
    await assertRanges(page);
    return assertTimelineTotals(page);
  }
  await showView(page, "Regions");
  assert.match(await page.innerText("#slowest"), /omprun -t/);
  await open(file, "#view=tree&range=0-1000");
  assertShows(await page.textContent("#status"), threadTime, "a range without a timeline");
  await showView(page, "Timeline");
  assert.match(await page.innerText("main"), /omprun -t/);
});
