// The measurement that tests/tests/viewer/gpu.rs writes.
import assert from "node:assert/strict";

import { assertRanges, assertTimelineTotals } from "./agreement.js";
import { inBrowser, json, showView, writePage } from "./harness.js";

const place = json("gpu").rows[0].function;

await inBrowser(async (page, open) => {
  const file = writePage();
  await open(file, "#view=regions");
  const rows = await page
    .locator("#operations tbody tr")
    .evaluateAll((rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent)));
  assert.deepEqual(rows, [
    ["<gpu kernel> scale", place, "1,200", "350 ms", "", ""],
    ["<gpu copyin>", place, "10", "150 ms", "", "80.0 MB"],
  ]);
  await page.locator("#operations a").first().click();
  await page.locator("nav [aria-current]", { hasText: "Tree" }).waitFor();
  await page.selectOption("#metric", "copyin-bytes");
  assert.match(await page.textContent("#status"), /80\.0 MB/);

  await showView(page, "Timeline");
  assert.deepEqual(await page.locator(".names div").allTextContents(), ["0 main", "cuda:0/3", "cuda:0/4"]);
  const plot = await page.locator(".plot").boundingBox();
  for (const [at, busy] of ["0.0%", "0.0%", "80.0%", "60.0%"].entries()) {
    const x = (plot.width * (at + 0.5)) / 4;
    await page.mouse.move(plot.x + x, plot.y + plot.height * 0.5);
    const start = at === 0 ? "0" : `${at * 250} ms`;
    assert.equal(await page.innerText(".tooltip"), `cuda:0/3: 250 ms from ${start}\nbusy: ${busy}`);
  }
  // Chromium logs a warning if a canvas is read more than once.
  const heights = await page.locator("canvas").evaluate((canvas) => {
    const row = Math.round(canvas.height / 3);
    const { data, width } = canvas.getContext("2d").getImageData(0, row, canvas.width, row);
    const alphas = data.filter((_, at) => at % 4 === 3);
    const height = (x) => alphas.filter((_, at) => at % width === x).reduce((sum, alpha) => sum + alpha, 0);
    return [1, 3, 5, 7].map((eighths) => height(Math.round((width * eighths) / 8)));
  });
  assert.deepEqual(
    heights.map((height) => Math.round((4 * height) / heights[2])),
    [0, 0, 4, 3],
  );
  await assertRanges(page);
  await assertTimelineTotals(page);
  await open(file, "#view=timeline&rank=1");
  assert.equal(await page.locator(".names div").count(), 0);
});
