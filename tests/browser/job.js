// A script that runs awk and then sleepers.c: the views and a range have one total, without the sleepers.
import assert from "node:assert/strict";

import { assertRanges } from "./agreement.js";
import { assertShows, boxTotal, inBrowser, json, showView, writePage } from "./harness.js";

const report = json("report");
const total = report.thread_time_s.total + report.other_thread_time_s;

await inBrowser(async (page, open) => {
  await open(writePage());
  assertShows(await page.textContent("#thread-time h2"), total);
  assertShows(await page.textContent("[data-part=other_threads] b"), report.other_thread_time_s);
  assertShows(await page.textContent("#set-aside"), report.set_aside.off_cpu_s);
  assert.match(await page.textContent("#steps"), /awk: .* on 1 thread.*sleepers.* on 2 threads/s);
  assert.match(await page.textContent("#findings"), /the step awk runs/);
  await showView(page, "Flame graph");
  assertShows(await boxTotal(page, "all"), total);

  await showView(page, "Timeline");
  const others = () => page.locator(".names div", { hasText: "other" }).count();
  assert.equal(await others(), 0);
  await page.getByRole("button", { name: "Show 4 sleeping threads" }).click();
  assert.equal(await others(), 4);
  await page.getByRole("button", { name: "Hide 4 sleeping threads" }).click();
  assert.equal(await others(), 0);
  await page.fill("#thread", "1-2");
  assert.equal(await others(), 2, "threads that are asked for are shown");
  await assertRanges(page);
});
