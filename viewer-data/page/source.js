// The source of the selected row, with what each line costs at and below that row.
import { whyNoRow } from "./absence.js";
import { amount, chosenCosts } from "./costs.js";
import { el, fill } from "./dom.js";
import { baseName, counted, percent, ratio } from "./format.js";
import { focusPane } from "./keys.js";
import { NONE, contexts, data, frames, hasLine, kindOf, nearest } from "./profile.js";
import { outermost, sumsBy } from "./rows.js";
import { selectedFrame, selecting } from "./selection.js";
import { adjust, changeDetector, state } from "./state.js";

const LINES_AROUND_TARGET = 100;
const LINES_AROUND_COST = 3;
const LINES_PER_CLICK = 200;

const SOURCE_NOTES = {
  changed: "This file was changed after the measured build, so its text is not shown.",
  not_source: "This file is not named like a source file, so its text is not shown.",
  missing: "This file could not be read. Name its folder in --search-path.",
  pruned: "The page had no room for this file's text.",
  left_out: "Source text was left out of this page.",
};

const isCaller = (row) => row.view.mode === "callers" && row.depth > 1;

/** The costs by line in the file of `at`, which is the row's context or the nearest caller that has a line. */
function lineCosts(row, at) {
  const costs = chosenCosts();
  const inFile = (context) => hasLine(context) && contexts.file[context] === contexts.file[at];
  if (contexts.frame[at] !== row.frame || isCaller(row)) {
    // Only what comes through these calls belongs to the row.
    const sums = new Map();
    for (const { context, cost } of row.members) {
      const call = nearest(context, hasLine);
      if (call === NONE || !inFile(call)) continue;
      sums.set(contexts.line[call], {
        inclusive: cost + (sums.get(contexts.line[call])?.inclusive ?? 0),
        exclusive: 0,
      });
    }
    return sums;
  }
  const starts =
    row.view.mode === "top-down"
      ? row.members.map((it) => it.context)
      : outermost(costs, (it) => contexts.frame[it] === row.frame);
  // A wait is at its caller's line, but is not that line's own work.
  const counts = (context) =>
    inFile(context) && (!kindOf(context).endsWith("_wait") || contexts.frame[context] === row.frame);
  return sumsBy(costs, starts, (context) => (counts(context) ? contexts.line[context] : null));
}

function listing(file, sums, target) {
  const most = [...sums.values()].reduce((most, sum) => Math.max(most, sum.inclusive), 0);
  const lineElement = (line) => {
    const { inclusive, exclusive } = sums.get(line) ?? {};
    const style = { "--heat": `${Math.round(100 * ratio(inclusive ?? 0, most))}%` };
    return el(
      "tr",
      { "data-line": line, "aria-current": line === target && "true", style },
      el("td", { class: "total" }, inclusive > 0 && amount(inclusive)),
      el("td", { class: "self" }, exclusive > 0 && amount(exclusive)),
      el("td", { class: "faint" }, line),
      el("td", { class: "code" }, file.lines[line]),
    );
  };
  // The page has only the sampled functions' lines.
  const known = Object.keys(file.lines).map(Number);
  const between = (from, to) => known.filter((line) => from <= line && line <= to);
  const costed = [...sums.keys()];
  const shown = new Set([
    target,
    ...costed,
    ...between(target - LINES_AROUND_TARGET, target + LINES_AROUND_TARGET),
    ...costed.flatMap((line) => between(line - LINES_AROUND_COST, line + LINES_AROUND_COST)),
  ]);
  const gap = (from, to) => {
    const hidden = between(from, to);
    if (from > to || (hidden.length === 0 && (from === 1 || to === Infinity))) return [];
    const next = hidden.slice(0, LINES_PER_CLICK);
    const reveal = () => {
      focusPane(element.closest(".scrolls"));
      element.replaceWith(...withGaps(next, from, to));
    };
    const mark = hidden.length > 0 ? el("button", { onclick: reveal }, `⋮ ${counted(hidden.length, "line")}`) : "⋮";
    const element = el("tr", { class: "gap" }, el("td", { colspan: 3 }), el("td", {}, mark));
    return [element];
  };
  const withGaps = (lines, from, to) => [
    ...lines.flatMap((line, at) => [...gap(at > 0 ? lines[at - 1] + 1 : from, line - 1), lineElement(line)]),
    ...gap(lines.at(-1) + 1, to),
  ];
  const sorted = [...shown].sort((a, b) => a - b);
  const body = withGaps(sorted, 1, Infinity);
  const titles = ["Total", "Self", "Line", ""].map((title) => el("th", {}, title));
  return el("table", { class: "listing" }, el("thead", {}, el("tr", {}, titles)), el("tbody", {}, body));
}

/** The line that a link asked for if the row has code in that file, or else the row's hottest line. */
function placeToShow(row) {
  const calls = [row.hottest, ...row.members.map((it) => it.context)].map((context) => nearest(context, hasLine));
  const linked = calls.find((call) => call !== NONE && String(contexts.file[call]) === state.file);
  const isLinked = linked !== undefined && /^[1-9]\d{0,8}$/.test(state.line);
  return isLinked ? { at: linked, line: Number(state.line) } : { at: calls[0], line: contexts.line[calls[0]] };
}

function costText(row) {
  if (isCaller(row)) return `${amount(row.inclusive)} of ${row.ancestry.at(-2).name} came through here`;
  const share = percent(ratio(row.inclusive, chosenCosts().total));
  return `total ${amount(row.inclusive)} (${share}), self ${amount(row.exclusive)}`;
}

export function sourcePane() {
  const element = el("aside", { class: "source column", "aria-label": "Source" });
  const close = el("button", { "aria-label": "Close the source", onclick: () => adjust(selecting()) }, "×");
  const scroller = el("div", { class: "scrolls", tabindex: 0 });
  const heading = (name, ...facts) =>
    el("header", {}, el("h2", { title: name }, name), close, el("div", { class: "faint" }, facts));
  const hasChanged = changeDetector();

  function showRow(row) {
    const { at, line } = placeToShow(row);
    if (at === NONE) {
      fill(element, heading(row.name, costText(row)), el("p", { class: "empty" }, "This frame has no source line."));
      return;
    }
    const file = data.files[contexts.file[at]];
    const where = el(
      "span",
      { title: file.path },
      `${contexts.frame[at] === row.frame ? "in" : "reached from"} ${baseName(file.path)}`,
    );
    fill(
      element,
      heading(row.name, costText(row), " · ", where),
      file.status in SOURCE_NOTES && el("p", { class: "note" }, SOURCE_NOTES[file.status]),
      fill(scroller, listing(file, lineCosts(row, at), line)),
    );
    scroller.scrollTo(0, scroller.querySelector("[aria-current]").offsetTop - scroller.clientHeight * 0.6);
  }

  /** Without a row, it says why the selection has none, if there is a selection. */
  function show(row) {
    const frame = selectedFrame();
    element.hidden = frame === NONE;
    // Drawing the same again would lose the lines that the user opened.
    if (!hasChanged(row, frame, chosenCosts(), state.file, state.line) || element.hidden) return;
    if (row) showRow(row);
    else fill(element, heading(frames.name[frame]), el("p", { class: "empty" }, whyNoRow()));
  }

  function hide() {
    element.hidden = true;
    hasChanged(null, NONE);
  }
  return { element, show, hide };
}
