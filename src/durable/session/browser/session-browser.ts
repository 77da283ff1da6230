import { within } from "../../../agent/index.ts";
import { Browser } from "../../../browser/browser.ts";
import { followStorage, restoreCheckpoint, takeCheckpoint } from "../../../browser/checkpoint/index.ts";
import {
  closeBrowser,
  closeStray,
  inheritBrowser,
  type Launched,
  launchBrowser,
} from "../../../browser/connection/launch.ts";
import type { Actor } from "../../../browser/gate/decide.ts";
import { browserSourceOf } from "../../env.ts";
import type { CodeClaim } from "../../stored-secrets.ts";
import { registryOf } from "../../stubs.ts";
import { failRun } from "../control/endings.ts";
import { hasBrowser } from "../control/phases.ts";
import { takeCode } from "../secrets/one-time-code.ts";
import type { Store } from "../storage/store.ts";
import { isShownStill } from "../writes/evidence.ts";
import { makeGateHost } from "../writes/gate-host.ts";
import { Files } from "./files.ts";
import { Checkpoints } from "./safe-points.ts";

const MAX_RECOVERIES = 5;
/** How long a write may take to be answered before the browser closes on it, which puts it in doubt. */
const LAST_ANSWERS_MS = 3000;

/** The session's browser. `open` is the one recovery path: a first start, a crash and a week's wait all take it. */
export class SessionBrowser {
  readonly files: Files;
  readonly checkpoints: Checkpoints;
  /** On whose behalf the page's requests are made. */
  user: Actor = "nobody";
  /** The browser that the lease gives in place of a launch. */
  inherited: string | undefined;
  readonly #store: Store;
  #launched: Launched | undefined;
  #browser: Browser | undefined;
  #wasLost = false;
  /** Whether this life of the object has asked for a browser, and so heard the answer. */
  #hasAsked = false;
  /** Browser Run's reason for the latest loss. */
  #closedFor: string | undefined;

  constructor(store: Store) {
    this.#store = store;
    this.files = new Files(store);
    this.checkpoints = new Checkpoints(store);
  }

