// Tables that sort by a click on a column's title. The state has the column's field, after a "-" for the reverse order.
import { el, fill } from "./dom.js";
import { changeDetector, followState, go, state } from "./state.js";

const collator = new Intl.Collator("en", { numeric: true });

/** Text rises, figures fall, and a figure that is unknown counts as the least. */
const compareValues = (a, b) => (typeof a === "string" ? collator.compare(a, b) : (b ?? -1) - (a ?? -1));

/**
 * `key` is the state's field. A column has a `field`, a `title`, and maybe a `value(row)` and `isText`.
 * `usualField()` names the column by which the rows come, if there is one.
 */
export function sortOrder(key, columns, usualField) {
  function chosen() {
    const column = columns.find(({ field }) => field === state[key].replace(/^-/, ""));
    return { column, field: column?.field ?? usualField(), isReversed: Boolean(column) && state[key].startsWith("-") };
  }

  function sorted(rows) {
    const { column, isReversed } = chosen();
    if (!column) return rows;
    const value = column.value ?? ((row) => row[column.field]);
    return rows.toSorted((a, b) => (isReversed ? -1 : 1) * compareValues(value(a), value(b)));
  }

  function heading({ field, title, isText }, tag, attributes = {}) {
    const onclick = () => go({ [key]: chosen().field === field && !chosen().isReversed ? `-${field}` : field });
    const cell = el(tag, attributes, el("button", { class: "sorts", onclick }, title));
    return followState(cell, () => {
      const direction = Boolean(isText) === chosen().isReversed ? "descending" : "ascending";
      cell.ariaSort = chosen().field === field ? direction : null;
    });
  }
  return { sorted, heading };
}

/**
 * The `titles`, a row, and the `body` of a table. Here a column also has `content(row)`, and maybe a cell's `class`.
 * `lineOf` maps a row to its element, and `inOrder()` gives the rows as they are shown.
 */
export function sortedTable(key, columns, rows, usualField) {
  const order = sortOrder(key, columns, () => usualField);
  const classOf = (column) => ({ class: column.class ?? column.field });
  const titles = columns.map((column) => order.heading(column, "th", classOf(column)));
  const cells = (row) => columns.map((column) => el("td", classOf(column), column.content(row)));
  const lineOf = new Map(rows.map((row) => [row, el("tr", {}, cells(row))]));
  const [body, hasChanged] = [el("tbody"), changeDetector()];
  const inOrder = () => order.sorted(rows);
  const lines = () => inOrder().map((row) => lineOf.get(row));
  followState(body, () => hasChanged(state[key]) && fill(body, lines()));
  return { titles: el("tr", {}, titles), body, lineOf, inOrder };
}
