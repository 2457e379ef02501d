// Assertions that a view shows what ompanalyze prints.
import assert from "node:assert/strict";

import { assertShows, json, paste, quantity } from "./harness.js";
import { allRows, withPaths } from "./tree.js";

const report = json("report");
const hasSetAside = Object.values(report.set_aside).some((time) => time > 0);
export const threadTime = report.thread_time_s.total + report.other_thread_time_s;

/** A view of ompanalyze's, without the time that is set aside, which JSON keeps and the page leaves out. */
export function countedView(command, ...options) {
  const view = json(command, "--loops", ...options);
  const isWhole = !hasSetAside || options.includes("--metric");
  const aside = isWhole ? { total: 0, rows: [] } : json(command, "--loops", "--metric", "set-aside", ...options);
  const asideRows = withPaths(aside.rows);
  const rows = withPaths(view.rows).map((row) => {
    const { inclusive = 0, exclusive = 0 } = asideRows.find((it) => it.path === row.path) ?? {};
    return { ...row, inclusive: row.inclusive - inclusive, exclusive: row.exclusive - exclusive };
  });
  return { total: view.total - aside.total, rows };
}

/** `columns` maps the page's columns to the fields that they must show. */
function assertRows(shown, expected, columns, what) {
  // A row of less than a microsecond may be rounded away. Waits at different lines have the same path.
  const isOnlyOne = (row) => [shown, expected].every((rows) => rows.filter((it) => it.path === row.path).length <= 1);
  const rows = expected.filter((row) => row.inclusive > 1e-4 && isOnlyOne(row));
  assert(rows.length > 0, what);
  for (const row of rows) {
    const match = shown.find((it) => it.path === row.path);
    assert(match, `${what}: no ${row.path}`);
    for (const [column, field] of Object.entries(columns))
      assertShows(match[column], row[field], `${what}: ${column} of ${row.path}`);
  }
}

/** `command` is `tree` or `flat`. */
export async function assertTable(page, command, ...options) {
  const expected = countedView(command, ...options);
  assertShows(await page.textContent("#status"), expected.total, options);
  const shown = await allRows(page);
  assert(shown.length <= expected.rows.length);
  assertRows(shown, expected.rows, { total: "inclusive", self: "exclusive" }, `${command} ${options}`);
}

/** Self is what `callers` prints. Total is that of `flat`, and below `callee` that of `callers --focus`. */
export async function assertCallers(page, callee) {
  const shown = await allRows(page);
  assertRows(shown, countedView("callers").rows, { self: "inclusive" }, "callers");
  assertRows(shown, countedView("flat").rows, { total: "inclusive" }, "the callers' top rows");
  const focused = withPaths(json("callers", "--loops", "--focus", callee).rows);
  assertRows(shown, focused, { total: "inclusive" }, `callers of ${callee}`);
}

/** The page must show the Regions view, in its usual order. */
export async function assertRegions(page) {
  const fields = ["instances", "elapsed_s", "mean_s", "imbalance", "potential_gain_s"];
  const read = (rows, fields) => rows.map((row) => fields.map((it) => row.querySelector(`.${it}`).textContent));
  const shown = await page.locator("#regions tbody tr").evaluateAll(read, fields);
  const regions = json("regions").rows.filter((row) => row.depth === 0);
  assert.equal(shown.length, regions.length);
  regions.forEach((region, at) => fields.forEach((it, cell) => assertShows(shown[at][cell], region[it] ?? 0, it)));
}

/** The timeline of the whole run has each part of the breakdown. */
export async function assertTimelineTotals(page) {
  await paste(page, "#view=timeline");
  const parts = Object.entries(report.thread_time_s).filter(([field, time]) => field !== "total" && time > 0);
  assert(parts.length > 0);
  for (const [field, time] of parts) assertShows(await page.textContent(`#totals [data-part=${field}] b`), time, field);
}

/** A range of the whole run has the tree's totals, and its parts add up to them. */
export async function assertRanges(page) {
  const statusOf = async (fragment) => {
    await paste(page, `#view=tree&mode=flat&${fragment}`);
    return page.textContent("#status");
  };
  const third = Math.round((report.elapsed_s * 1e9) / 3);
  const idle = countedView("flat").rows.find((row) => row.name === "<omp idle>")?.inclusive ?? 0;
  for (const [fragment, total] of [
    ["metric=time", threadTime],
    ["metric=cpu", json("tree", "--metric", "cpu").total],
    ["search=<omp idle>", idle],
  ]) {
    assertShows(await statusOf(`${fragment}&range=0-${9 * third}`), total, `${fragment} in the whole range`);
    const early = quantity(await statusOf(`${fragment}&range=0-${third}`));
    const late = quantity(await statusOf(`${fragment}&range=${third}-${9 * third}`));
    // A sample that the cut divides may stand for more than a thread's work on its side.
    const slack = (early.digit + late.digit) / 2 + 0.005;
    assert(
      Math.abs(early.value + late.value - total) < slack,
      `${fragment}: ${early.value} + ${late.value} ≠ ${total}`,
    );
  }
}
