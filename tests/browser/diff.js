// The differential flame graph of gate/builds.c against its build with serial output.
import assert from "node:assert/strict";

import { boxTotal, flameBox, inBrowser, quantity } from "./harness.js";

await inBrowser(async (page, open) => {
  await open(process.env.PAGE);
  assert.match(await page.innerText("main"), /write_output \(builds\.c:\d+\) appeared/);
  const [before, now] = (await boxTotal(page, "write_output")).split(",").map((text) => quantity(text).value);
  assert(before === 0 && now > 0.04, `write_output took ${before} s, and now ${now} s`);
  const colour = await flameBox(page, "write_output").evaluate((box) => box.style.getPropertyValue("--colour"));
  assert.match(colour, /--vermilion\) 100/);
});
