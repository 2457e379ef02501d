// The chosen event, and the steps from it to others. An event is a `row` and an `item` on it: a box, or a stay in a wait.
import { NONE, contexts, hasLine, nearest, pathOfContext } from "../profile.js";
import { selecting, switchingTo } from "../selection.js";
import { state } from "../state.js";
import { overlapOf } from "../tracks.js";
import { isWaiting, timelineRows, tracksOf } from "./content.js";

export const BOXES = { track: "boxes", has: () => true };
export const WAITS = { track: "stays", has: isWaiting };

export const sortOf = (item) => ("depth" in item ? BOXES : WAITS);

/** As the URL holds it: the row's position, the start, and a box's depth. */
export const eventText = (position, { start, depth = "wait" }) => `${position}.${start}.${depth}`;

/** Null if there is none. */
export function eventNamed(text) {
  const [, position, start, depth] = /^(\d+)\.(\d+)\.(\w+)$/.exec(text) ?? [];
  const [row, sort] = [timelineRows[position], depth === "wait" ? WAITS : BOXES];
  const begun = row ? tracksOf(row)[sort.track].itemsIn([Number(start), Number(start) + 1]) : [];
  const item = begun.find((it) => sort.has(it) && eventText(position, it) === text);
  return item ? { row, item } : null;
}

export const chosenEvent = () => eventNamed(state.event);

/** The changes that select a context, and open the source at its line or at its caller's. */
export function showingSourceOf(context) {
  const at = nearest(context, hasLine);
  const place = at === NONE ? {} : { file: String(contexts.file[at]), line: String(contexts.line[at]) };
  return { ...switchingTo("top-down"), ...selecting(pathOfContext(at === NONE ? context : at)), ...place, zoom: "" };
}

/** The changes that choose an event, or none. */
export function choosing(event) {
  if (!event) return state.event ? { event: "", ...selecting() } : {};
  return { event: eventText(timelineRows.indexOf(event.row), event.item), ...showingSourceOf(event.item.context) };
}

/** The row's first event of a sort from this time on, or back from it. `past` is an item to get beyond. */
export function eventFrom(row, sort, time, direction, past) {
  let isBeyond = !past || sortOf(past) !== sort;
  for (const item of tracksOf(row)[sort.track].from(time, direction)) {
    if (isBeyond && sort.has(item)) return { row, item };
    isBeyond ||= item === past;
  }
  return null;
}

/** What another row has in the place of an item: the same construct or wait if it can, and else what is nearest. */
export function counterpartOn(row, item) {
  const [sort, life] = [sortOf(item), [item.start, item.end]];
  const meanwhile = tracksOf(row)[sort.track].itemsIn(life).filter(sort.has);
  const same = meanwhile.filter((it) => it.context === item.context);
  const overlap = (it) => overlapOf([it.start, it.end], life);
  const [best] = (same.length > 0 ? same : meanwhile).sort((a, b) => overlap(b) - overlap(a));
  if (best) return { row, item: best };
  const near = [1, -1].map((direction) => eventFrom(row, sort, item.start, direction)).filter(Boolean);
  return near.sort((a, b) => Math.abs(a.item.start - item.start) - Math.abs(b.item.start - item.start))[0] ?? null;
}
