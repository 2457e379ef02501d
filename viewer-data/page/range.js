// The threads' timelines, and the costs in a range of time. Times are nanoseconds.
import { data } from "./profile.js";

export const WORKING = 0;
export const STATE_COUNT = data.states.length;
const SPAN_NUMBERS = 3 + STATE_COUNT;
const SAMPLE_NUMBERS = 4;
/** The context of time that has no other. */
const NOT_SAMPLED = 0;

const tracks = new Map();

export function trackOf(thread) {
  if (!tracks.has(thread)) tracks.set(thread, decodeTrack(thread.timeline ?? { spans: [], samples: [] }));
  return tracks.get(thread);
}

function decodeTrack(timeline) {
  const track = { spans: [], samples: [] };
  for (let at = 0, end = 0; at < timeline.spans.length; at += SPAN_NUMBERS) {
    const [gap, context, state, ...times] = timeline.spans.slice(at, at + SPAN_NUMBERS);
    const start = end + gap;
    end = times.reduce((sum, time) => sum + time, start);
    if (end > start) track.spans.push({ start, end, context, state, times, isMixed: times[state] < end - start });
  }
  for (let at = 0, time = 0; at < timeline.samples.length; at += SAMPLE_NUMBERS) {
    const [step, context, cpu, isWorking] = timeline.samples.slice(at, at + SAMPLE_NUMBERS);
    track.samples.push({ time: (time += step), context, cpu, isWorking });
  }
  return track;
}

export function spansIn(thread, [from, to]) {
  return trackOf(thread).spans.filter((span) => span.end > from && span.start < to);
}

/** Adds one thread's `time` or `cpu` in the range to `own`, in microseconds. */
export function addRangeCosts(own, thread, metric, range) {
  const [from, to] = range;
  const charge = (context, time) => (own[context] += time / 1000);
  const samples = trackOf(thread).samples.filter(({ time }) => time >= from && time < to);
  if (metric === "cpu") return samples.forEach(({ context, cpu }) => charge(context, cpu));

  // Timestamps give the time in each state. Samples then share out the work, and the spans' contexts the rest.
  const working = samples.filter((sample) => sample.isWorking);
  const times = Array(STATE_COUNT).fill(0);
  const takers = times.map(() => []);
  let next = 0;
  for (const span of spansIn(thread, range)) {
    const overlap = Math.min(span.end, to) - Math.max(span.start, from);
    span.times.forEach((time, state) => (times[state] += (time * overlap) / (span.end - span.start)));
    let sampled = 0;
    while (working[next]?.time < span.end) sampled += working[next++].cpu;
    takers[span.state].push({ context: span.context, weight: Math.max(overlap - sampled, 0) });
  }
  const cpu = working.reduce((sum, sample) => sum + sample.cpu, 0);
  const explained = Math.min(cpu, times[WORKING]);
  if (cpu > 0) working.forEach((sample) => charge(sample.context, (sample.cpu * explained) / cpu));
  times[WORKING] -= explained;
  times.forEach((time, state) => {
    const weights = takers[state].reduce((sum, taker) => sum + taker.weight, 0);
    if (weights === 0) charge(NOT_SAMPLED, time);
    else takers[state].forEach(({ context, weight }) => charge(context, (time * weight) / weights));
  });
}
