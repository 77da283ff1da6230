import type { LiveInput, LiveOutput } from "../../protocol/live.ts";
import { forwardKeyboard } from "./live-keyboard.ts";
import { forwardPointer } from "./live-pointer.ts";

function find<Found extends HTMLElement>(id: string, type: new () => Found): Found {
  const element = document.getElementById(id);
  if (element instanceof type) return element;
  throw new Error(`The page has no #${id}.`);
}

const view = find("live", HTMLElement);
const screen = find("screen", HTMLImageElement);
const keys = find("keys", HTMLTextAreaElement);
const start = find("start", HTMLButtonElement);
const zoom = find("zoom", HTMLButtonElement);
const dialog = find("dialog", HTMLDialogElement);
const dialogText = find("dialog-text", HTMLInputElement);
const link = location.origin + location.pathname;
const remote = { width: 0, height: 0 };
let socket: WebSocket | undefined;

function send(input: LiveInput): void {
  if (socket?.readyState === WebSocket.OPEN && view.dataset.state === "live") socket.send(JSON.stringify(input));
}

function showState(state: "idle" | "starting" | "live", text: string): void {
  view.dataset.state = state;
  start.disabled = state !== "idle";
  find("status", HTMLElement).textContent = text;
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

function showDialog(asked: Extract<LiveOutput, { type: "dialog" }>["dialog"]): void {
  dialog.close();
  if (!asked) return;
  find("dialog-message", HTMLElement).textContent = asked.message || "Leave this page?";
  find("dialog-dismiss", HTMLElement).hidden = asked.kind === "alert";
  dialogText.hidden = asked.kind !== "prompt";
  dialogText.value = "";
  dialog.showModal();
}

function receive(message: LiveOutput): void {
  if (message.type === "frame") {
    Object.assign(remote, { width: message.width, height: message.height });
    screen.src = `data:image/jpeg;base64,${message.jpeg_base64}`;
    if (view.dataset.state !== "live") showState("live", "You are in control. Hand back below when you are done.");
  } else if (message.type === "tabs") showTabs(message.tabs);
  else if (message.type === "dialog") {
    // A page that shows a dialog paints no frame.
    if (message.dialog) showState("live", "The site is asking you something.");
    showDialog(message.dialog);
  } else if (message.status === "ended") socket?.close();
}

async function takeControl(): Promise<void> {
  showState("starting", "Getting the browser ready…");
  const reply = await fetch(`${link}/takeover`, { method: "POST" }).catch(() => undefined);
  // The page itself says why a link is of no use any more.
  if (reply && [404, 409, 410].includes(reply.status)) return location.assign(link);
  if (!reply?.ok) return showState("idle", "The browser could not be reached. Please try again.");
  socket = new WebSocket(`${link.replace(/^http/, "ws")}/live`);
  socket.onmessage = ({ data }) => receive(JSON.parse(data));
  socket.onclose = () => {
    dialog.close();
    showState("idle", "The live view has closed. Take control again, or hand back if you are done.");
  };
}

forwardPointer(screen, remote, send);
forwardKeyboard(keys, send, () => zoom.focus());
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
dialog.addEventListener("submit", ({ submitter }) => {
  send({ type: "dialog", accept: submitter?.getAttribute("value") === "accept", text: dialogText.value });
});
dialog.oncancel = () => send({ type: "dialog", accept: false });
// A proxy may close a socket that stays quiet, as this one does while the person looks for a code.
setInterval(() => socket?.readyState === WebSocket.OPEN && socket.send("ping"), 30_000);
start.onclick = takeControl;
start.disabled = false;
