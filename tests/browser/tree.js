// Reading and using the tree table.
import assert from "node:assert/strict";

export const rowNames = (page) => page.locator(".rows .name").allTextContents();

export const treeRow = (page, name) =>
  page.locator(".rows .row", { has: page.locator(".name").getByText(name, { exact: true }) }).first();

/** The name of the selected row or box, or undefined. */
export async function selectedName(page) {
  const selected = page.locator(".row[aria-selected=true] .name, .box[aria-selected=true]");
  const names = await selected.evaluateAll((all) => all.map((it) => it.ariaLabel ?? it.textContent));
  assert(names.length <= 1, names);
  return names[0];
}

export const chooseMode = (page, mode) => page.getByRole("button", { name: mode, exact: true }).click();

/** Gives each row its `path`, from the `name` and `depth` of those before it. */
export function withPaths(rows) {
  const names = [];
  return rows.map((row) => {
    names.splice(row.depth ?? 0, Infinity, row.name);
    return { ...row, path: names.join(";") };
  });
}

/** Scrolls down the table, opens every row as a user would, and reads them all. */
export async function allRows(page) {
  const rows = await page.locator("[role=treegrid]").evaluate((grid) => {
    const rows = [];
    const next = () => document.getElementById(`row-${rows.length}`);
    const scrollTo = (top) => {
      grid.scrollTop = top;
      grid.dispatchEvent(new Event("scroll"));
    };
    for (scrollTo(0); next(); ) {
      if (next().ariaExpanded === "false") next().querySelector(".twist").click();
      const [name, total, self] = [".name", ".total", ".self"].map((cell) => next().querySelector(cell).textContent);
      const top = parseInt(next().style.top);
      rows.push({ depth: next().ariaLevel - 1, name, total, self });
      if (!next()) scrollTo(top);
    }
    return rows;
  });
  return withPaths(rows);
}
