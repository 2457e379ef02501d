// The page of `true`.
import assert from "node:assert/strict";

import { inBrowser, showView, writePage } from "./harness.js";

await inBrowser(async (page, open) => {
  await open(writePage(), "#metric=mutex-blame");
  for (const [view, text] of [
    ["Flame graph", /There is no mutex-blame/],
    ["Tree", /There is no mutex-blame/],
    ["Regions", /No OpenMP construct/],
    ["Timeline", /omprun -t/],
    ["Overview", /samples.*No parallel region was measured.*Looked for: more threads than CPUs/s],
  ]) {
    await showView(page, view);
    assert.match(await page.innerText("main"), text);
  }
});
