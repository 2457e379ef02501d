// The table of MPI's call sites, as `ompanalyze mpi` has it.
import { el, prose } from "./dom.js";
import { duration, placeName } from "./format.js";
import { sortedTable } from "./sorting.js";

const onRank = (time, rank) => (rank === null ? "0" : `${duration(time)} (rank ${rank})`);

const spreadColumn = (field, title, write) => ({
  field,
  title,
  value: (row) => row.rank_spread?.[field],
  content: (row) => row.rank_spread && write(row.rank_spread[field], row.rank_spread[`${field}_rank`]),
});

const CALL_COLUMNS = [
  {
    field: "place",
    title: "Place",
    isText: true,
    value: placeName,
    content: (row) => el("span", { title: row.function }, placeName(row)),
  },
  { field: "time_s", title: "Time", content: (row) => duration(row.time_s) },
  { field: "idle_s", title: "Others idle", content: (row) => row.idle_s > 0 && duration(row.idle_s) },
  spreadColumn("least", "Least of a rank", onRank),
  spreadColumn("mean", "Mean", duration),
  spreadColumn("most", "Most", onRank),
];

function callGroup(title, rows) {
  if (rows.length === 0) return null;
  const call = { field: "call", title, isText: true, class: "place", content: (row) => row.call };
  const { titles, body, lineOf } = sortedTable("sort-calls", [call, ...CALL_COLUMNS], rows);
  lineOf.forEach((line, row) => (line.dataset.call = row.call));
  return [el("tbody", {}, titles), body];
}

export function mpiCalls({ rows, notes }) {
  const [calls, setup] = [false, true].map((isSetup) => rows.filter((row) => row.is_setup === isSetup));
  return [
    el("div", { class: "calls" }, el("table", {}, callGroup("Call", calls), callGroup("Start and end", setup))),
    notes.map((note) => el("p", { class: "faint" }, prose(note))),
  ];
}
