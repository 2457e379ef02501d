// What is being looked at. It lives in the URL's fragment, so links and the back button work.
import { bytes, count, duration } from "./format.js";
import { addCosts, contextCount, contexts, data, frames, hasThreadCosts, hasTimeline, inclusive } from "./profile.js";
import { addRangeCosts } from "./range.js";
import { outermost } from "./rows.js";

const DEFAULTS = {
  view: "overview",
  mode: "top-down",
  metric: "time",
  search: "",
  rank: "",
  thread: "",
  node: "",
  zoom: "",
  line: "",
  region: "0",
  window: "",
  range: "",
  theme: "",
};

export const state = { ...DEFAULTS };
let redraw;
let pendingWrite;

export function startState(draw) {
  redraw = draw;
  const read = () => {
    clearTimeout(pendingWrite);
    const fields = new URLSearchParams(location.hash.slice(1));
    for (const name in DEFAULTS) state[name] = fields.get(name) ?? DEFAULTS[name];
    redraw();
  };
  addEventListener("popstate", read);
  read();
}

export function linkTo(changes) {
  const fields = Object.entries({ ...state, ...changes }).filter(([name, value]) => String(value) !== DEFAULTS[name]);
  return `#${new URLSearchParams(fields)}`;
}

/** A link that shows a context whatever the filters were. */
export function linkToNode(node, line) {
  return linkTo({ ...DEFAULTS, theme: state.theme, view: "tree", node, line: line || "" });
}

function writeFragment() {
  clearTimeout(pendingWrite);
  history.replaceState(null, "", linkTo({}));
}

/** A step that the back button undoes. */
export function go(changes) {
  writeFragment();
  history.pushState(null, "", linkTo(changes));
  Object.assign(state, changes);
  redraw();
}

/** A small step, such as a key press. Browsers limit how often the URL may change. */
export function adjust(changes) {
  Object.assign(state, changes);
  clearTimeout(pendingWrite);
  pendingWrite = setTimeout(writeFragment, 200);
  redraw();
}

/** The ranges in a list such as `0,4-7`, or null if it is none. */
export function parseList(text) {
  const items = text
    .replace(/\s*-\s*/g, "-")
    .split(/[\s,]+/)
    .filter(Boolean);
  const ranges = items.map((item) => /^(\d+)(?:-(\d+))?$/.exec(item)).map((it) => it && [+it[1], +(it[2] ?? it[1])]);
  return ranges.every((range) => range && range[0] <= range[1]) ? ranges : null;
}

function chooser(text) {
  const ranges = parseList(text);
  return (number) => ranges?.length === 0 || ranges?.some(([first, last]) => first <= number && number <= last);
}

export function chosenThreads() {
  const [hasRank, hasThread] = [chooser(state.rank), chooser(hasThreadCosts ? state.thread : "")];
  return data.threads.filter((thread) => hasRank(thread.rank) && hasThread(thread.index));
}

export function chosenLoads() {
  const hasRank = chooser(state.rank);
  return data.loads.filter((load) => hasRank(load.rank));
}

export function parseRange(text) {
  const [from, to] = text.split("-").map(Number);
  return hasTimeline && from >= 0 && from < to && Number.isFinite(to) ? [from, to] : null;
}

export const isInTimeline = (metric) => metric.name === "time" || metric.name === "cpu";

export function chosenMetric() {
  const usable = data.metrics.filter((metric) => !parseRange(state.range) || isInTimeline(metric));
  return usable.find((metric) => metric.name === state.metric) ?? usable[0];
}

export function amount(cost) {
  const metric = chosenMetric();
  if (metric.is_time) return duration(cost / 1e6);
  return metric.is_bytes ? bytes(cost) : count(cost);
}

function ownCosts(metric) {
  const own = new Float64Array(contextCount);
  const add = (costs) => addCosts(own, costs[data.metrics.indexOf(metric)]);
  const [threads, range] = [chosenThreads(), parseRange(state.range)];
  const ranks = new Set(threads.map((thread) => thread.rank));
  if (range) threads.forEach((thread) => addRangeCosts(own, thread, metric.name, range));
  else if (threads.length === data.threads.length) add(data.costs);
  else if (hasThreadCosts && state.thread.trim()) threads.forEach((thread) => add(thread.costs));
  else data.rank_costs.forEach(([rank, costs]) => ranks.has(rank) && add(costs));
  return own;
}

let knownCosts = {};

/** The chosen metric of the chosen threads in the chosen range. */
export function chosenCosts() {
  const metric = chosenMetric();
  const key = JSON.stringify([metric.name, state.rank, state.thread, state.range]);
  if (knownCosts.key !== key) {
    const own = ownCosts(metric);
    knownCosts = { key, own, whole: inclusive(own), total: own.reduce((sum, cost) => sum + cost, 0), roots: {} };
  }
  return knownCosts;
}

/** Null without a search. Otherwise the frames that match, their outermost contexts, and the cost of those. */
export function searchResult() {
  const [text, costs] = [state.search.trim().toLowerCase(), chosenCosts()];
  if (!text) return null;
  if (costs.search?.text !== text) {
    const matches = frames.name.map((name) => name.toLowerCase().includes(text));
    const found = outermost(costs, (context) => matches[contexts.frame[context]]);
    costs.search = { text, matches, found, cost: found.reduce((sum, context) => sum + costs.whole[context], 0) };
  }
  return costs.search;
}

/** Why there is nothing to show. */
export function emptyReason() {
  if (chosenThreads().length === 0) return "No thread matches the filter. Give numbers or ranges, as in 0,4-7.";
  return `There is no ${chosenMetric().name} here.`;
}
