// The window: the stretch of the run that is in sight. Times are nanoseconds.
import { parseRange } from "../filters.js";
import { data } from "../profile.js";
import { state } from "../state.js";

const SHORTEST_WINDOW = 1000;

const lives = [...data.threads.map((it) => it.range_shares?.process_life), ...data.serial_steps.map(([life]) => life)];
const runEnd = lives.reduce((end, life) => Math.max(end, life?.[1] ?? 0), SHORTEST_WINDOW);

export const rangeText = (times) => times.map(Math.round).join("-");
export const visibleWindow = () => parseRange(state.window) ?? [0, runEnd];

export function shareOfWindow(time) {
  const [from, to] = visibleWindow();
  return (time - from) / (to - from);
}

export function timeInWindow(share) {
  const [from, to] = visibleWindow();
  return from + share * (to - from);
}

/** The change to a window of about this length, with `time` at the share `at` of it as far as the run allows. */
export function windowWith(time, at, wantedLength) {
  const length = Math.max(SHORTEST_WINDOW, Math.min(runEnd, wantedLength));
  const from = Math.max(0, Math.min(runEnd - length, time - at * length));
  return { window: length < runEnd ? rangeText([from, from + length]) : "" };
}

/** The change that scales the window's length around the time at `pivot`, and moves it by `shift` lengths. */
export function reframing(scale, shift, pivot = 0.5) {
  const [from, to] = visibleWindow();
  return windowWith(timeInWindow(pivot), pivot - shift, (to - from) * scale);
}

export const fitting = ({ start, end }) => windowWith((start + end) / 2, 0.5, (end - start) * 1.25);

/** The least change, if any, after which the event is in sight and wide enough for a label. */
export function revealing({ start, end }) {
  const [from, to] = visibleWindow();
  const length = Math.max((end - start) * 1.25, Math.min(to - from, (end - start) * 12));
  return length === to - from && from <= start && end <= to ? {} : windowWith((start + end) / 2, 0.5, length);
}

/** Round times across the window, each with just the digits that tell it from its neighbours. */
export function ticks([from, to]) {
  const power = 10 ** Math.floor(Math.log10((to - from) / 10));
  const step = power * [1, 2, 5, 10].find((factor) => (to - from) / (factor * power) <= 10);
  const [size, unit] = [
    [1e9, "s"],
    [1e6, "ms"],
    [1e3, "µs"],
  ].find(([size]) => to >= size) ?? [1, "ns"];
  const decimals = Math.max(0, -Math.floor(Math.log10(step / size) + 1e-9));
  const times = Array.from({ length: 11 }, (_, at) => (Math.ceil(from / step) + at) * step).filter((time) => time < to);
  return times.map((time) => [time, `${(time / size).toFixed(decimals)} ${unit}`]);
}
