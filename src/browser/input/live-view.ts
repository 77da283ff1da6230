import { Buffer } from "node:buffer";
import { within } from "../../agent/index.ts";
import { LiveInput, type LiveOutput } from "../../protocol/live.ts";
import type { Browser } from "../browser.ts";
import { ignore } from "../connection/cdp.ts";
import type { Login } from "../gate/http-auth.ts";
import type { Tab } from "../tabs/tab.ts";
import { LiveFiles } from "./live-files.ts";
import { dispatch } from "./live-input.ts";
import { LivePages } from "./live-page.ts";
import { TypedSecrets } from "./typed-secrets.ts";

/** Chrome sends the next picture only when the last is acknowledged, so this wait caps the rate. */
const FRAME_GAP_MS = 80;
/** Chrome answers an input only when the page has handled it, which a dialog puts off. */
const INPUT_MS = 1000;

export interface LiveView {
  /** Never throws or hangs. */
  input(message: LiveInput): Promise<void>;
  stop(): Promise<void>;
}

/**
 * Shows a person the active tab, following the focus to popups and back, and passes on what they do. `hide` gets the
 * passwords and cards that they type.
 */
export async function startLiveView(
  browser: Browser,
  send: (message: LiveOutput) => void,
  hide: (typed: string) => void = ignore,
): Promise<LiveView> {
  const lastSent = new Map<string, string>();
  const pages = new LivePages();
  const files = new LiveFiles();
  const typed = new TypedSecrets(hide, async () => (await pages.ask(browser.tabs.active, "listSensitive")).flat());
  const logins: { origin: string; answer(login: Login | null): void }[] = [];
  let cast: { tab: Tab; document: number; stop(): Promise<unknown> } | undefined;

  function sendIfChanged(message: LiveOutput): void {
    const text = JSON.stringify(message);
    if (lastSent.get(message.type) !== text) send(message);
    lastSent.set(message.type, text);
  }

  function refresh(): void {
    const { active } = browser.tabs;
    if (active !== cast?.tab || active?.main.document !== cast?.document) {
      typed.leaveField();
      sendIfChanged({ type: "picker", picker: null });
    }
    if (active !== cast?.tab) {
      void cast?.stop();
      cast = active && { tab: active, document: 0, stop: startCast(active, send) };
    }
    if (cast) cast.document = cast.tab.main.document;
    const tabs = browser.tabs.list().map(({ id, url, title }) => ({ id, url, title, active: id === active?.id }));
    sendIfChanged({ type: "tabs", tabs });
    const dialog = active?.dialog;
    sendIfChanged({ type: "dialog", dialog: dialog ? { kind: dialog.type, message: dialog.message } : null });
    sendIfChanged({ type: "chooser", isOpen: active?.chooser?.backendNodeId !== undefined });
    sendIfChanged({ type: "login", origin: logins[0]?.origin ?? null });
    pages.enter(active?.frames.values() ?? []);
  }

  /** It goes only to the origin that the person was shown. */
  function answerLogin(login: Login | null): void {
    const origin = logins[0]?.origin;
    if (login) hide(login.password);
    if (login) hide(Buffer.from(`${login.username}:${login.password}`).toString("base64").replace(/=+$/, ""));
    for (const asked of logins.splice(0)) asked.origin === origin ? asked.answer(login) : logins.push(asked);
    lastSent.delete("login");
  }

  async function giveFiles(sizes: number[]): Promise<void> {
    const text = await files.give(browser, sizes).then(
      () => "The page has the file.",
      (error) => String(Object(error).message),
    );
    if (sizes.length > 0) send({ type: "notice", text });
  }

  async function take(message: LiveInput): Promise<void> {
    const input = LiveInput.parse(message);
    const tab = browser.tabs.active;
    if (input.type === "file_piece") return files.add(input);
    if (input.type === "copy") return send({ type: "copied", text: (await pages.ask(tab, "copy"))[0] ?? "" });
    const types = typed.note(input);
    await dispatch(browser, input);
    if (types) typed.readFields();
    if (input.type === "pick") await pages.ask(tab, "pick", input.value);
    if (input.type === "login") answerLogin(input.login);
    if (input.type === "files") await giveFiles(input.sizes);
    if (input.type === "login" || input.type === "files") refresh();
    if ("action" in input && input.action === "up")
      sendIfChanged({ type: "picker", picker: (await pages.ask(tab, "describePicker"))[0] ?? null });
  }

  browser.gate.askForLogin = (origin) =>
    new Promise((answer) => {
      logins.push({ origin, answer });
      refresh();
    });
  const unsubscribe = browser.tabs.onChange(refresh);
  refresh();
  return {
    async input(message) {
      await within(INPUT_MS).race(take(message).catch(ignore));
    },
    async stop() {
      unsubscribe();
      browser.gate.askForLogin = undefined;
      for (const { answer } of logins.splice(0)) answer(null);
      for (const tab of browser.tabs.list()) tab.chooser = undefined;
      typed.leaveField();
      await within(INPUT_MS).race(Promise.all([cast?.stop(), pages.ask(undefined, "end")]));
    },
  };
}

function startCast({ cdp }: Tab, send: (message: LiveOutput) => void): () => Promise<unknown> {
  const show = (event: {
    data: string;
    sessionId: number;
    metadata: { deviceWidth: number; deviceHeight: number };
  }) => {
    const { data, sessionId, metadata } = event;
    setTimeout(() => cdp.send("Page.screencastFrameAck", { sessionId }).catch(ignore), FRAME_GAP_MS);
    send({ type: "frame", jpeg_base64: data, width: metadata.deviceWidth, height: metadata.deviceHeight });
  };
  cdp.on("Page.screencastFrame", show);
  let isStopped = false;
  // Chrome refuses to start while a navigation commits, as in a popup that has just opened.
  const start = () => {
    if (isStopped) return;
    cdp.send("Page.startScreencast", { format: "jpeg", quality: 60 }).catch((error) => {
      if (String(error).includes("Not attached to an active page")) setTimeout(start, FRAME_GAP_MS);
    });
  };
  start();
  return () => {
    isStopped = true;
    cdp.off("Page.screencastFrame", show);
    return cdp.send("Page.stopScreencast").catch(ignore);
  };
}
