// The table of MPI's call sites, as `ompanalyze mpi` has it.
import { el } from "./dom.js";
import { baseName, duration } from "./format.js";

const TITLES = ["Time", "Others idle", "Least of a rank", "Mean", "Most"];

const onRank = (time, rank) => (rank === null ? "0" : `${duration(time)} (rank ${rank})`);

function callRow({ call, function: caller, file, line, time_s, idle_s, rank_spread: ranks }) {
  const figures = [
    duration(time_s),
    idle_s > 0 && duration(idle_s),
    ranks && onRank(ranks.least, ranks.least_rank),
    ranks && duration(ranks.mean),
    ranks && onRank(ranks.most, ranks.most_rank),
  ];
  return el(
    "tr",
    { "data-call": call },
    el("td", { class: "place" }, call),
    el("td", { class: "place", title: caller }, line > 0 ? `${baseName(file)}:${line}` : caller),
    figures.map((figure) => el("td", {}, figure)),
  );
}

function callGroup(title, rows) {
  const names = [title, "Place"].map((name) => el("th", { class: "place" }, name));
  const figures = TITLES.map((name) => el("th", {}, name));
  return rows.length > 0 && el("tbody", {}, el("tr", {}, names, figures), rows.map(callRow));
}

export function mpiCalls({ rows, notes }) {
  const [calls, setup] = [false, true].map((isSetup) => rows.filter((row) => row.is_setup === isSetup));
  return [
    el("div", { class: "calls" }, el("table", {}, callGroup("Call", calls), callGroup("Start and end", setup))),
    notes.map((note) => el("p", { class: "faint" }, note)),
  ];
}
