// The table of GPU kernels and transfers, and what the timeline needs of the devices' loads.
import { el } from "./dom.js";
import { baseName, bytes, count, duration, percent } from "./format.js";
import { data, pathOfContext } from "./profile.js";
import { linkToNode } from "./state.js";

/** Each is a field, its title, and how it is written. A cell whose figure is unknown stays empty. */
const OPERATION_COLUMNS = [
  ["count", "Count", count],
  ["device_s", "Device time", duration],
  ["host_s", "Host time", duration],
  ["bytes", "Bytes", bytes],
];

function operationRow({ row, context }) {
  const place = row.line > 0 ? `${baseName(row.file)}:${row.line}` : row.function;
  const link = context === null ? place : el("a", { href: linkToNode(pathOfContext(context), row.line) }, place);
  return el(
    "tr",
    {},
    el("td", { title: row.name }, row.name),
    el("td", { class: "place" }, link),
    OPERATION_COLUMNS.map(([field, , write]) => el("td", {}, row[field] > 0 && write(row[field]))),
  );
}

export function operationTable() {
  const titles = el(
    "tr",
    {},
    el("th", {}, "GPU kernel or transfer (all threads)"),
    el("th", { class: "place" }, "Place"),
    OPERATION_COLUMNS.map(([, title]) => el("th", {}, title)),
  );
  return el(
    "table",
    { class: "constructs" },
    el("thead", {}, titles),
    el("tbody", {}, data.operations.map(operationRow)),
  );
}

export const isLoad = (row) => "thousandths" in row;

/** The slices that overlap the range. Times are nanoseconds. */
export function slicesIn({ start, slice, thousandths }, [from, to]) {
  return thousandths
    .map((busy, at) => ({ start: start + at * slice, end: start + (at + 1) * slice, share: busy / 1000 }))
    .filter((it) => it.end > from && it.start < to);
}

export function describeSlice(load, { start, end, share }) {
  return [`${load.name}: ${duration((end - start) / 1e9)} from ${duration(start / 1e9)}`, `busy: ${percent(share)}`];
}
