import type { LiveInput, LiveOutput } from "../../protocol/live.ts";
import { forwardClipboard } from "./live-clipboard.ts";
import { find, say } from "./live-elements.ts";
import { forwardKeyboard } from "./live-keyboard.ts";
import { forwardPointer } from "./live-pointer.ts";
import { forwardWindows } from "./live-windows.ts";

const ENDINGS = {
  idle: "Nothing happened for five minutes, so the live view has closed.",
  lost: "The browser was lost. A new one starts from the page as it was before you took control.",
};

const view = find("live", HTMLElement);
const screen = find("screen", HTMLImageElement);
const keys = find("keys", HTMLTextAreaElement);
const start = find("start", HTMLButtonElement);
const zoom = find("zoom", HTMLButtonElement);
const link = location.origin + location.pathname;
const remote = { width: 0, height: 0 };
let socket: WebSocket | undefined;

function send(input: LiveInput): void {
  if (socket?.readyState === WebSocket.OPEN && view.dataset.state === "live") socket.send(JSON.stringify(input));
}

function showState(state: "idle" | "starting" | "live", text: string): void {
  view.dataset.state = state;
  start.disabled = state !== "idle";
  say(text);
}

function showTabs(tabs: Extract<LiveOutput, { type: "tabs" }>["tabs"]): void {
  const buttons = tabs.map(({ id, url, title, active }) => {
    const button = Object.assign(document.createElement("button"), { textContent: title || url, title: url });
    button.ariaCurrent = String(active);
    button.onclick = () => send({ type: "tab", id });
    return button;
  });
  find("tabs", HTMLElement).replaceChildren(...buttons);
  find("address", HTMLElement).textContent = tabs.find(({ active }) => active)?.url ?? "";
}

function receive(message: LiveOutput): void {
  if (message.type === "frame") {
    Object.assign(remote, { width: message.width, height: message.height });
    screen.src = `data:image/jpeg;base64,${message.jpeg_base64}`;
    if (view.dataset.state !== "live") showState("live", "You are in control. Hand back below when you are done.");
  } else if (message.type === "tabs") showTabs(message.tabs);
  else if (message.type === "copied") void takeCopied(message.text);
  else if (message.type === "notice") say(message.text);
  else if (message.type !== "status") {
    // A page that shows a dialog paints no frame.
    if (message.type === "dialog" && message.dialog) showState("live", "The site is asking you something.");
    windows.show(message);
  } else if (message.status === "ended") {
    if (socket) socket.onclose = null;
    if (message.reason === "over") location.replace(link);
    else close(ENDINGS[message.reason]);
  }
}

function close(why: string): void {
  windows.close();
  showState("idle", `${why} Take control again, or hand back if you are done.`);
}

async function takeControl(): Promise<void> {
  showState("starting", "Getting the browser ready…");
  const reply = await fetch(`${link}/takeover`, { method: "POST" }).catch(() => undefined);
  // The page itself says why a link is of no use any more.
  if (reply && [404, 409, 410].includes(reply.status)) return location.assign(link);
  if (!reply?.ok) return showState("idle", "The browser could not be reached. Please try again.");
  socket = new WebSocket(`${link.replace(/^http/, "ws")}/live`);
  socket.onmessage = ({ data }) => receive(JSON.parse(data));
  socket.onclose = ({ reason }) => close(reason || "The connection was lost.");
}

forwardPointer(screen, remote, send);
const keyboard = forwardKeyboard(keys, send, () => zoom.focus());
const takeCopied = forwardClipboard(send, keyboard.sendText);
const windows = forwardWindows(send);
// A word that is still being composed belongs to the field that has the focus now.
addEventListener("pointerdown", keyboard.finishComposing, { capture: true });
// A tap must not bring up a phone's keyboard, which would cover the page.
screen.addEventListener("pointerdown", ({ pointerType }) => {
  if (pointerType === "mouse") keys.focus({ preventScroll: true });
});
find("keyboard", HTMLElement).onclick = () => keys.focus({ preventScroll: true });
zoom.onclick = () => {
  zoom.ariaPressed = String(view.classList.toggle("zoomed"));
  screen.scrollIntoView({ block: "nearest", inline: "center" });
};
for (const action of ["back", "forward", "reload"] as const) {
  view.querySelector(`[data-history=${action}]`)?.addEventListener("click", () => send({ type: "history", action }));
}
// A proxy may close a socket that stays quiet, as this one does while the person looks for a code.
setInterval(() => socket?.readyState === WebSocket.OPEN && socket.send("ping"), 30_000);
start.onclick = takeControl;
start.disabled = false;
