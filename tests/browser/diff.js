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

  // The same figures, without a mouse.
  const tooltip = await page.locator(".tooltip > *").allTextContents();
  await page.click("h1");
  const selected = () => page.getAttribute(".box[aria-selected=true]", "aria-label");
  const press = async (key) => {
    const before = await selected();
    await page.keyboard.press(key);
    return (await selected()) !== before;
  };
  const walkToBox = async () => {
    if ((await selected()) === "write_output") return true;
    if (!(await press("ArrowDown"))) return false;
    do if (await walkToBox()) return true;
    while (await press("ArrowRight"));
    await press("ArrowUp");
    return false;
  };
  await walkToBox();
  assert.equal(await page.innerText("#details"), `write_output: ${tooltip[1]}, ${tooltip[2]}`);
});
