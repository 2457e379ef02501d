// Prints a large page's size, and the time from the navigation's start until each view is painted.
import assert from "node:assert/strict";
import { statSync } from "node:fs";

import { inBrowser, writePage } from "./harness.js";

const RUNS = 3;
const file = writePage();
console.log(`${statSync(file).size} bytes`);
assert(statSync(file).size < 10e6);

const timeOfNextPaint = () =>
  new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(performance.now()))));

await inBrowser(async (page, open) => {
  for (const view of ["flame", "tree", "regions", "timeline", "overview"]) {
    const times = [];
    for (let run = 0; run < RUNS; run++) {
      await open(file, `#view=${view}`);
      times.push(Math.round(await page.evaluate(timeOfNextPaint)));
    }
    console.log(`${view}: ${times.join(", ")} ms`);
    if (view === "flame") assert.equal(await page.textContent("#status"), "1000000 s on 10,000 threads");
  }
  console.log(await page.innerText("#pruned"));
});
