// The parallel regions, and how each thread spent its time in the selected one. Below them, the GPU's operations.
import { PART_COLOURS, meter } from "./colours.js";
import { operationTable } from "./devices.js";
import { el, fill, keepingLine, prose } from "./dom.js";
import { count, counted, duration, percent, placeName } from "./format.js";
import { addKeys } from "./keys.js";
import { contextLink } from "./links.js";
import { data } from "./profile.js";
import { sortedTable } from "./sorting.js";
import { adjust, changeDetector, state } from "./state.js";
import { threadBars } from "./thread-bars.js";
import { slowestInstance } from "./timeline/slowest.js";

const timeOrNothing = (seconds) => seconds > 0 && duration(seconds);
const constructName = (row) => `${row.kind} ${row.after ? `after ${placeName(row.after)}` : placeName(row.site)}`;
const constructLink = (row, content) => contextLink(row.context, row, content);

const errorOf = (text) => el("small", { class: "faint" }, ` ± ${text}`);
const hasElapsedError = (row) => row.elapsed_error_s !== null;

function elapsedCell(row) {
  return [
    row.is_estimate && "~",
    timeOrNothing(row.elapsed_s),
    hasElapsedError(row) && errorOf(duration(row.elapsed_error_s)),
  ];
}

function imbalanceCell({ imbalance, shown_imbalance_error: error }) {
  if (imbalance === null) return null;
  const figure = [error !== null && "~", percent(imbalance), meter(imbalance, PART_COLOURS.imbalance)];
  return [figure, error !== null && errorOf(percent(error))];
}

function estimatesNote(rows) {
  const text =
    "A figure with ~ and ± is estimated from a random share of the instances; `omprun --exact` measures all.";
  const isNeeded = rows.some((row) => hasElapsedError(row) || row.shown_imbalance_error !== null);
  return isNeeded && el("p", { id: "estimates", class: "faint" }, prose(text));
}

const CONSTRUCT_COLUMNS = [
  { field: "instances", title: "Count", content: (row) => count(row.instances) },
  { field: "elapsed_s", title: "Elapsed", content: elapsedCell },
  {
    field: "mean_s",
    title: "Mean",
    content: (row) => [
      timeOrNothing(row.mean_s),
      row.waits > 0 && el("small", { class: "faint" }, ` of ${counted(row.waits, "wait")}`),
    ],
  },
  { field: "imbalance", title: "Imbalance", content: imbalanceCell },
  { field: "potential_gain_s", title: "Lost in all", content: (row) => timeOrNothing(row.potential_gain_s) },
];

function constructTable(key, title, rows, nameCell, usualField) {
  const name = { field: "name", title, isText: true, value: constructName, content: nameCell };
  const table = sortedTable(key, [name, ...CONSTRUCT_COLUMNS], rows, usualField);
  return { ...table, element: el("table", { class: "constructs" }, el("thead", {}, table.titles), table.body) };
}

function regionName(row) {
  const caller = el("small", { class: "faint" }, row.site.function);
  const title = `${constructName(row)} in ${row.site.function}`;
  return el("div", { class: "region-name", title }, keepingLine(constructName(row)), caller);
}

function regionDetails(region, inside) {
  const name = (row) => constructLink(row, constructName(row));
  return [
    el("h2", {}, name(region), ` in ${region.site.function}`),
    ["parallel", "teams"].includes(region.kind) && slowestInstance(region),
    threadBars(region),
    inside.length > 0 && constructTable("sort-inside", "Inside it", inside, name).element,
    estimatesNote([region, ...inside]),
  ];
}

function regionsPane() {
  const [regions, inside] = [[], new Map()];
  for (const row of data.constructs) {
    if (row.depth > 0) inside.get(regions.at(-1)).push(row);
    else {
      regions.push(row);
      inside.set(row, []);
    }
  }
  if (regions.length === 0)
    return { element: el("p", { class: "empty" }, "No OpenMP construct was measured."), update() {}, controls: [] };

  const table = constructTable("sort-regions", "Region (all threads)", regions, regionName, "elapsed_s");
  const list = el("div", { class: "scrolls", id: "regions", tabindex: 0 }, table.element);
  const details = el("aside", { class: "region scrolls" });
  const chosen = () => (/^\d+$/.test(state.region) && regions[state.region]) || table.inOrder()[0];
  const scrollTo = (region) => table.lineOf.get(region).scrollIntoView({ block: "nearest" });

  function select(region) {
    adjust({ region: String(regions.indexOf(region)) });
    scrollTo(region);
  }

  function stepBy(offset) {
    const rows = table.inOrder();
    select(rows[Math.max(0, Math.min(rows.indexOf(chosen()) + offset, rows.length - 1))]);
  }
  table.lineOf.forEach((line, region) => line.addEventListener("click", () => select(region)));
  addKeys(list, {
    ArrowUp: () => stepBy(-1),
    ArrowDown: () => stepBy(1),
    Home: () => stepBy(-Infinity),
    End: () => stepBy(Infinity),
    Enter: () => details.querySelector("h2 a")?.click(),
    s: () => details.querySelector("#slowest a")?.click(),
  });
  const [isOtherOrder, isOtherRegion, hasOtherDetails] = [changeDetector(), changeDetector(), changeDetector()];

  function update() {
    const region = chosen();
    if (hasOtherDetails(region, state.rank, state.thread)) fill(details, regionDetails(region, inside.get(region)));
    if (isOtherOrder(state["sort-regions"])) list.scrollTop = 0;
    if (!isOtherRegion(region)) return;
    table.lineOf.forEach((line, row) => (line.ariaSelected = String(row === region)));
    scrollTo(region);
  }
  return { element: el("div", { class: "split regions" }, list, details), update, controls: ["threads"] };
}

export function regionsView() {
  const pane = regionsPane();
  if (data.operations.length === 0) return pane;
  const operations = el("div", { class: "scrolls", id: "operations", tabindex: 0 }, operationTable());
  return { ...pane, element: el("div", { class: "column" }, pane.element, operations) };
}
