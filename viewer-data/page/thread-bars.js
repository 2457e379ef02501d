// How each of the chosen threads spent its time in one region.
import { PART_COLOURS, legend, stackedBar } from "./colours.js";
import { addTooltip, el } from "./dom.js";
import { chosenThreads } from "./filters.js";
import { count, counted, duration } from "./format.js";
import { data } from "./profile.js";

const MOST_LABELLED_BARS = 64;
const MOST_BARS = 160;

/** Useful time comes first in a bar, so that its ragged edge shows the imbalance. */
export function threadBars(region) {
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
