// The program of many regions that tests/tests/viewer/browser.rs writes: tables sort, and their rows can be told apart.
import assert from "node:assert/strict";

import { checkEach, json, quantity, writePage } from "./harness.js";
import { rowNames, treeRow } from "./tree.js";

const regions = json("regions").rows.filter((row) => row.depth === 0);
const sortBy = (table, title) => table.getByRole("button", { name: title }).first().click();
const shownFunctions = (page) => page.locator("#regions td.name small").allTextContents();

async function regionsSortByEachColumn(page, open) {
  await open("#view=regions");
  const table = page.locator("#regions");
  for (const [title, field] of [
    ["Count", "instances"],
    ["Mean", "mean_s"],
    ["Imbalance", "imbalance"],
    ["Elapsed", "elapsed_s"],
    ["Lost in all", "potential_gain_s"],
  ]) {
    for (const [direction, sign] of [
      ["descending", -1],
      ["ascending", 1],
    ]) {
      await sortBy(table, title);
      const expected = regions.toSorted((a, b) => sign * (a[field] - b[field])).map((row) => row.site.function);
      assert.deepEqual(await shownFunctions(page), expected, `${title}, ${direction}`);
      assert.equal(await table.locator(`[aria-sort=${direction}]`).textContent(), title);
    }
  }
  const order = await shownFunctions(page);
  await page.keyboard.press("ArrowDown");
  assert((await page.textContent(".region h2")).endsWith(` in ${order[1]}`), "the keys follow the order");
  await page.waitForURL(/region=/);
  await open(new URL(page.url()).hash);
  assert.deepEqual(await shownFunctions(page), order);
  await sortBy(table, "Region");
  const byLine = regions.toSorted((a, b) => a.site.line - b.site.line).map((row) => row.site.function);
  assert.deepEqual(await shownFunctions(page), byLine);
}

async function theTreeSortsToo(page, open) {
  await open("#view=tree&mode=flat&search=calculate");
  const table = page.locator(".titles");
  await sortBy(table, "Frame");
  const numbers = (await rowNames(page)).map((name) => Number(/\d+$/.exec(name)));
  assert.deepEqual(numbers, [...regions.keys()]);
  await sortBy(table, "Total");
  await sortBy(table, "Total");
  const totals = (await page.locator(".rows .total").allTextContents()).map((text) => quantity(text).value);
  assert(totals[0] < totals.at(-1) && totals.every((total, at) => at === 0 || totals[at - 1] <= total), totals);
}

/** The text at the end of each cell, if it is not cut off. */
const endsInSight = (cells, length) =>
  cells.map((cell) => {
    const texts = document.createTreeWalker(cell, NodeFilter.SHOW_TEXT);
    const [text, range] = [texts.lastChild(), new Range()];
    range.setStart(text, Math.max(text.length - length, 0));
    range.setEnd(text, text.length);
    const { right } = range.getBoundingClientRect();
    for (let box = text.parentElement; box; box = box.parentElement) {
      if (getComputedStyle(box).display !== "inline" && right > box.getBoundingClientRect().right + 1) return null;
    }
    return range.toString();
  });

async function rowsCanBeToldApartInANarrowWindow(page, open) {
  for (const width of [1024, 1280, 800]) {
    await page.setViewportSize({ width, height: 768 });
    await open("#view=regions");
    const ends = (selector, length) => page.locator(selector).evaluateAll(endsInSight, length);
    assert.deepEqual(
      await ends("#regions td.name .keeps-line", 9),
      regions.map((row) => `:${row.site.line}`),
    );
    if (width >= 1024) assert.deepEqual(await ends("#regions td.name small", 99), await shownFunctions(page), width);
    await page.locator("#regions tbody tr").first().click();
    assert(!(await ends(".region td.name", 9)).includes(null), "what is inside a region");

    await open("#view=tree&search=<omp parallel>");
    await treeRow(page, "main").click();
    const lines = await ends(".rows mark", 9);
    assert(lines.length > 3 && lines.every((line) => /^:\d+$/.test(line)), `${lines} at ${width} px`);
  }
}

await checkEach(writePage(), [regionsSortByEachColumn, theTreeSortsToo, rowsCanBeToldApartInANarrowWindow]);
