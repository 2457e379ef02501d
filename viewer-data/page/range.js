// The threads' timelines, and the costs in a range of time. Times are nanoseconds.
import { ratio } from "./format.js";
import { data } from "./profile.js";

export const WORKING = 0;
export const STATE_COUNT = data.states.length;
const IDLE = data.states.findIndex(([, part]) => part === "serial_idle");
const SPAN_NUMBERS = 4 + STATE_COUNT;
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
    const [start, restShare] = [end + gap, times.pop() / 1e6];
    end = times.reduce((sum, time) => sum + time, start);
    const isMixed = times[state] < end - start;
    if (end > start) track.spans.push({ start, end, context, state, times, restShare, isMixed });
  }
  for (let at = 0, time = 0; at < timeline.samples.length; at += SAMPLE_NUMBERS) {
    const [step, context, cpu, wall] = timeline.samples.slice(at, at + SAMPLE_NUMBERS);
    time += step;
    // A sample stands for the stretch before it.
    track.samples.push({ start: time - Math.max(Math.min(wall || cpu, step), 1), time, context, cpu, wall });
  }
  return track;
}

export function spansIn(thread, [from, to]) {
  return trackOf(thread).spans.filter((span) => span.end > from && span.start < to);
}

function samplesIn(thread, [from, to]) {
  const inside = trackOf(thread).samples.filter(({ start, time }) => time > from && start < to);
  return inside.map(({ start, time, context, cpu, wall }) => {
    const share = (Math.min(time, to) - Math.max(start, from)) / (time - start);
    return { time: Math.min(time, to - 1), context, cpu: cpu * share, wall: wall * share };
  });
}

export const sampleCountIn = (thread, range) => samplesIn(thread, range).length;

const overlapOf = ([start, end], [from, to]) => Math.max(Math.min(end, to) - Math.max(start, from), 0);

/** The thread's time in each state, and for each state the contexts that take what the samples leave of it. */
function statesIn(thread, range, samples) {
  const times = Array(STATE_COUNT).fill(0);
  const takers = times.map(() => []);
  let next = 0;
  for (const span of spansIn(thread, range)) {
    const overlap = overlapOf([span.start, span.end], range);
    span.times.forEach((time, state) => (times[state] += (time * overlap) / (span.end - span.start)));
    let sampled = 0;
    while (samples[next]?.time < span.end) sampled += samples[next++].wall;
    takers[span.state].push({ context: span.context, weight: Math.max(overlap - sampled, 0) * span.restShare });
  }
  return { times, takers };
}

/**
 * Adds one thread's `time` or `cpu` in the range to `own`, in microseconds. All shares come from the analyzer, so this
 * only cuts them to the range.
 */
export function addRangeCosts(own, thread, metric, range) {
  const charge = (context, time) => (own[context] += time / 1000);
  const [samples, shares] = [samplesIn(thread, range), thread.range_shares];
  if (!shares) return;
  const { times, takers } = statesIn(thread, range, samples);
  const lived = times.reduce((sum, time) => sum + time);
  if (metric === "cpu") {
    samples.forEach(({ context, cpu }) => charge(context, cpu * shares.sampled_cpu));
    charge(NOT_SAMPLED, lived * shares.unsampled_cpu);
    return;
  }

  const absent = Math.max(overlapOf(shares.process_life, range) - lived, 0);
  times[IDLE] = (times[IDLE] + absent * shares.idle_while_absent) * shares.counted_idle;
  // A summed span may hold idle time and yet be named after something else.
  takers[IDLE] = [{ context: data.idle_context ?? NOT_SAMPLED, weight: 1 }];
  const wall = samples.reduce((sum, sample) => sum + sample.wall, 0);
  const explained = Math.min(wall, times[WORKING]);
  if (wall > 0) samples.forEach((sample) => charge(sample.context, (sample.wall * explained) / wall));
  times[WORKING] = (times[WORKING] - explained) * shares.counted_rest;
  times.forEach((time, state) => {
    const weights = takers[state].reduce((sum, taker) => sum + taker.weight, 0);
    if (weights === 0) charge(NOT_SAMPLED, time);
    else takers[state].forEach(({ context, weight }) => charge(context, (time * weight) / weights));
  });
}

/** Adds the idle time that a script's serial steps cause in the range. It belongs to no thread. */
export function addSerialSteps(own, range) {
  for (const [life, idle] of data.serial_steps) {
    own[data.idle_context] += (idle * ratio(overlapOf(life, range), life[1] - life[0])) / 1000;
  }
}
