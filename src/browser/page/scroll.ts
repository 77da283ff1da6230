import type { PageApi } from "../page-api.ts";
import { findModal } from "./layers.ts";
import { elementOf, GONE } from "./nodes.ts";
import { watchChanges } from "./rest.ts";
import { elementAt, isShown, lineageOf, queryAll } from "./tree.ts";

function canScroll(element: Element, isSideways: boolean): boolean {
  const room = isSideways ? element.scrollWidth - element.clientWidth : element.scrollHeight - element.clientHeight;
  if (room < 2) return false;
  if (element === document.scrollingElement) return true;
  const { overflowX, overflowY } = getComputedStyle(element);
  return /auto|scroll/.test(isSideways ? overflowX : overflowY);
}

/** The page, or in an app that fills the window, its main panel. */
function findMainScroller(isSideways: boolean): Element | undefined {
  const scrolls = (element: Element) => canScroll(element, isSideways);
  const page = document.scrollingElement;
  const isLocked = findModal() || (document.body && getComputedStyle(document.body).overflowY === "hidden");
  if (page && !isLocked && scrolls(page) && (isSideways || page.scrollHeight > innerHeight + 50)) return page;
  const centre = elementAt(innerWidth / 2, innerHeight / 2);
  const area = (element: Element) => element.clientWidth * element.clientHeight;
  const findLargest = () =>
    queryAll("*")
      .slice(0, 5000)
      .filter(scrolls)
      .sort((a, b) => area(b) - area(a))[0];
  return (centre && lineageOf(centre).find(scrolls)) ?? findLargest();
}

export const scroll: PageApi["scroll"] = (id, direction, pixels) => {
  const element = id === null ? null : elementOf(id);
  if (element === undefined) return GONE;
  watchChanges();
  if (direction === "into_view") {
    element?.scrollIntoView({ block: "center", inline: "nearest", behavior: "instant" });
    if (!element) return "into view";
    const { left, top, right, bottom } = element.getBoundingClientRect();
    const isInView = right >= 0 && bottom >= 0 && left < innerWidth && top < innerHeight;
    if (isInView && isShown(element)) return "into view";
    const cause = isShown(element) ? "nothing that holds it scrolls that far" : "it is hidden now";
    return {
      obstacle: `it cannot be brought into view, since ${cause}. Open or hover over what holds it.`,
      lasting: true,
    };
  }
  const isSideways = direction === "left" || direction === "right";
  const scroller = element
    ? lineageOf(element).find((part) => canScroll(part, isSideways))
    : findMainScroller(isSideways);
  if (!scroller) return { obstacle: "nothing there scrolls that way.", lasting: true };
  const read = () => Math.round(isSideways ? scroller.scrollLeft : scroller.scrollTop);
  const size = isSideways ? scroller.clientWidth : scroller.clientHeight;
  const room = (isSideways ? scroller.scrollWidth : scroller.scrollHeight) - size;
  const distance = direction === "top" || direction === "bottom" ? room : (pixels ?? size * 0.85);
  const before = read();
  const signed = ["up", "left", "top"].includes(direction) ? -distance : distance;
  scroller.scrollBy({ [isSideways ? "left" : "top"]: signed, behavior: "instant" });
  return read() === before
    ? "by 0 px: it is already at that end"
    : `${direction === "top" || direction === "bottom" ? "to the " : ""}${direction}, by ${Math.abs(read() - before)} px`;
};
