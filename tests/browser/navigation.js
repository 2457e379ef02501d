// The program of many regions that tests/tests/viewer/browser.rs writes: keys, copied links and the back button.
import assert from "node:assert/strict";

import { checkEach, showView, writePage } from "./harness.js";
import { chooseMode, rowNames, selectedName, treeRow } from "./tree.js";

const scrollTop = (page, selector) => page.locator(selector).evaluate((it) => Math.round(it.scrollTop));
const scrollToEnd = (page, selector) => page.locator(selector).evaluate((it) => it.scrollTo(0, it.scrollHeight));
const theme = (page) => page.getAttribute("html", "data-theme");

async function goBack(page) {
  await page.evaluate(() => new Promise((done) => (addEventListener("popstate", () => done()), history.back())));
}

async function keysWorkAfterAnyClick(page, open) {
  await open("#view=tree&mode=flat&search=calculate");
  await page.keyboard.press("ArrowDown");
  const names = await rowNames(page);
  const clicks = ["#theme", "nav [aria-current]", ".listing [aria-current] .code", ".source h2", "[aria-pressed=true]"];
  for (const [at, selector] of clicks.entries()) {
    await page.click(selector);
    await page.keyboard.press("ArrowDown");
    assert.equal(await selectedName(page), names[at + 1], `after a click on ${selector}`);
  }
  await page.getByLabel("Close the source").click();
  await page.keyboard.press("End");
  assert.equal(await selectedName(page), names.at(-1));

  await showView(page, "Timeline");
  await page.getByRole("button", { name: "Zoom in" }).click();
  await page.keyboard.press("Enter");
  assert(await page.isVisible("#range"), "Enter goes to the timeline, and not to the button");
  await showView(page, "Flame graph");
  await page.click("#range");
  await page.keyboard.press("Escape");
  await page.keyboard.press("ArrowDown");
  assert.equal(await selectedName(page), "<program root>");

  await page.setViewportSize({ width: 1366, height: 300 });
  await showView(page, "Overview");
  await page.click("#theme");
  await page.keyboard.press("End");
  await page.waitForFunction(() => document.querySelector(".overview").scrollTop > 0);
}

async function whatTabReachesKeepsItsOwnKeys(page, open) {
  await open("#view=tree&mode=flat&search=calculate");
  await page.keyboard.press("ArrowDown");
  const name = await selectedName(page);
  await page.keyboard.press("Tab");
  await page.keyboard.press("Tab");
  await page.keyboard.press("ArrowDown");
  assert.equal(await selectedName(page), name, "the arrows scroll the source");
  await page.keyboard.press("Shift+Tab");
  await page.keyboard.press("Enter");
  assert(!(await page.isVisible(".source")), "Enter presses the button that closes the source");
}

async function aNewThemeKeepsTheScrollAndTheOpenedLines(page, open) {
  await page.setViewportSize({ width: 1366, height: 500 });
  await open("#view=tree&mode=flat&search=calculate");
  await treeRow(page, "calculate_forces_for_element_0").click();
  const lines = () => page.locator(".listing [data-line]").count();
  const closed = await lines();
  await page.locator(".gap button").last().click();
  const scrollers = ["[role=treegrid]", ".source .scrolls"];
  for (const selector of scrollers) await scrollToEnd(page, selector);
  const look = () => Promise.all([lines(), ...scrollers.map((selector) => scrollTop(page, selector))]);
  const before = await look();
  assert(before[0] > closed && before[1] > 0 && before[2] > 0, before);
  await page.keyboard.press("t");
  await page.click("#theme");
  assert.deepEqual(await look(), before);
  await showView(page, "Overview");
  await showView(page, "Tree");
  assert.deepEqual(await look(), before, "after another view");
}

async function aCopiedLinkHasTheSameRowsOpen(page, open) {
  for (const [mode, names] of [
    ["callers", ["calculate_forces_for_element_1", "calculate_forces_for_element_0"]],
    ["top-down", ["calculate_forces_for_element_0", "main"]],
  ]) {
    await page.setViewportSize({ width: 1366, height: 6000 });
    await open("#view=tree");
    await chooseMode(page, mode);
    const atFirst = await rowNames(page);
    for (const name of names) await treeRow(page, name).locator(".twist").click();
    await page.keyboard.press("Escape");
    const opened = await rowNames(page);
    assert.notDeepEqual(opened, atFirst);
    await page.waitForURL((url) => /open=|closed=/.test(url.hash) && !url.hash.includes("node="));
    await open(new URL(page.url()).hash);
    assert.deepEqual(await rowNames(page), opened, mode);
  }
}

async function backReturnsToTheSamePlaceInTheNewTheme(page, open) {
  await page.setViewportSize({ width: 1366, height: 220 });
  await open("");
  const link = page.locator("#findings a").last();
  await link.evaluate((it) => it.scrollIntoView({ block: "center" }));
  const top = await scrollTop(page, ".overview");
  assert(top > 0);
  await link.click();
  await page.keyboard.press("t");
  await goBack(page);
  // Firefox scrolls by fractions of a pixel, which it may round either way.
  assert(Math.abs((await scrollTop(page, ".overview")) - top) <= 1);
  assert.equal(await theme(page), "dark");
  assert.match(await page.evaluate(() => location.hash), /theme=dark/);

  await page.setViewportSize({ width: 1366, height: 500 });
  await open("#view=tree&mode=flat");
  await scrollToEnd(page, "[role=treegrid]");
  const end = await scrollTop(page, "[role=treegrid]");
  await chooseMode(page, "top-down");
  await goBack(page);
  assert.equal(await scrollTop(page, "[role=treegrid]"), end);
}

async function whatChangesNothingIsNoStepBack(page, open) {
  await open("#view=regions");
  await showView(page, "Timeline");
  for (const selector of [".plot", ".plot", "nav [aria-current]", "text=Whole run"]) await page.click(selector);
  await page.keyboard.press("Escape");
  await goBack(page);
  assert.equal(await page.textContent("nav [aria-current]"), "Regions");
}

await checkEach(writePage(), [
  keysWorkAfterAnyClick,
  whatTabReachesKeepsItsOwnKeys,
  aNewThemeKeepsTheScrollAndTheOpenedLines,
  aCopiedLinkHasTheSameRowsOpen,
  backReturnsToTheSamePlaceInTheNewTheme,
  whatChangesNothingIsNoStepBack,
]);
