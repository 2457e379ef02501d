// The costs in a range of time, from the threads' spans and timed samples. Times are nanoseconds.
import { ratio } from "./format.js";
import { data } from "./profile.js";
import { overlapOf } from "./tracks.js";

const WORKING = 0;
const STATE_COUNT = data.states.length;
const IDLE = data.states.findIndex(([, part]) => part === "serial_idle");
const SPAN_NUMBERS = 4 + STATE_COUNT;
const SAMPLE_NUMBERS = 4;
/** The context of time that has no other. */
const NOT_SAMPLED = 0;

const tracks = new Map();

function trackOf(thread) {
  if (!tracks.has(thread)) tracks.set(thread, decodeTrack(thread.timeline ?? { spans: [], samples: [] }));
  return tracks.get(thread);
}

function decodeTrack(timeline) {
  const track = { spans: [], samples: [] };
  for (let at = 0, end = 0; at < timeline.spans.length; at += SPAN_NUMBERS) {
    const [gap, context, state, ...times] = timeline.spans.slice(at, at + SPAN_NUMBERS);
    const [start, restShare] = [end + gap, times.pop() / 1e6];
    end = times.reduce((sum, time) => sum + time, start);
    if (end > start) track.spans.push({ start, end, context, state, times, restShare });
  }
  for (let at = 0, time = 0; at < timeline.samples.length; at += SAMPLE_NUMBERS) {
    const [step, context, cpu, wall] = timeline.samples.slice(at, at + SAMPLE_NUMBERS);
    time += step;
    // A sample stands for the stretch before it.
    track.samples.push({ start: time - Math.max(Math.min(wall || cpu, step), 1), time, context, cpu, wall });
  }
  return track;
}

function spansIn(thread, [from, to]) {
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

/** The idle time that the tree counts for a thread that `lived` so long in the range, and was `idle` for part of that. */
export function countedIdle({ range_shares: shares }, range, idle, lived) {
  const absent = Math.max(overlapOf(shares.process_life, range) - lived, 0);
  return (idle + absent * shares.idle_while_absent) * shares.counted_idle;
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

  times[IDLE] = countedIdle(thread, range, times[IDLE], lived);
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

/** The idle time that a script's serial steps cause in the range. It belongs to no thread. */
export function serialStepsIdle(range) {
  return data.serial_steps.reduce(
    (sum, [life, idle]) => sum + idle * ratio(overlapOf(life, range), life[1] - life[0]),
    0,
  );
}
