// gpu/transfers.c on LLVM's host device, where only the host's time can be measured.
import assert from "node:assert/strict";

import { assertRanges, assertTimelineTotals } from "./agreement.js";
import { checkEach, json, writePage } from "./harness.js";
import { selectedName } from "./tree.js";

async function findingsHaveTitlesAndCode(page, open) {
  await open("");
  const finding = page.locator("[data-kind=repeated_transfer]");
  assert.match(await finding.locator("h3").textContent(), /^Repeated transfers at transfers\.c:\d+/);
  assert.deepEqual(await finding.locator("code").allTextContents(), ["target data"]);
  assert.doesNotMatch(await page.innerText("main"), /`|repeated_/);
}

async function aMetricOfDevicesPointsToTheHostsTime(page, open) {
  for (const fragment of ["#view=flame&metric=kernel-time", "#view=tree&metric=copy-time"]) {
    await open(fragment);
    assert.match(await page.innerText(".empty"), /only the host's time was measured/);
  }
  await page.click(".empty a");
  const table = page.locator("#operations");
  await table.getByRole("button", { name: "Host time" }).click();
  await table.getByRole("button", { name: "Host time" }).click();
  const rows = json("gpu").rows.filter((row) => row.depth === 0);
  assert.deepEqual(
    await table.locator("td.name").allTextContents(),
    rows.sort((a, b) => a.host_s - b.host_s).map((row) => row.name),
  );
  await table.locator("tr", { hasText: "copyin" }).locator("a").click();
  assert.match(await selectedName(page), /^<omp target>/, "a construct in a loop has its link");
  assert.equal(await page.inputValue("#metric"), "time", "a link leaves a metric that its row lacks");
  assert.match(await page.textContent(".listing [aria-current] .code"), /@step/);
}

async function rangesHaveTheTreesTotals(page, open) {
  await open("");
  await assertRanges(page);
  await assertTimelineTotals(page);
}

await checkEach(writePage(), [
  findingsHaveTitlesAndCode,
  aMetricOfDevicesPointsToTheHostsTime,
  rangesHaveTheTreesTotals,
]);
