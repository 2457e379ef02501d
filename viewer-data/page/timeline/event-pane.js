// The chosen event's facts, and for a region how each thread spent that one instance.
import { PART_COLOURS, stackedBar } from "../colours.js";
import { isLoad } from "../devices.js";
import { el, fill } from "../dom.js";
import { duration } from "../format.js";
import { stateLink } from "../links.js";
import { NONE, data, parentOf } from "../profile.js";
import { metricThatShows } from "../selection.js";
import { changeDetector, state } from "../state.js";
import { overlapOf } from "../tracks.js";
import { BOXES, counterpartOn, showingSourceOf, sortOf } from "./chosen-event.js";
import { isRegion, regionAround, segmentsOf, timesIn } from "./content.js";
import { boxFacts, eventName, functionAround, lengthAndStart } from "./words.js";

/** Each thread of the process that was in the same region meanwhile, with its own part in that. */
function teamOf({ row, item }) {
  if (!isRegion(item.context)) return [{ row, item }];
  const isMember = (other) =>
    other?.item.context === item.context && overlapOf([other.item.start, other.item.end], [item.start, item.end]) > 0;
  return data.threads
    .filter((thread) => thread.process === row.process)
    .map((thread) => (thread === row ? { row, item } : counterpartOn(thread, item)))
    .filter((member) => member?.row === row || isMember(member));
}

function teamTable(team) {
  const longest = team.reduce((most, { item }) => Math.max(most, item.end - item.start), 0);
  const line = ({ row, item }) => {
    const times = timesIn(row, [item.start, item.end]);
    const parts = data.parts.map(([field, name, isUseful], at) => ({ field, name, isUseful, time: times[at] }));
    const [useful, lost] = [true, false].map((wanted) => parts.filter((it) => it.isUseful === wanted && it.time >= 1));
    const cell = (name, some) =>
      el(
        "td",
        { class: name, title: some.map((it) => `${it.name}: ${duration(it.time / 1e9)}`).join("\n") },
        duration(some.reduce((sum, it) => sum + it.time, 0) / 1e9),
      );
    const bar = stackedBar(
      [...useful, ...lost].map((it) => [PART_COLOURS[it.field], it.time]),
      longest,
    );
    return el("tr", {}, el("td", {}, row.name), el("td", {}, bar), cell("useful", useful), cell("lost", lost));
  };
  const titles = ["Thread", "", "Own code", "Waits and overhead"].map((title) => el("th", {}, title));
  return el("table", { class: "team" }, el("thead", {}, el("tr", {}, titles)), el("tbody", {}, team.map(line)));
}

function teamDetails(event) {
  const [team, { context }] = [teamOf(event), event.item];
  const isPartlySummed = ({ row, item }) => segmentsOf(row, [item.start, item.end]).some((it) => !it.hasEvents);
  const notes = [
    isRegion(context) &&
      regionAround(parentOf[context]) !== NONE &&
      "Teams that ran this nested region side by side are listed together.",
    team.some(isPartlySummed) && "It reaches into a summed stretch, so these times are not exact.",
    "The costs beside the source are not of this instance alone.",
  ];
  return [teamTable(team), notes.map((note) => note && el("p", { class: "faint" }, note))];
}

function linkToTree(context) {
  const changes = () => {
    const source = showingSourceOf(context);
    return { view: "tree", ...source, metric: metricThatShows("top-down", source.node) ?? state.metric, search: "" };
  };
  return stateLink(changes, eventName(context));
}

/** `buttons` go into its header. */
export function eventPane(buttons) {
  const [title, facts, body] = [el("h2"), el("div", { class: "faint" }), el("div", { class: "scrolls" })];
  const header = el(
    "header",
    {},
    el("div", { role: "status" }, title, facts),
    el("span", { class: "choice" }, buttons),
  );
  const element = el("section", { id: "event", class: "column", "aria-label": "The chosen event" }, header, body);
  const hasChanged = changeDetector();

  function show(event) {
    element.hidden = !event;
    if (!hasChanged(event?.item) || !event) return;
    const { row, item } = event;
    const holder = functionAround(item.context);
    fill(title, linkToTree(item.context), holder && ` in ${holder}`);
    fill(facts, [`${lengthAndStart(item)} on ${row.name}`, ...boxFacts(item)].filter(Boolean).join(" · "));
    fill(body, sortOf(item) === BOXES && !isLoad(row) && teamDetails(event));
  }
  return { element, show };
}
