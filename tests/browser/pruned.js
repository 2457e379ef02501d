// A page of scene.c that had room for only a few contexts, spans and samples.
import assert from "node:assert/strict";

import { assertRanges, assertTimelineTotals, countedView, threadTime } from "./agreement.js";
import { assertShows, boxTotal, inBrowser, paste, quantity, showView } from "./harness.js";
import { allRows, chooseMode } from "./tree.js";

await inBrowser(async (page, open) => {
  await open(process.env.PAGE);
  assert.match(await page.textContent("#caution"), /left out/);
  assert.match(await page.textContent("#pruned"), /summed as <pruned>.*stretches are summed/s);
  await showView(page, "Flame graph");
  assertShows(await boxTotal(page, "all"), threadTime);
  await showView(page, "Tree");
  for (const mode of ["top-down", "callers", "flat"]) {
    await chooseMode(page, mode);
    const rows = (await allRows(page)).filter((row) => mode !== "callers" || row.depth === 0);
    const selves = rows.map((row) => quantity(row.self));
    const [sum, digits] = ["value", "digit"].map((part) => selves.reduce((sum, it) => sum + it[part], 0));
    assert(Math.abs(sum - threadTime) <= digits / 2 + 1e-4, `${mode}: ${sum} is not ${threadTime}`);
    assert.ok(
      rows.find((row) => row.name === "<pruned>"),
      mode,
    );
  }
  for (const filter of ["rank", "thread"]) {
    await paste(page, `#view=tree&${filter}=1`);
    assertShows(await page.textContent("#status"), countedView("tree", `--${filter}`, "1").total, filter);
  }
  await paste(page, "#view=regions");
  assert.match(
    await page.innerText("#slowest"),
    /^Slowest instance: .* no room for its events\. ompanalyze html --from \d/,
  );
  await page.keyboard.press("s");
  assert.match(await page.innerText("#detail"), /for lack of room/);
  await assertRanges(page);
  await assertTimelineTotals(page);
});
