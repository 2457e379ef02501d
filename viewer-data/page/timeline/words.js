// What the timeline calls the things on it.
import { bytes, duration } from "../format.js";
import { NONE, contexts, data, frames, kindOf, nameOf, nearest, placeOf } from "../profile.js";
import { isWaiting, regionAround } from "./content.js";

/** A smaller share of a stretch is left out of its tooltip. */
const LEAST_NAMED_SHARE = 0.005;

const holderOf = (context) => frames.holder[contexts.frame[context]];

/** To the microsecond, so that neighbouring events differ. */
export const moment = (time) => `${(time / 1e9).toFixed(6)} s`;
export const lengthAndStart = ({ start, end }) => `${duration((end - start) / 1e9)} from ${moment(start)}`;

/** `parallel solver.c:42`, `barrier wait solver.c:50` or `kernel scale`. */
export function eventName(context) {
  const name = nameOf(context).replace(/^<(?:omp |gpu )?([^>]*)>/, "$1");
  return kindOf(context).endsWith("_wait") ? `${name} ${placeOf(context)}`.trim() : name;
}

/** The function that a construct is in, or that a wait or a kernel was called from. */
export function functionAround(context) {
  const at = nearest(context, (it) => holderOf(it) !== "" || kindOf(it) === "function");
  return at === NONE ? "" : holderOf(at) || nameOf(at);
}

export const fullName = (context) => [eventName(context), functionAround(context)].filter(Boolean).join(" in ");

/** The first of the context's labels that `fits`. The line is the last to go, since it tells neighbours apart. */
export function labelThatFits(context, fits) {
  const [name, holder] = [eventName(context), holderOf(context)];
  const [line = ""] = /:\d+$/.exec(name) ?? [];
  const lead =
    !holder || !line ? name.replace(/ \S*:\d+$/, "") : kindOf(context) === "task" ? `task ${holder}` : holder;
  const labels = [holder ? `${holder}, ${name}` : name, lead + line];
  for (let length = lead.length - 2; length >= 4; length -= 2) labels.push(`${lead.slice(0, length)}…${line}`);
  return [...labels, line].find(fits) ?? "";
}

export function boxFacts(box) {
  return [
    box.bytes > 0 && bytes(box.bytes),
    box.isCut && (kindOf(box.context) === "task" ? "It was not finished here." : "The record ends before it does."),
  ];
}

export function describeBox(row, box) {
  return [fullName(box.context), `${row.name}: ${lengthAndStart(box)}`, ...boxFacts(box)];
}

function whereabouts(state) {
  if (state.context === NONE) return ["Short stretches, summed."];
  const [region, task] = [regionAround(state.context), nearest(state.context, (it) => kindOf(it) === "task")];
  return [
    isWaiting(state) && `at ${fullName(state.context)}`,
    task !== NONE && `in ${fullName(task)}`,
    region === NONE ? "outside any region" : `in ${fullName(region)}`,
  ];
}

/** For a stay or a stretch. */
export function describeState(thread, state) {
  const parts = data.parts
    .map(([, name], part) => [name, state.shares[part]])
    .filter(([, share]) => share >= LEAST_NAMED_SHARE)
    .map(([name, share]) => `${name}: ${duration((share * (state.end - state.start)) / 1e9)}`);
  return [
    `${thread.name}: ${lengthAndStart(state)}`,
    ...parts,
    ...whereabouts(state),
    parts.length > 1 && state.context !== NONE && "The shares are estimated from samples.",
  ];
}
