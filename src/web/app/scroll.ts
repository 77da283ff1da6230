// A page's list arrives after the browser has tried to bring the scroll position back, so the console does that itself.

/** By the number that each entry of the tab's history is given. */
const positions = new Map<number, number>();
const PATIENCE_MS = 3000;
let stop = () => {};

function enter(): number {
  if (typeof history.state !== "number") history.replaceState(Math.random(), "");
  return history.state;
}

function scrollOnceThere(top: number): void {
  const observer = new ResizeObserver(() => scrollTo(0, top));
  const timer = setTimeout(() => stop(), PATIENCE_MS);
  stop = () => {
    observer.disconnect();
    clearTimeout(timer);
  };
  observer.observe(document.body);
}

export function keepScrollPositions(): void {
  history.scrollRestoration = "manual";
  let entry = enter();
  for (const type of ["wheel", "pointerdown", "keydown"]) addEventListener(type, () => stop(), { passive: true });
  addEventListener("hashchange", ({ oldURL, newURL }) => {
    stop();
    positions.set(entry, scrollY);
    entry = enter();
    const top = positions.get(entry);
    const [from, to] = [oldURL, newURL].map((url) => new URL(url).hash.split("?")[0] || "#/");
    if (top) scrollOnceThere(top);
    else if (from !== to) scrollTo(0, 0);
  });
}
