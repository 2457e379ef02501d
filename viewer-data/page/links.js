// Links within the page.
import { el } from "./dom.js";
import { data, pathOfContext } from "./profile.js";
import { metricThatShows, switchingTo } from "./selection.js";
import { followState, go, linkTo, state } from "./state.js";

/** A link to the state at the time of the click, with the changes that `changes()` then gives. */
export function stateLink(changes, content, attributes = {}) {
  function onclick(event) {
    if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    go(changes());
  }
  const link = el("a", { ...attributes, onclick }, content);
  return followState(link, () => (link.href = linkTo(changes())));
}

/** A link to a context in the tree and a line of its source. The filters and the range hold. */
export function contextLink(context, { file: path, line }, content) {
  if (context === null) return content;
  const [node, file] = [pathOfContext(context), data.files.findIndex((it) => it.path === path)];
  const place = line > 0 && file >= 0 ? { file: String(file), line: String(line) } : { file: "", line: "" };
  const metric = () => metricThatShows("top-down", node) ?? state.metric;
  return stateLink(
    () => ({ view: "tree", ...switchingTo("top-down"), node, ...place, metric: metric(), search: "" }),
    content,
  );
}
