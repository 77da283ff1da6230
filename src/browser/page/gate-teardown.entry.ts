// When the session dies, Chrome tears its pages down with no gate in place, and whatever their handlers send then
// leaves unrecorded. This runs before a page's own scripts, and keeps those events from them.
for (const type of ["pagehide", "unload", "visibilitychange", "webkitvisibilitychange", "freeze"]) {
  addEventListener(
    type,
    (event) => {
      if (event.isTrusted && (document.hidden || !type.endsWith("visibilitychange"))) event.stopImmediatePropagation();
    },
    true,
  );
}
