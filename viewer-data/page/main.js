// The page's frame: the tabs, the toolbar and the chosen view.
import { chosenMetric, usableMetrics } from "./costs.js";
import { el, fill, hideTooltip } from "./dom.js";
import { flameView } from "./flame-view.js";
import { baseName, counted, duration } from "./format.js";
import { helpDialog } from "./help.js";
import { addKeys, focusFirstPane, forwardKeys } from "./keys.js";
import { stateLink } from "./links.js";
import { overviewView } from "./overview.js";
import { data, hasTimeline } from "./profile.js";
import { regionsView } from "./regions.js";
import { restoreScrolling, scrollPositions } from "./scrolling.js";
import { adjust, go, startState, state, updateFollowers } from "./state.js";
import { tableView } from "./table.js";
import { timelineView } from "./timeline/view.js";
import { toolbar } from "./toolbar.js";

function missingTimelineView() {
  return {
    element: el("p", { class: "empty" }, "This run has no timeline. Measure with omprun -t to get one."),
    update() {},
    controls: [],
  };
}

/** A view is made when it is first shown. It has an `element`, an `update` function, and the toolbar's `controls`. */
const TABS = [
  { id: "overview", title: "Overview", make: overviewView },
  { id: "flame", title: "Flame graph", make: flameView },
  { id: "tree", title: "Tree", make: tableView },
  { id: "regions", title: "Regions", make: regionsView },
  { id: "timeline", title: "Timeline", make: hasTimeline ? timelineView : missingTimelineView },
];

function switchTheme() {
  const isDark = state.theme ? state.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  adjust({ theme: isDark ? "light" : "dark" });
}

function nextMetric() {
  const metrics = usableMetrics();
  go({ metric: metrics[(metrics.indexOf(chosenMetric()) + 1) % metrics.length].name });
}

function start() {
  const [tools, help, main] = [toolbar(), helpDialog(), el("main", { class: "column" })];
  const links = TABS.map((tab) => stateLink(() => ({ view: tab.id }), tab.title));
  const [program = "", ...words] = data.summary.command;
  const cautions = [
    data.warnings.length > 0 && counted(data.warnings.length, "warning"),
    data.pruned.length > 0 && "some detail left out",
  ];
  const caution = stateLink(() => ({ view: "overview" }), cautions.filter(Boolean).join(", "), {
    id: "caution",
    hidden: !cautions.some(Boolean),
  });
  const header = el(
    "header",
    { class: "top" },
    el("nav", {}, links),
    el("h1", {}, [baseName(program), ...words].join(" ")),
    el("span", { class: "faint" }, duration(data.summary.elapsed_s)),
    caution,
    el("button", { id: "theme", onclick: switchTheme }, "Theme"),
    el("button", { onclick: () => help.showModal() }, "Keys"),
  );
  document.body.prepend(header, tools.element, main, help);

  let shownTab;

  function draw() {
    const tab = TABS.find((it) => it.id === state.view) ?? TABS[0];
    const view = (tab.view ??= tab.make());
    const isNew = tab !== shownTab;
    document.documentElement.dataset.theme = state.theme;
    TABS.forEach((it, at) => (links[at].ariaCurrent = it === tab ? "page" : null));
    hideTooltip();
    if (isNew && shownTab) shownTab.scrolling = scrollPositions();
    tools.update(view.controls);
    if (isNew) {
      shownTab = tab;
      fill(main, view.element);
      restoreScrolling(tab.scrolling);
    }
    updateFollowers();
    view.update();
    if (isNew) focusFirstPane();
  }

  addKeys(document.body, {
    ...Object.fromEntries(TABS.map((tab, at) => [at + 1, () => go({ view: tab.id })])),
    "/"() {
      if (!document.getElementById("search").checkVisibility()) go({ view: "tree" });
      document.getElementById("search").select();
    },
    m: nextMetric,
    t: switchTheme,
    "?": () => help.showModal(),
  });
  forwardKeys(main);
  addEventListener("resize", draw);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
  startState(draw);
}

start();
