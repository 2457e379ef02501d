// scene.c on two ranks: the filters say what they cannot take, and hold across links.
import assert from "node:assert/strict";

import { checkEach, json, showView, writePage } from "./harness.js";
import { selectedName } from "./tree.js";

const wholeRun = `0-${Math.round(json("report").elapsed_s * 2e9)}`;

async function linksKeepTheFiltersAndTheRange(page, open) {
  await open(`#view=regions&metric=cpu&range=${wholeRun}`);
  await page.fill("#rank", "1");
  await page.fill("#thread", "0-1");
  await page.click(".region h2 a");
  assert.match(await selectedName(page), /^<omp parallel>/);
  assert.match(await page.textContent("#status"), /on 2 of 4 threads/);
  const values = await Promise.all(["#rank", "#thread", "#metric"].map((id) => page.inputValue(id)));
  assert.deepEqual(values, ["1", "0-1", "cpu"]);
  assert(await page.isVisible("#range"));
}

async function aFilterNamesTheNumbersThatThereAre(page, open) {
  await open("#view=tree");
  for (const [filter, text, caveat, status] of [
    ["#rank", "2", "There is no rank 2: the ranks are 0-1.", "0 of 4"],
    ["#rank", "0,99", "There is no rank 99: the ranks are 0-1.", "2 of 4"],
    ["#rank", "one", "Give numbers or ranges, as in 0,4-7; the ranks are 0-1.", "0 of 4"],
    ["#rank", await page.getAttribute("#rank", "placeholder"), "", "4"],
    ["#thread", "1-5", "There is no thread 5: the threads are 0-1.", "2 of 4"],
    ["#thread", "All", "", "4"],
  ]) {
    await page.fill(filter, text);
    assert((await page.textContent("#status")).endsWith(` on ${status} threads`), text);
    assert.equal(await page.getAttribute(filter, "aria-invalid"), String(caveat !== ""), text);
    assert.equal(await page.textContent("#caveat"), caveat);
  }
  await page.fill("#rank", "7");
  await showView(page, "Regions");
  assert.match(await page.innerText("#caveat"), /the ranks are 0-1/);
  await showView(page, "Flame graph");
  await page.click(".empty a");
  assert.match(await page.textContent("#status"), / on 4 threads/);
}

async function aRangeSaysWhenItHasTooFewSamples(page, open) {
  await open("#view=flame&range=50000000-70000000");
  assert.match(await page.innerText(".few-samples"), /^This range has \d+ samples?, too few/);
  await open(`#view=flame&range=${wholeRun}`);
  assert(!(await page.isVisible(".few-samples")));
}

await checkEach(writePage(), [
  linksKeepTheFiltersAndTheRange,
  aFilterNamesTheNumbersThatThereAre,
  aRangeSaysWhenItHasTooFewSamples,
]);
