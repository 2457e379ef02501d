// The chosen metric's costs, for the chosen threads in the chosen range, and what a search finds in them.
import { chosenRange, chosenThreads, isFiltered } from "./filters.js";
import { bytes, count, duration } from "./format.js";
import { addCosts, contextCount, contexts, data, frames, inclusive } from "./profile.js";
import { addRangeCosts, sampleCountIn, serialStepsIdle } from "./range.js";
import { outermost } from "./rows.js";
import { state } from "./state.js";

export function usableMetrics() {
  return data.metrics.filter(({ name }) => !chosenRange() || name === "time" || name === "cpu");
}

export function chosenMetric() {
  const usable = usableMetrics();
  return usable.find((metric) => metric.name === state.metric) ?? usable[0];
}

export function amount(cost) {
  const metric = chosenMetric();
  if (metric.is_time) return duration(cost / 1e6);
  return metric.is_bytes ? bytes(cost) : count(cost);
}

/** `addTo(own)` adds each context's own cost. */
function costsFrom(addTo) {
  const own = new Float64Array(contextCount);
  addTo(own);
  return { own, whole: inclusive(own), total: own.reduce((sum, cost) => sum + cost, 0), roots: {} };
}

const sumOfLists = (metric, lists) =>
  costsFrom((own) => lists.forEach((list) => addCosts(own, list[data.metrics.indexOf(metric)])));

const unfiltered = new Map();

export function unfilteredCosts(metric) {
  if (!unfiltered.has(metric)) unfiltered.set(metric, sumOfLists(metric, [data.costs]));
  return unfiltered.get(metric);
}

function filteredCosts(metric) {
  const [threads, range] = [chosenThreads(), chosenRange()];
  const isAll = threads.length === data.threads.length;
  if (range) {
    const costs = costsFrom((own) => {
      threads.forEach((thread) => addRangeCosts(own, thread, metric.name, range));
      if (isAll && metric.name === "time") own[data.idle_context ?? 0] += serialStepsIdle(range) / 1000;
    });
    return { ...costs, sampleCount: threads.reduce((sum, thread) => sum + sampleCountIn(thread, range), 0) };
  }
  if (isAll) return unfilteredCosts(metric);
  const ranks = new Set(threads.map((thread) => thread.rank));
  const lists = isFiltered("thread")
    ? threads.map((thread) => thread.costs)
    : data.rank_costs.filter(([rank]) => ranks.has(rank)).map(([, costs]) => costs);
  return sumOfLists(metric, lists);
}

let lastChosen = {};

/** It has `own` and `whole` by context, and their `total`. With a range, it also has its `sampleCount`. */
export function chosenCosts() {
  const key = JSON.stringify([state.metric, state.rank, state.thread, state.range]);
  if (lastChosen.key !== key) lastChosen = { key, costs: filteredCosts(chosenMetric()) };
  return lastChosen.costs;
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
