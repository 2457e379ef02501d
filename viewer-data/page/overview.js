// The first screen: where the threads' time went, and what to fix.
import { PART_COLOURS, meter, stackedBar, swatch } from "./colours.js";
import { el, prose } from "./dom.js";
import { baseName, count, counted, duration, percent, ratio } from "./format.js";
import { contextLink } from "./links.js";
import { mpiCalls } from "./mpi.js";
import { data } from "./profile.js";

const EFFICIENCIES = [
  ["parallel", "Parallel efficiency", "The useful share of the threads' time: the product of the three below."],
  ["serialization", "Serialization", "Lowered by workers that are idle during serial code."],
  ["load_balance", "Load balance", "Lowered by waiting for the slowest teammate."],
  ["scheduling", "Scheduling", "Lowered by what all of a team lose: overhead, locks and task waits."],
];

const MPI_EFFICIENCIES = [
  ["overall", "Overall efficiency", "Your own work's share of all threads' time: the product of the three below."],
  ["mpi_load_balance", "MPI load balance", "Lowered by waiting for the rank that computes longest."],
  ["mpi_communication", "Communication", "Lowered by the time that even that rank spends in MPI."],
  ["openmp_outside_mpi", "OpenMP outside MPI", "The useful share of the threads' time while their rank computes."],
];

const RANK_QUANTITIES = {
  work_s: ["Work", duration],
  mpi_s: ["MPI time", duration],
  parallel_efficiency: ["Parallel efficiency", percent],
};

export function overviewView() {
  const element = el(
    "div",
    { class: "overview scrolls", tabindex: 0 },
    el("div", {}, warningsSection(), timeSection(), findingsSection(), mpiSection()),
    el("div", {}, efficiencySection(), runSection(), stepsSection(), sourcesSection(), prunedSection()),
  );
  return { element, update() {}, controls: [] };
}

function section(id, title, ...content) {
  return el("section", { id }, el("h2", {}, title), content);
}

const sentence = (text) => prose(text.replace(/\.?$/, "."));
const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

function warningsSection() {
  const item = ([code, message, cure]) =>
    el("li", {}, el("b", {}, `${code}: `), sentence(message), cure && [" ", sentence(capital(cure))]);
  return data.warnings.length > 0 && el("ul", { id: "warnings", "aria-label": "Warnings" }, data.warnings.map(item));
}

function timeSection() {
  const { thread_time_s: openmp, other_thread_time_s: other, openmp_threads: threads } = data.summary;
  const total = openmp.total + other;
  const parts = data.parts.map(([field, name]) => [field, name, openmp[field], PART_COLOURS[field]]);
  parts.push(["other_threads", "not OpenMP", other, PART_COLOURS.work]);
  const shown = parts.filter(([, , time]) => time > 0);
  const item = ([field, name, time, colour]) =>
    el(
      "div",
      { "data-part": field },
      el("span", {}, swatch(colour), name),
      el("b", {}, data.estimated_parts.includes(field) && "~", duration(time)),
      el("span", { class: "faint" }, percent(time / total)),
    );
  const others = other > 0 ? ` and ${counted(data.summary.threads - threads, "other")}` : "";
  return section(
    "thread-time",
    `Thread time: ${duration(total)} on ${counted(threads, "OpenMP thread")}${others}`,
    stackedBar(
      shown.map(([, , time, colour]) => [colour, time]),
      total,
    ),
    el("div", { class: "parts" }, shown.map(item)),
    data.estimated && el("p", { id: "estimated", class: "faint" }, prose(data.estimated)),
    data.set_aside && el("p", { id: "set-aside", class: "faint" }, prose(data.set_aside)),
  );
}

function stepsSection() {
  const item = ({ command, start_s, elapsed_s, threads, processes }) => [
    el("dt", {}, `at ${duration(start_s)}`),
    el(
      "dd",
      {},
      `${command.join(" ")}: ${duration(elapsed_s)} on ${counted(threads, "thread")}`,
      processes > 1 && `, in ${count(processes)} processes`,
    ),
  ];
  const { steps } = data.summary;
  return steps.length > 0 && section("steps", "Steps of the job", el("dl", {}, steps.map(item)));
}

function mpiSection() {
  return data.summary.mpi && section("mpi", "MPI calls", mpiCalls(data.summary.mpi));
}