  async open(signal: AbortSignal): Promise<Browser> {
    if (this.#browser) return this.#browser;
    const store = this.#store;
    // A launch is never abandoned, or its browser would be left open.
    const launched = await this.#launch();
    this.#launched = launched;
    this.#wasLost = false;
    store.commit((state) => {
      store.move({ is: "launched", id: launched.id });
      state.refusedLaunches = 0;
    });
    void launched.lost.then((reason) => this.#launched === launched && this.lose(reason));

    this.user = "restore";
    const browser = await within(signal).race(this.#connect(launched));
    this.#browser = browser;
    const checkpoint = this.checkpoints.latest;
    followStorage(browser, checkpoint?.origins ?? []);
    const report = checkpoint ? await within(signal).race(restoreCheckpoint(browser, checkpoint)) : null;
    const shown = store.state.lost ? store.records.get("shown") : null;
    const isGone = shown && !(await within(signal).race(isShownStill(browser, shown.words)));
    store.commit((state) => {
      const { lost, recoveries: attempt } = state;
      if (isGone) store.writes.doubtAction(shown.actionId);
      const writes_in_doubt = store.writes.doubts().length;
      if (lost) store.progress({ kind: "recovered", reason: lost, attempt: Math.max(1, attempt), writes_in_doubt });
      state.restored = store.secrets.redactAll({ lost, report });
      state.lost = null;
    });
    return browser;
  }

  /** Gives the browser up without a last checkpoint, so whatever left since the one before is in doubt. */
  lose(reason: string): void {
    const store = this.#store;
    if (store.erased || !hasBrowser(store.state)) return;
    this.#wasLost = true;
    store.log("The browser was lost", { reason });
    store.commit((state) => {
      store.writes.doubtUncovered();
      store.move({ is: "browser_given_up" });
      store.move({ is: "takeover_ended" });
      state.lost = store.secrets.redact(reason);
      if (state.phase.is !== "running" || ++state.recoveries <= MAX_RECOVERIES) return;
      const earlier = this.#closedFor ? ` Browser Run closed the one before: ${this.#closedFor}.` : "";
      const message = `The browser was lost ${state.recoveries} times in a row, last because ${reason}.${earlier} Send a message to try again.`;
      failRun(store, { code: "recovery_failed", message, retryable: true });
    });
  }

  /** Saves a checkpoint for a moment at which the browser may close. None is taken over a held request. */
  async keep(signal: AbortSignal): Promise<void> {
    await within(LAST_ANSWERS_MS).until(this.#store, () => signal.aborted || !this.#store.writes.has("sent"));
    await this.checkpoint(signal);
  }

  async checkpoint(signal: AbortSignal): Promise<void> {
    const browser = this.#browser;
    if (!browser || browser.gate.held) return;
    const checkpoint = await within(signal).race(takeCheckpoint(browser, this.checkpoints.latest));
    if (checkpoint) this.#store.commit(() => this.checkpoints.save(checkpoint));
  }

  async close(): Promise<void> {
    const store = this.#store;
    const [browser, launched, closing] = [this.#browser, this.#launched, store.state.browser];
    if (closing.is !== "closing") return;
    this.#browser = this.#launched = undefined;
    const [isClosed, closedFor] = await Promise.all([
      browser?.close(),
      this.#wasLost ? launched?.askCloseReason() : undefined,
    ]);
    this.#closedFor = closedFor;
    if (closedFor) store.log("Browser Run closed the browser", { browser_id: closing.id, reason: closedFor });
    const left = isClosed && this.#mayHandOn && (await browser?.tidyUp()) ? launched?.id : undefined;
    if (left) launched?.disconnect();
    else if (launched) await launched.close();
    else if (closing.id) await closeBrowser(this.#source, closing.id);
    else if (!this.#hasAsked) void closeStray(this.#source, closing.since);
    store.commit((state) => {
      if (closedFor && state.lost) state.lost = `Browser Run closed the browser (${closedFor})`;
      store.writes.doubtUnanswered();
      state.browserSeconds += (Date.now() - closing.since) / 1000;
      store.move({ is: "browser_closed", left });
    });
  }

  /** Behind BROWSER_CDP_URL there is no launch to save, and a new connection may lead to another browser. */
  get #mayHandOn(): boolean {
    const { spec, state, settings } = this.#store;
    const hasFinished = state.phase.is === "completed" || state.phase.is === "error";
    return spec.batch !== undefined && hasFinished && !this.#wasLost && !settings.BROWSER_CDP_URL;
  }

  async #launch(): Promise<Launched> {
    const [store, inherited] = [this.#store, this.inherited];
    store.move({ is: "launch_started", inherited });
    this.#hasAsked = true;
    if (!inherited) return launchBrowser(this.#source, store.spec.request.allowed_domains);
    try {
      return await inheritBrowser(this.#source, inherited);
    } catch (error) {
      // Nothing ran in it, so this is no loss. The job ends, and Slots paces the launch that follows.
      store.log("The browser of an earlier row cannot be used", { error: String(error) });
      store.move({ is: "browser_given_up" });
      throw error;
    }
  }

  get #source() {
    return browserSourceOf(this.#store.env);
  }

  #connect(launched: Launched): Promise<Browser> {
    const store = this.#store;
    const { secrets, spec } = store;
    const gate = makeGateHost(store, () =>
      this.#launched === launched && hasBrowser(store.state) ? this.user : undefined,
    );
    // The counter is stored with the result that shows its refs, which is early enough.
    const refs = {
      get next() {
        return store.state.nextRef;
      },
      set next(nextRef) {
        Object.assign(store.state, { nextRef });
      },
    };
    const claim = (code: CodeClaim) => registryOf(store.env, spec.owner).claimCode(code);
    const revealCodes = (text: string, hostname: string, signal: AbortSignal) =>
      secrets.revealCodes(text, hostname, (totp) => takeCode(totp, claim, signal));
    return Browser.open(launched.connection, {
      viewport: spec.request.viewport,
      visitor: spec.request,
      gate,
      files: this.files,
      refs,
      revealSecrets: secrets.reveal.bind(secrets),
      revealCodes,
    });
  }
}
