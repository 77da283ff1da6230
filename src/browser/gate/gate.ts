import { Buffer } from "node:buffer";
import type { Protocol } from "devtools-protocol";
import type { HeldRequest } from "../../protocol/session.ts";
import type { Cdp, Connection, Wire } from "../connection/cdp.ts";
import { readBody } from "./body.ts";
import { type Circumstances, type Decision, decide, findFence, findRules, type Outgoing } from "./decide.ts";
import { Documents } from "./documents.ts";
import { closeSideDoors, listPatterns, toContextOptions } from "./fences.ts";
import { type Grant, inspectRequest } from "./grant.ts";
import { Hold } from "./hold.ts";
import { setLatch } from "./latch.ts";
import { type BlockReason, type GateReport, ReportDraft } from "./report.ts";
import { labelRequest, WriteLog, type WriteStore, weigh } from "./write-log.ts";

export type { Grant } from "./grant.ts";

type Paused = Protocol.Fetch.RequestPausedEvent;
type Header = Protocol.Fetch.HeaderEntry;
type Held = { request: HeldRequest; grant: Grant };

/** The session's side of the gate. All of it is synchronous, so nothing comes between a decision and its record. */
export interface GateHost extends Circumstances, WriteStore {
  /** The model is about to hear of all settled writes. */
  told(): void;
}

const ABORT_MS = 3000;
const NETWORK_BUFFERS = { maxTotalBufferSize: 20_000_000, maxResourceBufferSize: 5_000_000, maxPostDataSize: 1 };
const UNATTENDED: BlockReason = { is: "unattended" };

function isGone(error: unknown): boolean {
  return String(error).includes("Invalid InterceptionId");
}

/** Sees every request of a browser, and carries out what `decide` says of it. */
export class Gate {
  readonly documents = new Documents();
  /** Where requests are paused. It is the connection itself if there is no latch. */
  readonly wire: Wire;
  readonly contextId: string;
  readonly #host: GateHost;
  readonly #report = new ReportDraft();
  readonly #writes: WriteLog;
  readonly #listeners = new Set<() => void>();
  /** `shown` is set once the request waits safely. */
  #held: { hold: Hold; outgoing: Outgoing; shown?: Held } | undefined;
  #takeResponse = async (_event: Paused) => false;
  #isClosed = false;

  private constructor(wire: Wire, contextId: string, host: GateHost) {
    this.wire = wire;
    this.contextId = contextId;
    this.#host = host;
    this.#writes = new WriteLog(host, this.#report);
  }

