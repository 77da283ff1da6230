// Stands in for the windows that the remote browser would open: its dialogs, its file chooser and its pickers.
import { LIMITS } from "../../protocol/limits.ts";
import type { LiveOutput } from "../../protocol/live.ts";
import { find, findDialog, type Send, say } from "./live-elements.ts";

/** In base64, a piece stays within the limit of one socket message. */
const PIECE_BYTES = 40_000;

type Window = Extract<LiveOutput, { type: "dialog" | "login" | "chooser" | "picker" }>;

async function sendFiles(files: File[], send: Send): Promise<void> {
  const isTooLarge = files.reduce((sum, { size }) => sum + size, 0) > LIMITS.upload_bytes;
  const sent = isTooLarge || files.length > LIMITS.files_per_session ? [] : files;
  say(
    `Nothing was sent. An upload may have ${LIMITS.files_per_session} files and ${LIMITS.upload_bytes / 2 ** 20} MB.`,
  );
  if (sent.length > 0) say("Sending…");
  for (const [index, file] of sent.entries()) {
    const bytes = new Uint8Array(await file.arrayBuffer());
    for (let from = 0; from === 0 || from < bytes.length; from += PIECE_BYTES) {
      const base64 = btoa(String.fromCharCode(...bytes.subarray(from, from + PIECE_BYTES)));
      send({ type: "file_piece", index, name: file.name, base64 });
    }
  }
  send({ type: "files", sizes: sent.map(({ size }) => size) });
}

export function forwardWindows(send: Send): { show(window: Window): void; close(): void } {
  const [text, username, password, files, picker] = [
    find("dialog-text", HTMLInputElement),
    find("login-name", HTMLInputElement),
    find("login-password", HTMLInputElement),
    find("files", HTMLInputElement),
    find("picker", HTMLInputElement),
  ];
  const dialogs = {
    dialog: findDialog("dialog", (accept) => send({ type: "dialog", accept, text: text.value })),
    login: findDialog("login", (isAccepted) => {
      send({ type: "login", login: isAccepted ? { username: username.value, password: password.value } : null });
      password.value = "";
    }),
    chooser: findDialog("chooser", () => send({ type: "files", sizes: [] })),
  };
  files.onchange = async () => {
    const chosen = [...(files.files ?? [])];
    dialogs.chooser.close();
    await sendFiles(chosen, send);
    files.value = "";
  };
  picker.onchange = () => send({ type: "pick", value: picker.value });

  function show(window: Window): void {
    if (window.type === "picker") {
      find("picking", HTMLElement).hidden = !window.picker;
      if (window.picker) Object.assign(picker, window.picker);
      return;
    }
    dialogs[window.type].close();
    if (window.type === "dialog" && window.dialog) {
      find("dialog-message", HTMLElement).textContent = window.dialog.message || "Leave this page?";
      find("dialog-dismiss", HTMLElement).hidden = window.dialog.kind === "alert";
      Object.assign(text, { hidden: window.dialog.kind !== "prompt", value: "" });
    } else if (window.type === "login" && window.origin) find("login-site", HTMLElement).textContent = window.origin;
    else if (window.type !== "chooser" || !window.isOpen) return;
    dialogs[window.type].showModal();
  }

  function close(): void {
    for (const dialog of Object.values(dialogs)) dialog.close();
    show({ type: "picker", picker: null });
  }
  return { show, close };
}
