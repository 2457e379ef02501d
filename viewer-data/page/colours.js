// One colour for each thing that a thread does, in all views.
import { el } from "./dom.js";

/** By the fields of the thread-time breakdown. */
export const PART_COLOURS = {
  work: "var(--sky)",
  serial_idle: "var(--grey)",
  imbalance: "var(--orange)",
  mutex_wait: "var(--vermilion)",
  task_wait: "var(--yellow)",
  overhead: "var(--purple)",
  mpi: "var(--green)",
  device_wait: "color-mix(in srgb, var(--green) 45%, var(--yellow))",
  off_cpu: "var(--slate)",
};

export const GPU_COLOUR = "var(--green)";

/** Each is a name, a colour, and the kinds of frame that have it. */
export const FRAME_COLOURS = [
  ["work", PART_COLOURS.work, ["function"]],
  ["loop", "color-mix(in srgb, var(--sky) 60%, var(--green))", ["loop"]],
  ["construct", "var(--blue)", ["parallel", "teams", "task", "target"]],
  ["barrier wait", PART_COLOURS.imbalance, ["barrier_wait"]],
  ["task wait", PART_COLOURS.task_wait, ["task_wait"]],
  ["mutex wait", PART_COLOURS.mutex_wait, ["mutex_wait"]],
  ["MPI", PART_COLOURS.mpi, ["mpi_call"]],
  ["GPU", GPU_COLOUR, ["device"]],
  ["device wait", PART_COLOURS.device_wait, ["device_wait"]],
  ["overhead", PART_COLOURS.overhead, ["overhead"]],
  ["idle", PART_COLOURS.serial_idle, ["idle"]],
  ["off CPU", PART_COLOURS.off_cpu, ["off_cpu", "not_sampled"]],
];

export function colourOfKind(kind) {
  return (
    FRAME_COLOURS.find(([, , kinds]) => kinds.includes(kind))?.[1] ?? "color-mix(in srgb, var(--sky) 30%, var(--panel))"
  );
}

export function swatch(colour) {
  return el("span", { class: "swatch", style: { background: colour } });
}

export function legend(entries) {
  return el(
    "div",
    { class: "legend" },
    entries.map(([name, colour]) => el("span", {}, swatch(colour), name)),
  );
}

/** A bar of `[colour, value]` pairs, which would be full at `whole`. */
export function stackedBar(parts, whole) {
  let edge = 0;
  const stops = parts
    .filter(([, value]) => value > 0)
    .map(([colour, value]) => `${colour} ${edge}% ${(edge += (100 * value) / whole)}%`);
  return el("div", { class: "bar", style: { background: `linear-gradient(90deg, ${[...stops, "transparent 0"]})` } });
}

export function meter(share, colour) {
  return el("div", { class: "meter" }, stackedBar([[colour, share]], 1));
}
