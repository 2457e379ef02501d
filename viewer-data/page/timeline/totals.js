// The timeline's legend, with the time in sight in each part of the breakdown.
import { GPU_COLOUR, PART_COLOURS, swatch } from "../colours.js";
import { el } from "../dom.js";
import { duration } from "../format.js";
import { data } from "../profile.js";
import { countedIdle, serialStepsIdle } from "../range.js";
import { PART_COUNT, segmentsOf, timesIn } from "./content.js";
import { TRANSFER_COLOUR } from "./drawing.js";

const IDLE_PART = data.parts.findIndex(([field]) => field === "serial_idle");
/** What a thread outside OpenMP mostly does. */
const OTHERS_PARTS = ["work", "off_cpu"];

/** As in the breakdown, these are of the OpenMP threads, and idle time is counted as the tree counts it. */
function totalsIn(threads, window, wantsEvents) {
  const totals = Array(PART_COUNT).fill(0);
  for (const thread of threads.filter((it) => it.is_openmp && it.timeline)) {
    // Events and summaries each have the right totals, but the seams between them would not.
    const times = timesIn(thread, window, wantsEvents && segmentsOf(thread, window).length === 1);
    const lived = times.reduce((sum, time) => sum + time);
    times[IDLE_PART] = countedIdle(thread, window, times[IDLE_PART], lived);
    times.forEach((time, part) => (totals[part] += time));
  }
  if (threads.length === data.threads.length) totals[IDLE_PART] += serialStepsIdle(window);
  return totals;
}

export function legendWithTotals(threads, window, wantsEvents) {
  const totals = totalsIn(threads, window, wantsEvents);
  const hasOthers = threads.some((thread) => !thread.is_openmp);
  const part = ([field, name], at) =>
    (data.summary.thread_time_s[field] > 0 || (hasOthers && OTHERS_PARTS.includes(field))) &&
    el(
      "span",
      { "data-part": field },
      swatch(PART_COLOURS[field]),
      `${name} `,
      el("b", {}, duration(totals[at] / 1e9)),
    );
  const others = [
    ["construct", "var(--blue)"],
    data.loads.length > 0 && ["GPU busy", GPU_COLOUR],
    data.loads.some((stream) => stream.events) && ["transfer", TRANSFER_COLOUR],
    ["summed", "repeating-linear-gradient(135deg, var(--blue) 0 1px, transparent 0 4px)"],
  ];
  return [
    el("span", { class: "faint" }, hasOthers ? "OpenMP threads in this stretch:" : "In this stretch:"),
    data.parts.map(part),
    others.filter(Boolean).map(([name, colour]) => el("span", {}, swatch(colour), name)),
  ];
}
