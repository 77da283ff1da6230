// When the session dies, Chrome drops the gate and closes the pages. A page with no handler for these events is
// killed at once. One with a handler lives on for a moment, in which its paused requests and its farewells leave
// unrecorded if there is no latch. So this runs before a page's own scripts, and lets it have no such handler.
const FAREWELLS = ["pagehide", "unload", "visibilitychange", "webkitvisibilitychange", "freeze"];

EventTarget.prototype.addEventListener = new Proxy(EventTarget.prototype.addEventListener, {
  apply(add, target: unknown, args) {
    const isOnPage = (target ?? window) === window || target instanceof Document;
    return isOnPage && FAREWELLS.includes(args[0]) ? undefined : Reflect.apply(add, target, args);
  },
});

for (const owner of [window, Document.prototype]) {
  for (const name of FAREWELLS.map((type) => `on${type}`)) {
    if (Object.hasOwn(owner, name)) Object.defineProperty(owner, name, { set() {} });
  }
}

addEventListener("DOMContentLoaded", () => {
  if (document.body) Object.assign(document.body, { onpagehide: null, onunload: null });
});