  /** Makes the context too. Fetch does not see a page that was loaded before the gate. */
  static async open(connection: Connection, host: GateHost): Promise<Gate> {
    const { browserContextId } = await connection.send("Target.createBrowserContext", toContextOptions(host.policy));
    const wire = (await setLatch(connection, browserContextId)) ?? connection;
    const gate = new Gate(wire, browserContextId, host);
    // The connection's events are untyped, and this one is the same as a session's.
    (wire as Cdp).on("Fetch.requestPaused", (event) => {
      if (gate.#held?.hold.claim(event)) return;
      const isResponse = event.responseStatusCode !== undefined || event.responseErrorReason !== undefined;
      // Whatever goes wrong here, the request does not leave.
      (isResponse ? gate.#receive(event) : gate.#check(event)).catch(() => gate.#abort(event));
    });
    await wire.send("Fetch.enable", { patterns: listPatterns(host.policy) });
    return gate;
  }

  get held(): Held | undefined {
    return this.#held?.shown;
  }

  /** For each new target, before it runs. The commands are sent at once; a paused worker answers only when it runs. */
  async prepare(cdp: Cdp, type: string): Promise<void> {
    const finish = ({ requestId, errorText }: { requestId: string; errorText?: string }) => {
      try {
        this.#writes.finish(requestId, errorText);
      } catch {
        // The run is over, and its host takes no more changes. The write stays unanswered, which is the safe side.
      }
    };
    cdp.on("Network.loadingFinished", finish);
    cdp.on("Network.loadingFailed", finish);
    this.documents.watch(cdp);
    cdp.on("Network.webSocketCreated", ({ url }) => {
      const fence = this.#host.policy.allowedDomains && findFence(url, this.#host.policy);
      if (fence) this.#report.addFenced(fence, this.#place(url), false);
    });
    await Promise.all([cdp.send("Network.enable", NETWORK_BUFFERS), closeSideDoors(cdp, type, this.#host.policy)]);
  }

  /** The hook is offered each document's response, and returns true if it took that over, as for a download. */
  onResponse(hook: (event: Paused) => Promise<boolean>): void {
    this.#takeResponse = hook;
  }

  onHold(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** Sends the held request on its grant, which the host has stored. False if it did not leave. */
  async release(): Promise<boolean> {
    const held = this.#held;
    if (!held?.shown) return false;
    held.shown = undefined;
    const resumed = await held.hold.resume();
    const isStillHeld = this.#held === held;
    if (isStillHeld) this.#held = undefined;
    if (!resumed) return false;
    const decision = decide(held.outgoing, this.#host);
    // The detour has changed its Origin and Referer.
    const headers = Object.entries(held.hold.event.request.headers).map(([name, value]) => ({ name, value }));
    if (isStillHeld && decision.action === "record") return this.#send(resumed, held.outgoing, decision, headers);
    await this.#block(resumed, held.outgoing, decision);
    return false;
  }

  async deny(): Promise<void> {
    const held = this.#held;
    this.#held = undefined;
    if (held) await this.#abort(held.hold.event);
  }

  takeReport(): GateReport {
    this.#host.told();
    return this.#report.take();
  }

  /** The id of the write whose answer a frame shows, if it shows one. */
  findPosted(frameId: string): string | undefined {
    return this.documents.findPosted(frameId);
  }

  /** From here on nothing leaves. Fetch stays enabled, since disabling it would let paused requests go. */
  async close(): Promise<void> {
    this.#isClosed = true;
    this.#writes.close();
    await this.deny();
  }

  async #check(event: Paused): Promise<void> {
    const { method, url } = event.request;
    const body = readBody(event.request);
    const outgoing: Outgoing = { method, url, graphql: body.graphql };
    const isGuarded = findRules(outgoing, this.#host.policy).length > 0;
    const inspected = isGuarded ? await inspectRequest(outgoing, body, (text) => this.#host.redact(text)) : undefined;
    outgoing.grant = inspected?.grant;
    if (this.#isClosed) return this.#abort(event);

    const standIn = this.documents.meet(event);
    if (standIn !== undefined) return this.#fulfil(event, standIn);

    const decision = decide(outgoing, this.#host);
    if (decision.action === "pass")
      return this.#continue(event, event.resourceType === "Document" || this.#writes.follows(event));
    if (decision.action === "block") return this.#block(event, outgoing, decision);
    if (this.documents.isMuted(event)) return this.#refuse(event, outgoing, { is: "restoring" });
    // One request is held at a time, and no other may take the grant that is meant for it.
    const needsApproval = decision.action === "hold" || decision.grantId !== undefined;
    if (needsApproval && this.#held) return this.#refuse(event, outgoing, UNATTENDED);
    if (decision.action === "record") return void (await this.#send(event, outgoing, decision));
    if (!inspected) return this.#abort(event);
    await this.#hold(event, outgoing, {
      request: { ...inspected.request, changed: decision.changed },
      grant: inspected.grant,
    });
  }

  async #hold(event: Paused, outgoing: Outgoing, shown: Held): Promise<void> {
    const hold = new Hold(this.wire, event);
    this.#held = { hold, outgoing };
    const isWaiting = await hold.begin();
    if (this.#held?.hold !== hold) return;
    if (!isWaiting) return this.deny();
    this.#held.shown = shown;
    for (const listener of [...this.#listeners]) listener();
  }

  async #send(
    event: Paused,
    outgoing: Outgoing,
    decision: Decision & { action: "record" },
    headers?: Header[],
  ): Promise<boolean> {
    try {
      this.#writes.record(event, outgoing, decision.grantId);
    } catch (error) {
      await this.#refuse(event, outgoing, { is: "unrecorded", cause: String(Object(error).message ?? error) });
      return false;
    }
    if (decision.repeats) this.#report.addRepeat(this.#label(outgoing), decision.repeats);
    try {
      await this.#continue(event, true, headers);
    } catch (error) {
      // After any other failure it may have left, so it stays a write without an answer.
      if (!isGone(error)) return true;
      this.#writes.answer(event, "unsent");
      return false;
    }
    return true;
  }

  async #receive(event: Paused): Promise<void> {
    const { requestId, responseStatusCode: status, responseErrorReason: error } = event;
    this.#writes.answer(event, error ? (error === "Aborted" ? "cancelled" : "failed") : (status ?? "failed"));
    const isPage = event.resourceType === "Document" && !error && !(status && status >= 300 && status < 400);
    if (isPage && (await this.#takeResponse(event))) return;
    await this.wire.send("Fetch.continueRequest", { requestId });
  }

  async #continue({ requestId }: Paused, interceptResponse: boolean, headers?: Header[]): Promise<void> {
    await this.wire.send("Fetch.continueRequest", { requestId, interceptResponse, headers });
  }

  async #fulfil({ requestId }: Paused, html: string): Promise<void> {
    await this.wire.send("Fetch.fulfillRequest", {
      requestId,
      responseCode: 200,
      responseHeaders: [{ name: "content-type", value: "text/html; charset=utf-8" }],
      body: Buffer.from(html).toString("base64"),
    });
  }

  #block(event: Paused, outgoing: Outgoing, decision: Decision): Promise<void> {
    if (decision.action !== "block" || decision.reason === "unattended")
      return this.#refuse(event, outgoing, UNATTENDED);
    if (decision.reason === "doubt") return this.#refuse(event, outgoing, { is: "doubt", writeId: decision.writeId });
    this.#report.addFenced(decision.reason, this.#place(outgoing.url), event.resourceType === "Document");
    return this.#abort(event);
  }

  #refuse(event: Paused, outgoing: Outgoing, reason: BlockReason): Promise<void> {
    this.#report.addBlock({ label: this.#label(outgoing), weight: weigh(event), reason });
    return this.#abort(event);
  }

  async #abort({ requestId, resourceType }: Paused): Promise<void> {
    // An aborted navigation leaves the page as it was, where any other failure puts an error page in its place.
    const errorReason = resourceType === "Document" ? "Aborted" : "BlockedByClient";
    try {
      await this.wire.send("Fetch.failRequest", { requestId, errorReason }, { timeout: ABORT_MS });
    } catch {
      // The page gave up first, or the browser is gone.
    }
  }

  #label(outgoing: Outgoing): string {
    return labelRequest(outgoing, (text) => this.#host.redact(text));
  }

  #place(url: string): string {
    const parsed = URL.parse(url);
    return this.#host.redact(parsed?.host || parsed?.protocol || "an unreadable address").slice(0, 100);
  }
}
