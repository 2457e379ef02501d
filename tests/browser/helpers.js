// gpu/helpers.c: the runtime starts eight threads for one short task, which are idle for the rest of the run.
import assert from "node:assert/strict";

import { assertRanges, assertTimelineTotals } from "./agreement.js";
import { inBrowser, json, writePage } from "./harness.js";

const threads = json("threads").rows.length;

await inBrowser(async (page, open) => {
  await open(writePage(), "#view=timeline");
  const rows = await page.locator(".names div").allTextContents();
  // On a busy machine, the one that ran the task may have taken long enough to keep its row.
  assert(threads > 2 && rows[0] === "0 main" && rows.length <= 2, rows);
  assert.equal(await page.textContent("#sleepers"), `Show ${threads - rows.length} sleeping threads`);
  await assertRanges(page);
  await assertTimelineTotals(page);
});
