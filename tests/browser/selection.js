// scene.c: a row means the same in every view, and the source pane belongs to the selected one.
import assert from "node:assert/strict";

import { assertShows, boxTotal, checkEach, flameBox, json, showView, writePage } from "./harness.js";
import { allRows, chooseMode, rowNames, selectedName, treeRow } from "./tree.js";

const flat = json("flat", "--loops").rows;
const totalOf = (name) => flat.find((row) => row.name === name).inclusive;
const sourceName = async (page) => (await page.locator(".source:visible h2").allTextContents())[0];
const markedLine = (page) => page.locator(".source:visible [aria-current] .code").allTextContents();

async function callersHaveFunctionsWithoutOwnCost(page, open) {
  await open("#view=tree&mode=callers&search=solve");
  assert.deepEqual(await rowNames(page), ["solve", "main"]);
  for (const name of ["solve", "main"])
    assertShows(await treeRow(page, name).locator(".total").textContent(), totalOf("solve"), name);

  await page.fill("#search", "burn");
  const callers = (await allRows(page)).filter((row) => row.path === `burn;${row.name}`).map((row) => row.name);
  const expected = json("callers", "--loops", "--focus", "burn").rows.filter((row) => row.depth === 1);
  assert(callers.length >= 4);
  assert.deepEqual(callers.toSorted(), expected.map((row) => row.name).toSorted());

  await page.fill("#search", "descend");
  assertShows(await treeRow(page, "descend").locator(".total").textContent(), totalOf("descend"), "recursion");
}

async function aRowHasOneTotalAndOneLineInEveryView(page, open) {
  const names = flat.filter((row) => /^<omp (parallel|task)> /.test(row.name)).map((row) => row.name);
  const pane = () => page.locator(".source header, .source [aria-current]").allInnerTexts();
  assert.equal(names.length, 3);
  for (const name of names) {
    await open(`#view=tree&search=${name}`);
    await treeRow(page, name).click();
    const expected = await pane();
    for (const mode of ["callers", "flat"]) {
      await chooseMode(page, mode);
      await treeRow(page, name).click();
      assertShows(await treeRow(page, name).locator(".total").textContent(), totalOf(name), `${name} in ${mode}`);
      assert.deepEqual(await pane(), expected, mode);
    }
    await showView(page, "Flame graph");
    assert.deepEqual(await pane(), expected, "flame graph");
    assertShows(await boxTotal(page, name), totalOf(name), name);
  }
}

async function aRowWithoutTheChosenCostSaysSo(page, open) {
  await open("#view=regions");
  await page.locator("#regions tbody tr", { hasText: "solve" }).click();
  await page.keyboard.press("Enter");
  const region = await selectedName(page);
  assert.match((await markedLine(page))[0], /@solve/);
  // A stray sample can give the region a little of either.
  const lacks = (metric) => !json("flat", "--metric", metric).rows.some((row) => row.name === region);
  const metric = ["mutex-blame", "serial-blame"].find(lacks);
  await page.selectOption("#metric", metric);
  for (const view of ["Tree", "Flame graph"]) {
    await showView(page, view);
    assert.equal(await sourceName(page), region);
    assert.match(await page.innerText(".source"), new RegExp(`has no ${metric}\\.`));
    assert.deepEqual(await markedLine(page), []);
  }
  await page.locator(".source a").click();
  assert.equal(await selectedName(page), region);
  assert.match((await markedLine(page))[0], /@solve/);

  await open("#view=tree&search=prepare");
  await treeRow(page, "prepare").click();
  await page.fill("#search", "");
  await page.fill("#thread", "1");
  assert.equal(await selectedName(page), undefined);
  assert.match(await page.innerText(".source"), /^prepare.*has no time on the chosen threads/s);
  await page.locator(".source a").click();
  assert.equal(await selectedName(page), "prepare");
}

async function theSourceBelongsToARowInSight(page, open) {
  await open("#view=tree&search=prepare");
  await treeRow(page, "prepare").click();
  await page.fill("#search", "tally");
  assert.equal(await sourceName(page), undefined);
  await page.fill("#search", "");
  assert.equal(await sourceName(page), "prepare");

  // The hot path of the whole tree goes through `solve`.
  await open("#view=tree&search=descend");
  await page.click("#hot-path");
  assert.equal(await sourceName(page), await selectedName(page));
  assert((await rowNames(page)).includes("descend") && !(await rowNames(page)).includes("solve"));
  assert(!["main", "<program root>", undefined].includes(await selectedName(page)));

  await open("#view=flame");
  await flameBox(page, "solve").click();
  await showView(page, "Tree");
  await treeRow(page, "prepare").click();
  await showView(page, "Flame graph");
  assert.deepEqual([await selectedName(page), await sourceName(page)], ["prepare", "prepare"]);
}

async function theSelectionOutlivesAChangeOfView(page, open) {
  await open("#view=tree&mode=flat");
  await treeRow(page, "inlined_step").click();
  for (const change of [
    () => showView(page, "Flame graph"),
    () => showView(page, "Tree"),
    () => chooseMode(page, "callers"),
    () => chooseMode(page, "top-down"),
    () => chooseMode(page, "flat"),
  ]) {
    await change();
    assert.deepEqual([await selectedName(page), await sourceName(page)], ["inlined_step", "inlined_step"], change);
  }
}

await checkEach(writePage(), [
  callersHaveFunctionsWithoutOwnCost,
  aRowHasOneTotalAndOneLineInEveryView,
  aRowWithoutTheChosenCostSaysSo,
  theSourceBelongsToARowInSight,
  theSelectionOutlivesAChangeOfView,
]);
