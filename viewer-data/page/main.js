// The page's frame: the tabs, the toolbar and the chosen view.
import { addKeys, el, fill, hideTooltip } from "./dom.js";
import { flameView } from "./flame-view.js";
import { baseName, counted, duration } from "./format.js";
import { helpDialog } from "./help.js";
import { overviewView } from "./overview.js";
import { data, hasTimeline } from "./profile.js";
import { regionsView } from "./regions.js";
import { adjust, chosenMetric, go, linkTo, startState, state } from "./state.js";
import { tableView } from "./table.js";
import { timelineView } from "./timeline.js";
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
  go({ metric: data.metrics[(data.metrics.indexOf(chosenMetric()) + 1) % data.metrics.length].name });
}

function start() {
  const [tools, help, main] = [toolbar(), helpDialog(), el("main", { class: "column" })];
  const links = TABS.map((tab) => el("a", {}, tab.title));
  const [program = "", ...words] = data.summary.command;
  const cautions = [
    data.warnings.length > 0 && counted(data.warnings.length, "warning"),
    data.pruned.length > 0 && "some detail left out",
  ];
  const caution = el("a", { id: "caution", hidden: !cautions.some(Boolean) }, cautions.filter(Boolean).join(", "));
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

  function draw() {
    const tab = TABS.find((it) => it.id === state.view) ?? TABS[0];
    const view = (tab.view ??= tab.make());
    const isNew = main.firstChild !== view.element;
    document.documentElement.dataset.theme = state.theme;
    TABS.forEach((it, at) =>
      Object.assign(links[at], { href: linkTo({ view: it.id }), ariaCurrent: it === tab ? "page" : null }),
    );
    caution.href = links[0].href;
    hideTooltip();
    if (isNew) fill(main, view.element);
    tools.update(view.controls);
    view.update();
    if (isNew) main.querySelector("[tabindex]")?.focus({ preventScroll: true, focusVisible: false });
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
  addEventListener("resize", draw);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
  startState(draw);
}

start();
