// Why there is nothing or too little to show, and the way on from there.
import { chosenCosts, chosenMetric, unfilteredCosts } from "./costs.js";
import { el, fill } from "./dom.js";
import { chosenRange, chosenThreads } from "./filters.js";
import { counted } from "./format.js";
import { stateLink } from "./links.js";
import { data, hasPrunedCosts } from "./profile.js";
import { chosenMode, metricThatShows } from "./selection.js";
import { followState, state } from "./state.js";

/** With fewer samples than this, the analyzer warns of a whole run too. */
const FEW_SAMPLES = 100;
const NEED_DEVICE_TIME = ["kernel-time", "copy-time", "gpu-idle-blame"];
const NO_FILTERS = { rank: "", thread: "", range: "" };

/** Nothing, or words that begin with a space. */
function scope() {
  const threads = chosenThreads().length < data.threads.length ? " on the chosen threads" : "";
  return threads + (chosenRange() ? " in this range" : "");
}

/** For a view in which nothing has a cost. */
export function whyNoCosts() {
  const metric = chosenMetric();
  const unfilter = stateLink(() => NO_FILTERS, "Show all threads and the whole run");
  if (chosenThreads().length === 0) return ["No thread matches the filter. ", unfilter];
  if (unfilteredCosts(metric).total > 0) return [`There is no ${metric.name}${scope()}. `, unfilter];
  const isHostOnly = data.operations.length > 0 && data.operations.every(({ row }) => row.device_s === null);
  if (!isHostOnly || !NEED_DEVICE_TIME.includes(metric.name)) return `There is no ${metric.name} in this run.`;
  return [
    `There is no ${metric.name}: only the host's time was measured, since device time needs CUPTI or rocprofiler. `,
    stateLink(() => ({ view: "regions" }), "Show the host's time in each kernel and transfer"),
  ];
}

/** For a selection that has none of the chosen costs. */
export function whyNoRow() {
  const metric = metricThatShows(chosenMode(), state.node);
  const where = scope() && " on all threads, in the whole run";
  return [
    `The selected row has no ${chosenMetric().name}${scope()}`,
    hasPrunedCosts ? ", or so little that it is part of a <pruned> row. " : ". ",
    metric && stateLink(() => ({ ...NO_FILTERS, metric }), `Show its ${metric}${where}`),
  ];
}

/** A note that is in sight while the chosen range has too few samples. */
export function fewSamplesNote() {
  const note = el("p", { class: "note few-samples", role: "status" });
  return followState(note, () => {
    const { sampleCount = Infinity, total } = chosenCosts();
    note.hidden = sampleCount >= FEW_SAMPLES || total === 0;
    if (note.hidden) return;
    fill(note, `This range has ${counted(sampleCount, "sample")}, too few to say which functions take its time.`);
  });
}
