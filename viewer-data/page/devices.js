// The table of GPU kernels and transfers, and what the timeline needs of the devices' loads.
import { el } from "./dom.js";
import { bytes, count, duration, percent, placeName } from "./format.js";
import { contextLink } from "./links.js";
import { data } from "./profile.js";
import { sortedTable } from "./sorting.js";

/** A cell whose figure is unknown stays empty. */
const figureColumn = (field, title, write) => ({ field, title, content: (row) => row[field] > 0 && write(row[field]) });

const OPERATION_COLUMNS = [
  {
    field: "name",
    title: "GPU kernel or transfer (all threads)",
    isText: true,
    content: (row) => el("span", { title: row.name }, row.name),
  },
  {
    field: "place",
    title: "Place",
    isText: true,
    value: placeName,
    content: (row) => contextLink(row.context, row, placeName(row)),
  },
  figureColumn("count", "Count", count),
  figureColumn("device_s", "Device time", duration),
  figureColumn("host_s", "Host time", duration),
  figureColumn("bytes", "Bytes", bytes),
];

export function operationTable() {
  const rows = data.operations.map(({ row, context }) => ({ ...row, context }));
  const { titles, body } = sortedTable("sort-operations", OPERATION_COLUMNS, rows);
  return el("table", { class: "constructs" }, el("thead", {}, titles), body);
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
