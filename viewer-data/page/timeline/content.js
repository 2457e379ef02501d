// What the timeline's rows hold: single events where the page has them, and summaries elsewhere. A row is a thread or
// a GPU's stream. Times are nanoseconds.
import { NONE, data, kindOf, nearest } from "../profile.js";
import { Track, overlapOf } from "../tracks.js";

export const PART_COUNT = data.parts.length;
export const timelineRows = [...data.threads, ...data.loads];

const ONE_PART = data.parts.map((_, part) => data.parts.map((_, other) => Number(other === part)));

/** A stretch or a stay has the `shares` of the parts of thread time. A sum has no context. */
function decodeStretch(start, end, [context, largest, ...times]) {
  times[largest] = Math.max(end - start - times.reduce((sum, time) => sum + time), 0);
  return { start, end, context: context || NONE, shares: times.map((time) => time / (end - start)) };
}

function makeTracks({ timeline, events }) {
  const mixes = [...ONE_PART, ...(events?.mixes ?? []).map((mix) => mix.map((share) => share / 1e6))];
  const stay = (start, end, [context, mix]) => ({ start, end, context, shares: mixes[mix] });
  const instance = (start, end, [context, depth, whole]) => ({ start, end, context, depth, isCut: !whole });
  const operation = (start, end, [context, bytes]) => ({ start, end, context, bytes, depth: 0 });
  return {
    stretches: new Track(timeline?.stretches, decodeStretch),
    stays: new Track(events?.stays, stay),
    boxes: events?.operations ? new Track(events.operations, operation) : new Track(events?.instances, instance),
  };
}

const tracksByRow = new Map();

/** The `boxes` are a thread's instances of constructs, or a stream's kernels and transfers. */
export function tracksOf(row) {
  if (!tracksByRow.has(row)) tracksByRow.set(row, makeTracks(row));
  return tracksByRow.get(row);
}

/** Whether the stay is a wait at a barrier, for tasks, for a lock or for a device. */
export const isWaiting = (stay) => kindOf(stay.context).endsWith("_wait");

export const isRegion = (context) => ["parallel", "teams"].includes(kindOf(context));
export const regionAround = (context) => nearest(context, isRegion);

export function roughEventCount(row, range) {
  return row.events ? tracksOf(row).stays.roughCountIn(range) + tracksOf(row).boxes.roughCountIn(range) : 0;
}

/** The range, cut into segments. Each has its `range`, and says whether the page `hasEvents` there. */
export function segmentsOf(row, [from, to], wantsEvents = true) {
  const detailed = (wantsEvents && row.events?.ranges.filter((range) => overlapOf(range, [from, to]) > 0)) || [];
  const edges = [from, ...detailed.flat().map((time) => Math.max(from, Math.min(to, time))), to];
  return edges
    .slice(1)
    .map((end, at) => ({ range: [edges[at], end], hasEvents: at % 2 === 1 }))
    .filter(({ range }) => range[0] < range[1]);
}

/** The thread's stays in a segment, or else its stretches. */
export function statesOf(thread, { range, hasEvents }) {
  return tracksOf(thread)[hasEvents ? "stays" : "stretches"].itemsIn(range);
}

/** The thread's time in each part. */
export function timesIn(thread, range, wantsEvents = true) {
  const times = Array(PART_COUNT).fill(0);
  for (const segment of segmentsOf(thread, range, wantsEvents)) {
    for (const { start, end, shares } of statesOf(thread, segment)) {
      const length = overlapOf([start, end], segment.range);
      for (let part = 0; part < PART_COUNT; part++) times[part] += length * shares[part];
    }
  }
  return times;
}