function efficiencySection() {
  const { efficiency } = data.summary;
  const known = [...MPI_EFFICIENCIES, ...(data.constructs.length > 0 ? EFFICIENCIES : [])];
  const shown = known.filter(([field]) => efficiency[field] !== null);
  if (shown.length === 0) return null;
  const item = ([field, name, meaning]) =>
    el(
      "div",
      { class: "efficiency", "data-efficiency": field },
      el("span", {}, name),
      el("b", {}, percent(efficiency[field], 0)),
      meter(efficiency[field], PART_COLOURS.work),
      el("small", { class: "faint" }, meaning),
    );
  const title = efficiency.estimated ? "Efficiency (estimated)" : "Efficiency";
  return section(
    "efficiencies",
    title,
    shown.map(item),
    data.off_cpu_caveat && el("p", { id: "off-cpu-caveat" }, prose(data.off_cpu_caveat)),
  );
}

function findingsSection() {
  const { findings, efficiency } = data.summary;
  const unexplained = data.unexplained.map((text) => el("p", { class: "unexplained" }, prose(text)));
  if (findings.length > 0) {
    return section(
      "findings",
      "Findings, by the wall time that a fix could save",
      el("ol", {}, findings.map(findingItem)),
      unexplained,
    );
  }
  if (data.summary.predicted) {
    const why = "This run was made for a prediction, which ompanalyze scaling shows.";
    return section("findings", "No findings", el("p", { class: "faint" }, why));
  }
  const why =
    efficiency.parallel === null
      ? "They need the OpenMP events of all threads."
      : data.constructs.length === 0 && efficiency.overall === null
        ? "No parallel region was measured."
        : "No loss that was looked for is large enough to be worth fixing.";
  const checked = data.checked.map((text) => el("p", { class: "checked faint" }, prose(text)));
  return section("findings", "No findings", el("p", { class: "faint" }, why), unexplained, checked);
}

function findingItem(finding, position) {
  const { title, context } = data.findings[position];
  const { site } = finding;
  const place = [site.line > 0 && `${baseName(site.file)}:${site.line}`, site.function].filter(Boolean).join(" in ");
  const link = contextLink(context, finding, place);
  const share = percent(ratio(finding.gain_s, data.summary.elapsed_s), 0);
  return el(
    "li",
    { "data-kind": finding.kind },
    el(
      "div",
      { class: "gain" },
      el("b", {}, duration(finding.gain_s)),
      el("small", { class: "faint" }, `${finding.is_ceiling ? "at most " : ""}${share} of the run`),
    ),
    el(
      "div",
      {},
      el("h3", {}, title, place && [" at ", link]),
      el("p", {}, sentence(finding.evidence)),
      el("p", {}, el("b", {}, "Fix: "), sentence(finding.remedy)),
      el("small", { class: "faint" }, finding.short_context.join(" › ")),
    ),
  );
}

function runSection() {
  const { summary, run } = data;
  const spread = ({ quantity, least, least_rank, mean, most, most_rank }) => {
    const [name, show] = RANK_QUANTITIES[quantity];
    return [
      `${name} by rank`,
      most > 0 && `${show(least)} (rank ${least_rank}) to ${show(most)} (rank ${most_rank}), mean ${show(mean)}`,
    ];
  };
  const facts = [
    ["Command", summary.command.join(" ")],
    ["Started", new Date(run.start_unix_s * 1000).toUTCString()],
    ["Elapsed", duration(summary.elapsed_s) + (summary.complete ? "" : " (incomplete)")],
    ["Exit status", summary.exit_status?.toString()],
    ["Processes", count(summary.processes)],
    ["Idle helpers left out", summary.helper_processes > 0 && count(summary.helper_processes)],
    ["Threads", count(summary.threads)],
    ["Samples", `${count(summary.samples)} (${run.events.join(", ")})`],
    ["Runtime", run.runtimes.join(", ")],
    [
      "Hosts",
      run.hosts.slice(0, 4).join(", ") + (run.hosts.length > 4 ? ` and ${count(run.hosts.length - 4)} more` : ""),
    ],
    ["CPU", run.cpu_model],
    ["Settings", run.settings.map((pair) => pair.join("=")).join("\n")],
    ...summary.rank_spread.map(spread),
  ];
  const items = facts.filter(([, value]) => value).map(([name, value]) => [el("dt", {}, name), el("dd", {}, value)]);
  return section("run", "The run", el("dl", {}, items));
}

function sourcesSection() {
  const files = data.files.filter((file) => file.status === "included");
  const item = (file) => el("p", {}, file.path, " ", el("span", { class: "faint" }, lineCount(file)));
  const lineCount = (file) => counted(Object.keys(file.lines).length, "line");
  return files.length > 0 && section("sources", "Source text in this page", files.map(item));
}

function prunedSection() {
  return (
    data.pruned.length > 0 &&
    section(
      "pruned",
      "Left out of this page",
      data.pruned.map((text) => el("p", {}, prose(text))),
    )
  );
}
