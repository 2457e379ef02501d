// steps.c with more tiny regions than its measurement had room for. The last is the slowest.
import assert from "node:assert/strict";

import { assertTimelineTotals } from "./agreement.js";
import { inBrowser, json, paste, quantity, writePage } from "./harness.js";
import { chosenEvent, lineOf } from "./lanes.js";

const regions = json("regions").rows.filter((row) => row.depth === 0);
const tiny = regions.find((row) => row.line === lineOf("tiny"));

await inBrowser(async (page, open) => {
  await open(writePage("--to", "0.001"), "#view=timeline");
  const note = await page.innerText("#detail");
  const [, from] = /The measurement itself has only sums.* from ([\d.]+) s on.*--timeline-limit/.exec(note) ?? [];
  assert(from > 0.12 && from < json("report").elapsed_s - 0.3, note);
  await assertTimelineTotals(page);
  await paste(page, `#view=regions&region=${regions.findIndex((row) => row.line === lineOf("relax"))}`);
  await page.keyboard.press("s");
  assert.match((await chosenEvent(page)).title, / in relax$/, "a slowest instance has its events outside the stretch");
  await paste(page, `#view=regions&region=${regions.indexOf(tiny)}`);
  const slowest = await page.innerText("#slowest");
  // On a busy machine, an early one may have been held up for longer than the last one sleeps.
  const isOutdone = quantity(slowest).value * 1.2 < tiny.longest_s;
  assert(!isOutdone || /A slower one came later/.test(slowest), slowest);
});
