// The timeline, above the flame graph that its selected range filters, or above the chosen event.
import { el, fill, prose } from "../dom.js";
import { chosenLoads, chosenRange, chosenThreads, isFiltered } from "../filters.js";
import { flameView } from "../flame-view.js";
import { counted } from "../format.js";
import { addKeys } from "../keys.js";
import { stateLink } from "../links.js";
import { data } from "../profile.js";
import { adjust, changeDetector, go, state } from "../state.js";
import { BOXES, WAITS, chosenEvent, choosing, counterpartOn, eventFrom } from "./chosen-event.js";
import { roughEventCount } from "./content.js";
import { eventPane } from "./event-pane.js";
import { timelineLanes } from "./lanes.js";
import { legendWithTotals } from "./totals.js";
import { fitting, rangeText, reframing, revealing, visibleWindow } from "./window.js";

/** With more in the window, drawing them would lag, and few would be as wide as a pixel. */
const MOST_EVENTS_IN_SIGHT = 100_000;

function detailNote() {
  const { notes, stretch } = data.detail;
  const link = stretch && stateLink(() => ({ window: rangeText(stretch) }), "Show the detailed stretch");
  return notes.length > 0 && el("p", { id: "detail", class: "faint" }, prose(notes.join(" ")), " ", link);
}

/** The event after or before the chosen one on its row. If that is out of sight, the search starts at the window's edge. */
function steppedEvent(rows, sort, direction) {
  const [chosen, [from, to]] = [chosenEvent(), visibleWindow()];
  if (chosen && chosen.item.start <= to && chosen.item.end >= from) {
    return eventFrom(chosen.row, sort, chosen.item.start, direction, chosen.item);
  }
  const edge = direction > 0 ? from : to;
  for (const row of chosen ? [chosen.row] : rows) {
    const event = eventFrom(row, sort, edge, direction) ?? eventFrom(row, sort, edge, -direction);
    if (event) return event;
  }
  return null;
}

export function timelineView() {
  const [lanes, flame] = [timelineLanes(), flameView()];
  let rows;

  const visit = (event) => event && adjust({ ...choosing(event), ...revealing(event.item) });
  const step = (sort, direction) =>
    visit(steppedEvent([...rows.slice(lanes.firstInSight()), ...rows], sort, direction));

  function changeRow(direction) {
    const chosen = chosenEvent();
    if (!chosen) return lanes.scrollRows(direction);
    for (let at = rows.indexOf(chosen.row) + direction; rows[at]; at += direction) {
      const event = counterpartOn(rows[at], chosen.item);
      if (event) return visit(event);
    }
  }

  const actions = {
    "+": () => adjust(reframing(0.5, 0)),
    "-": () => adjust(reframing(2, 0)),
    z: () => chosenRange() && go({ window: state.range }),
    f: () => chosenEvent() && go(fitting(chosenEvent().item)),
    0: () => go({ window: "" }),
    n: () => step(BOXES, 1),
    p: () => step(BOXES, -1),
    w: () => step(WAITS, 1),
    W: () => step(WAITS, -1),
    ArrowLeft: () => adjust(reframing(1, -0.2)),
    ArrowRight: () => adjust(reframing(1, 0.2)),
    ArrowUp: () => changeRow(-1),
    ArrowDown: () => changeRow(1),
    Enter: () => go({ range: rangeText(visibleWindow()), ...choosing(null) }),
    Escape: () => (chosenEvent() ? adjust(choosing(null)) : go({ range: "" })),
  };
  addKeys(lanes.element, { ...actions, "=": actions["+"] });
  const button = ([key, label]) => el("button", { onclick: actions[key], title: `Key: ${key}` }, label);
  const buttons = Object.entries({ "+": "Zoom in", "-": "Zoom out", z: "Zoom to range" }).map(button);
  const pane = eventPane(Object.entries({ p: "Previous", n: "Next", f: "Zoom to it", Escape: "Close" }).map(button));
  flame.element.prepend(pane.element);
  const [totals, hint] = [el("div", { id: "totals", class: "legend" }), el("span", { id: "hint", class: "faint" })];
  const unfold = el("button", { id: "sleepers", onclick: () => go({ sleepers: state.sleepers ? "" : "shown" }) });
  const choice = el("span", { class: "choice" }, unfold, buttons, button(["0", "Whole run"]));
  const footer = el("footer", {}, totals, hint, choice, detailNote());
  const isOtherEvent = changeDetector();

  function update() {
    const [threads, chosen, window] = [chosenThreads(), chosenEvent(), visibleWindow()];
    // A thread that was asked for by its number is never folded away.
    const isSleeper = (thread) => thread.only_sleeps && !isFiltered("thread");
    const sleepers = threads.filter(isSleeper).length;
    unfold.hidden = sleepers === 0;
    fill(unfold, `${state.sleepers ? "Hide" : "Show"} ${counted(sleepers, "sleeping thread")}`);
    rows = [...threads.filter((thread) => state.sleepers || !isSleeper(thread)), ...chosenLoads()];
    rows.sort((a, b) => a.rank - b.rank);
    buttons[2].disabled = !chosenRange();

    const eventCount = rows.reduce((sum, row) => sum + roughEventCount(row, window), 0);
    const wantsEvents = eventCount <= MOST_EVENTS_IN_SIGHT;
    const onEvents = wantsEvents ? "Click an event, or step with n and p." : "Zoom in to see single events.";
    fill(hint, eventCount > 0 && `${onEvents} `, "Drag to filter the flame graph; Shift-drag pans.");
    fill(totals, legendWithTotals(threads, window, wantsEvents));
    lanes.show(rows, wantsEvents, isOtherEvent(chosen?.item) && chosen?.row);
    pane.show(chosen);
    flame.update();
  }
  const classes = data.summary.processes > 1 ? "column timeline ranks" : "column timeline";
  return {
    element: el("div", { class: classes }, lanes.axis, lanes.element, footer, flame.element),
    update,
    controls: ["costs"],
  };
}
