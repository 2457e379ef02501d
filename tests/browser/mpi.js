// A job with a late rank: the page has the table of `ompanalyze mpi`, and one frame for each call.
import assert from "node:assert/strict";

import { assertRanges, assertTimelineTotals } from "./agreement.js";
import { assertShows, boxTotal, inBrowser, json, showView, writePage } from "./harness.js";

const { rows } = json("mpi");
const [row] = rows;

await inBrowser(async (page, open) => {
  await open(writePage());
  const cells = await page.locator("#mpi [data-call=MPI_Allreduce] td").allTextContents();
  assert.equal(cells[1], `steps.c:${row.line}`);
  assertShows(cells[2], row.time_s);
  assert.match(cells[6], /\(rank 0\)$/);
  assert.match(await page.textContent("#efficiencies"), /Overall efficiency.*MPI load balance.*Parallel efficiency/s);
  assert.match(await page.textContent("[data-kind=rank_imbalance] a"), /steps\.c/);
  await page.locator("#mpi").getByRole("button", { name: "Time" }).first().click();
  await page.locator("#mpi").getByRole("button", { name: "Time" }).first().click();
  assert.equal(await page.locator("#mpi [aria-sort=ascending]").first().textContent(), "Time");
  assert.deepEqual(
    await page.locator("#mpi td:first-child").allTextContents(),
    rows.toSorted((a, b) => a.is_setup - b.is_setup || a.time_s - b.time_s).map((it) => it.call),
  );
  await showView(page, "Flame graph");
  assertShows(await boxTotal(page, "MPI_Allreduce"), row.time_s);
  await assertRanges(page);
  await assertTimelineTotals(page);
  await open(writePage("--to", "0.000001"));
  await assertTimelineTotals(page);
});
