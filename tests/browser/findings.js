// scene.c with little but its serial part, so that even a busy machine leaves that finding.
import assert from "node:assert/strict";

import { assertShows, inBrowser, json, writePage } from "./harness.js";

const serial = json("report").findings.find((finding) => finding.kind === "serial");

await inBrowser(async (page, open) => {
  await open(writePage(), "#metric=mutex-blame&search=nothing");
  const item = page.locator("[data-kind=serial]").first();
  assertShows(await item.locator(".gain b").textContent(), serial.gain_s);
  assert((await item.textContent()).includes(serial.evidence));
  await item.locator("a").click();
  assert.equal(await page.textContent(".row[aria-selected=true] .name"), "prepare");
  assert.equal(await page.getAttribute(".listing [aria-current]", "data-line"), String(serial.line));
  assert.match(await page.textContent(".listing [aria-current] .code"), /@prepare/);
  await page.goBack();
  await page.locator("#findings").waitFor();
});
