// Prints a large page's size, and the time from the navigation's start until each view is painted. On a busy
// machine, the CPU time of all the browser's processes says more.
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
  const browser = await page.context().browser().newBrowserCDPSession();
  const cpuSeconds = async () =>
    new Map((await browser.send("SystemInfo.getProcessInfo")).processInfo.map((it) => [it.id, it.cpuTime]));
  for (const view of ["flame", "tree", "regions", "timeline", "overview"]) {
    const times = [];
    for (let run = 0; run < RUNS; run++) {
      await page.goto("about:blank");
      const before = await cpuSeconds();
      await open(file, `#view=${view}`);
      const wall = (await page.evaluate(timeOfNextPaint)) / 1000;
      const cpu = [...(await cpuSeconds())].reduce((sum, [id, time]) => sum + time - (before.get(id) ?? 0), 0);
      times.push(`${wall.toFixed(2)} s (CPU ${cpu.toFixed(2)} s)`);
    }
    console.log(`${view}: ${times.join(", ")}`);
    if (view === "flame") assert.equal(await page.textContent("#status"), "1000000 s on 10,000 threads");
  }
  console.log(await page.innerText("#pruned"));
});
