import type { Send } from "./live-elements.ts";
import { readModifiers } from "./live-keyboard.ts";

type Locate = (event: MouseEvent) => { x: number; y: number };

const BUTTONS = ["left", "middle", "right"] as const;
const MOVE_EVERY_MS = 30;
const LINE_PX = 40;
/** A finger that moves less than this has tapped. */
const TAP_PX = 8;
/** A finger that rests this long before it moves drags instead of scrolling. */
const HOLD_MS = 400;

/** Turns mouse, wheel and touch on the picture of a page into input for that page, whose size is `remote`. */
export function forwardPointer(screen: HTMLElement, remote: { width: number; height: number }, send: Send): void {
  const locate: Locate = ({ clientX, clientY }) => {
    const { left, top, width, height } = screen.getBoundingClientRect();
    return { x: ((clientX - left) * remote.width) / width, y: ((clientY - top) * remote.height) / height };
  };
  forwardMouse(screen, locate, send);
  forwardTouch(screen, locate, send);
  screen.oncontextmenu = (event) => event.preventDefault();
  screen.onwheel = (event) => {
    if (event.ctrlKey || !screen.closest("[data-state=live]")) return;
    event.preventDefault();
    const unit = [1, LINE_PX, remote.height][event.deltaMode] ?? 1;
    send({ type: "wheel", ...locate(event), dx: event.deltaX * unit, dy: event.deltaY * unit });
  };
}

/** Mouse events, unlike pointer events, count the clicks of a double click. */
function forwardMouse(screen: HTMLElement, locate: Locate, send: Send): void {
  let button: (typeof BUTTONS)[number] | undefined;
  let movedAt = 0;
  function sendMouse(action: "move" | "down" | "up", event: MouseEvent): void {
    const clicks = Math.min(event.detail, 3);
    send({
      type: "mouse",
      action,
      ...locate(event),
      button: button ?? "none",
      clicks,
      modifiers: readModifiers(event),
    });
  }
  screen.onmousedown = (event) => {
    event.preventDefault();
    button = BUTTONS[event.button];
    if (button) sendMouse("down", event);
  };
  // A drag may leave the picture.
  addEventListener("mousemove", (event) => {
    if ((!button && event.target !== screen) || event.timeStamp - movedAt < MOVE_EVERY_MS) return;
    movedAt = event.timeStamp;
    sendMouse("move", event);
  });
  addEventListener("mouseup", (event) => {
    if (!button) return;
    sendMouse("move", event);
    sendMouse("up", event);
    button = undefined;
  });
}

function forwardTouch(screen: HTMLElement, locate: Locate, send: Send): void {
  let touch: { first: PointerEvent; last: PointerEvent; means: "tap" | "scroll" | "drag" } | undefined;
  function press(action: "move" | "down" | "up", event: PointerEvent): void {
    send({ type: "mouse", action, ...locate(event), button: "left" });
  }
  screen.addEventListener("pointerdown", (event) => {
    if (event.pointerType === "mouse" || !event.isPrimary) return;
    // Otherwise the browser adds mouse events of its own to a tap.
    event.preventDefault();
    touch = { first: event, last: event, means: "tap" };
  });
  screen.onpointermove = (event) => {
    if (touch?.first.pointerId !== event.pointerId) return;
    const { first, last } = touch;
    if (touch.means === "tap") {
      if (Math.hypot(event.clientX - first.clientX, event.clientY - first.clientY) < TAP_PX) return;
      touch.means = event.timeStamp - first.timeStamp < HOLD_MS ? "scroll" : "drag";
      if (touch.means === "drag") press("down", first);
    }
    const [from, to] = [locate(last), locate(event)];
    if (touch.means === "drag") press("move", event);
    else send({ type: "wheel", ...locate(first), dx: from.x - to.x, dy: from.y - to.y });
    touch.last = event;
  };
  screen.onpointerup = (event) => {
    if (touch?.first.pointerId !== event.pointerId) return;
    if (touch.means === "tap") press("down", touch.last);
    if (touch.means !== "scroll") press("up", touch.last);
    touch = undefined;
  };
  screen.onpointercancel = () => {
    if (touch?.means === "drag") press("up", touch.last);
    touch = undefined;
  };
}
