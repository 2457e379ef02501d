// The chosen ranks, threads and range of time.
import { data, hasThreadCosts, hasTimeline } from "./profile.js";
import { state } from "./state.js";

/** The ranges in a list such as `0,4-7`, or null if it is none. Nothing, or `all`, has no ranges. */
function parseList(text) {
  if (text.trim().toLowerCase() === "all") return [];
  const items = text
    .replace(/\s*-\s*/g, "-")
    .split(/[\s,]+/)
    .filter(Boolean);
  const ranges = items.map((item) => /^(\d+)(?:-(\d+))?$/.exec(item)).map((it) => it && [+it[1], +(it[2] ?? it[1])]);
  return ranges.every((range) => range && range[0] <= range[1]) ? ranges : null;
}

function writeList(numbers) {
  const ranges = [];
  for (const number of [...numbers].sort((a, b) => a - b)) {
    if (ranges.at(-1)?.[1] === number - 1) ranges.at(-1)[1] = number;
    else ranges.push([number, number]);
  }
  return ranges.map(([first, last]) => (first === last ? first : `${first}-${last}`)).join(",");
}

/** `filter` is "rank" or "thread". */
const rangesOf = (filter) => parseList(filter === "thread" && !hasThreadCosts ? "" : state[filter]);

export const isFiltered = (filter) => rangesOf(filter)?.length !== 0;

function chooser(filter) {
  const ranges = rangesOf(filter);
  return (number) => ranges?.length === 0 || ranges?.some(([first, last]) => first <= number && number <= last);
}

function onChosenRanks(rows) {
  const hasRank = chooser("rank");
  return rows.filter((row) => hasRank(row.rank));
}

export function chosenThreads() {
  const hasThread = chooser("thread");
  return onChosenRanks(data.threads).filter((thread) => hasThread(thread.index));
}

export const chosenLoads = () => onChosenRanks(data.loads);

/** What is wrong with the text of a filter, if anything. */
export function filterProblem(filter) {
  if (!isFiltered(filter)) return null;
  const numbers = new Set(
    filter === "rank" ? data.threads.map((it) => it.rank) : onChosenRanks(data.threads).map((it) => it.index),
  );
  // The filter of ranks says why there are no threads.
  if (numbers.size === 0) return null;
  const known = `${numbers.size === 1 ? `the only ${filter} is` : `the ${filter}s are`} ${writeList(numbers)}.`;
  const ranges = rangesOf(filter);
  if (!ranges) return `Give numbers or ranges, as in 0,4-7; ${known}`;
  const unknown = ranges.flat().find((number) => !numbers.has(number));
  return unknown === undefined ? null : `There is no ${filter} ${unknown}: ${known}`;
}

export function parseRange(text) {
  const [from, to] = text.split("-").map(Number);
  return hasTimeline && from >= 0 && from < to && Number.isFinite(to) ? [from, to] : null;
}

export const chosenRange = () => parseRange(state.range);
