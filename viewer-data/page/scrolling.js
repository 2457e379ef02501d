// A browser forgets how far an element was scrolled once it leaves the document.

export function scrollPositions() {
  const scrollers = [...document.querySelectorAll("main .scrolls, main .lanes")];
  return scrollers.map((element) => [element, element.scrollLeft, element.scrollTop]);
}

export function restoreScrolling(positions = []) {
  positions.forEach(([element, left, top]) => element.scrollTo(left, top));
}
