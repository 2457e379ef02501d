// The parallel regions, and how each thread spent its time in the selected one. Below them, the GPU's operations.
import { PART_COLOURS, legend, meter, stackedBar } from "./colours.js";
import { operationTable } from "./devices.js";
import { addKeys, addTooltip, el, fill } from "./dom.js";
import { baseName, count, counted, duration, percent } from "./format.js";
import { data, pathOfContext } from "./profile.js";
import { adjust, chosenThreads, linkToNode, state } from "./state.js";

const MOST_LABELLED_BARS = 64;
const MOST_BARS = 160;

const timeOrNothing = (seconds) => seconds > 0 && duration(seconds);
const placeName = (site) => (site.line > 0 ? `${baseName(site.file)}:${site.line}` : site.function);
const constructName = (row) => `${row.kind} ${row.after ? `after ${placeName(row.after)}` : placeName(row.site)}`;

/** Each is a field, its title, and its cell's content. */
const CONSTRUCT_COLUMNS = [
  ["instances", "Count", (row) => count(row.instances)],
  ["elapsed_s", "Elapsed", (row) => [row.is_estimate && "~", timeOrNothing(row.elapsed_s)]],
  ["mean_s", "Mean", (row) => [timeOrNothing(row.mean_s), row.waits > 0 && ` of ${counted(row.waits, "wait")}`]],
  [
    "imbalance",
    "Imbalance",
    (row) => row.imbalance !== null && [percent(row.imbalance), meter(row.imbalance, PART_COLOURS.imbalance)],
  ],
  ["potential_gain_s", "Lost in all", (row) => timeOrNothing(row.potential_gain_s)],
];

function constructTable(title, rows, nameCell, attributes = () => ({})) {
  const titles = [title, ...CONSTRUCT_COLUMNS.map(([, title]) => title)].map((text) => el("th", {}, text));
  const cells = (row) => CONSTRUCT_COLUMNS.map(([field, , content]) => el("td", { class: field }, content(row)));
  const body = rows.map((row, at) => el("tr", attributes(at), el("td", { class: "name" }, nameCell(row)), cells(row)));
  return el("table", { class: "constructs" }, el("thead", {}, el("tr", {}, titles)), el("tbody", {}, body));
}

function contextLink(row, text) {
  return row.context === null ? text : el("a", { href: linkToNode(pathOfContext(row.context), row.line) }, text);
}

/** Useful time comes first in a bar, so that its ragged edge shows the imbalance. */
function threadBars(region) {
  const chosen = new Set(chosenThreads());
  const sum = (parts) => parts.reduce((sum, part) => sum + part.seconds, 0);
  const all = region.bars
    .filter(([thread]) => chosen.has(data.threads[thread]))
    .map(([thread, ...times]) => {
      const parts = data.parts
        .map(([field, name, isUseful], at) => ({ field, name, isUseful, seconds: times[at] / 1e6 }))
        .filter((it) => it.seconds > 0);
      return {
        name: data.threads[thread].name,
        parts: parts.sort((a, b) => b.isUseful - a.isUseful),
        useful: sum(parts.filter((part) => part.isUseful)),
      };
    });
  if (all.length === 0) return region.members > 0 && el("p", { class: "faint" }, "No bar belongs to a chosen thread.");
  const byUse = all.toSorted((a, b) => a.useful - b.useful);
  const spread = (_, at) => byUse[Math.round((at * (all.length - 1)) / (MOST_BARS - 1))];
  const bars = all.length > MOST_BARS ? Array.from({ length: MOST_BARS }, spread) : all;
  const longest = bars.reduce((most, bar) => Math.max(most, sum(bar.parts)), 0);
  const isLabelled = bars.length <= MOST_LABELLED_BARS;
  const barElement = ({ name, parts, useful }, at) =>
    el(
      "div",
      { "data-bar": at },
      isLabelled && el("span", {}, name),
      stackedBar(
        parts.map((part) => [PART_COLOURS[part.field], part.seconds]),
        longest,
      ),
      isLabelled && el("b", {}, duration(useful)),
    );
  const element = el(
    "div",
    { class: isLabelled ? "bars" : "bars thin" },
    isLabelled && el("small", { class: "faint" }, "own code"),
    bars.map(barElement),
  );
  addTooltip(element, ({ target }) => {
    const bar = bars[target.closest("[data-bar]")?.dataset.bar];
    return bar && [bar.name, ...bar.parts.map((part) => `${part.name}: ${duration(part.seconds)}`)];
  });
  const [least, most] = [byUse[0], byUse.at(-1)].map((bar) => `${duration(bar.useful)} (${bar.name})`);
  const whose = (bars.length < region.members ? `${count(bars.length)} of ` : "") + counted(region.members, "thread");
  const seen = new Set(bars.flatMap((bar) => bar.parts.map((part) => part.field)));
  return [
    el("h3", {}, `The time of ${whose}`, bars !== all && ", spread from the least to the most busy"),
    el("p", { class: "faint" }, `Time in the program's own code runs from ${least} to ${most}.`),
    legend(data.parts.filter(([field]) => seen.has(field)).map(([field, name]) => [name, PART_COLOURS[field]])),
    element,
  ];
}

function regionsPane() {
  const groups = [];
  for (const row of data.constructs) {
    if (row.depth === 0) groups.push({ region: row, inside: [] });
    else groups.at(-1).inside.push(row);
  }
  if (groups.length === 0)
    return { element: el("p", { class: "empty" }, "No OpenMP construct was measured."), update() {}, controls: [] };

  const chosen = () => (/^\d+$/.test(state.region) && groups[state.region] ? Number(state.region) : 0);
  const select = (position) => groups[position] && adjust({ region: String(position) });
  const name = (row) => [
    constructName(row),
    el("small", { class: "faint", title: row.site.function }, row.site.function),
  ];
  const table = constructTable(
    "Region (all threads)",
    groups.map((it) => it.region),
    name,
    (at) => ({ onclick: () => select(at) }),
  );
  const list = el("div", { class: "scrolls", id: "regions", tabindex: 0 }, table);
  const details = el("aside", { class: "region scrolls" });
  addKeys(list, {
    ArrowUp: () => select(chosen() - 1),
    ArrowDown: () => select(chosen() + 1),
    Enter: () => details.querySelector("a")?.click(),
  });

  function update() {
    const { region, inside } = groups[chosen()];
    [...table.tBodies[0].rows].forEach((row, at) => (row.ariaSelected = String(at === chosen())));
    table.tBodies[0].rows[chosen()].scrollIntoView({ block: "nearest" });
    fill(
      details,
      el("h2", {}, contextLink(region, constructName(region)), ` in ${region.site.function}`),
      threadBars(region),
      inside.length > 0 && constructTable("Inside it", inside, (row) => contextLink(row, constructName(row))),
    );
  }
  return { element: el("div", { class: "split" }, list, details), update, controls: ["threads"] };
}

export function regionsView() {
  const pane = regionsPane();
  if (data.operations.length === 0) return pane;
  const operations = el("div", { class: "scrolls", id: "operations", tabindex: 0 }, operationTable());
  return { ...pane, element: el("div", { class: "column" }, pane.element, operations) };
}
