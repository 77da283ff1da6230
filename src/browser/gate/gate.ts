import { Buffer } from "node:buffer";
import type { Protocol } from "devtools-protocol";
import { findCause, type Mark } from "../actions/cause.ts";
import type { ActionTracker } from "../actions/tracker.ts";
import type { Cdp, Connection, Wire } from "../connection/cdp.ts";
import { readBody, readHeader } from "../requests/body.ts";
import { isActingRead } from "../requests/guesses.ts";
import { isRead, readRequest, type Sending } from "../requests/request.ts";
import { Dispatcher, type GateHost, type Held, type Passage } from "./dispatcher.ts";
import { Documents } from "./documents.ts";
import { closeSideDoors, guardsReads, guardWorld, listPatterns, REFUSED_SOCKET, toContextOptions } from "./fences.ts";
import { Flights } from "./flights.ts";
import { type Fence, findFence } from "./forbidden.ts";
import { answerChallenges, type Credentials, type Login } from "./http-auth.ts";
import { type Latch, setLatch } from "./latch.ts";
import { Marks } from "./marks.ts";
import { PausedRequest } from "./paused-request.ts";
import { type GateReport, ReportDraft, type WriteOutcome } from "./report.ts";
import { Sockets } from "./sockets.ts";

export type { GateHost } from "./dispatcher.ts";

type Paused = Protocol.Fetch.RequestPausedEvent;
type Scenes = Pick<ActionTracker, "findScene">;

const NETWORK_BUFFERS = { maxTotalBufferSize: 20_000_000, maxResourceBufferSize: 5_000_000, maxPostDataSize: 1 };
const KINDS: Partial<Record<Paused["resourceType"], Sending["kind"]>> = {
  Document: "page",
  XHR: "call",
  Fetch: "call",
};
const NEVER_CONNECTED = ["ConnectionRefused", "NameNotResolved", "InternetDisconnected", "AddressUnreachable"];

/** Sees every request and socket message of a browser that can write, finds its cause, and hands it to the dispatcher. */
export class Gate {
  readonly documents = new Documents();
  /** Where requests are paused. It is the connection itself if there is no latch. */
  readonly wire: Wire;
  readonly contextId: string;
  /** Set for the time of a takeover. */
  askForLogin: ((origin: string) => Promise<Login | null>) | undefined;
  readonly #latch: Latch | undefined;
  readonly #host: GateHost;
  readonly #report = new ReportDraft();
  readonly #marks = new Marks();
  readonly #sockets = new Sockets();
  readonly #awaited = new Map<string, (event: Paused) => void>();
  readonly #flights: Flights;
  readonly #dispatcher: Dispatcher;
  #scenes: Scenes | undefined;
  #takeResponse = async (_event: Paused) => false;

  private constructor(wire: Wire, latch: Latch | undefined, contextId: string, host: GateHost) {
    this.wire = wire;
    this.#latch = latch;
    this.contextId = contextId;
    this.#host = host;
    this.#flights = new Flights(host, this.#report);
    this.#dispatcher = new Dispatcher(host, this.#flights, this.#report);
  }

  /** Makes the context too. Fetch does not see a page that was loaded before the gate. */
  static async open(connection: Connection, host: GateHost, credentials: Credentials): Promise<Gate> {
    const context = connection.send("Target.createBrowserContext", toContextOptions(host.policy));
    const contextId = context.then(({ browserContextId }) => browserContextId);
    const [browserContextId, latch] = await Promise.all([contextId, setLatch(connection, contextId, host.policy)]);
    const wire = latch?.wire ?? connection;
    const gate = new Gate(wire, latch, browserContextId, host);
    // The connection's events are untyped, and this one is the same as a session's.
    (wire as Cdp).on("Fetch.requestPaused", (event) => gate.#meet(event));
    latch?.onForbidden((fence, url) => gate.#noteFenced(fence, url, false));
    answerChallenges(wire, credentials, {
      tell: (failure) => gate.#report.addAuthFailure(failure),
      askPerson: (origin) => gate.askForLogin?.(origin),
    });
    const patterns = listPatterns(host.policy, latch !== undefined);
    await wire.send("Fetch.enable", { patterns, handleAuthRequests: true });
    return gate;
  }

  get held(): Held | undefined {
    return this.#dispatcher.held;
  }

  /** Nothing that can write leaves before this is called. */
  followActions(scenes: Scenes): void {
    this.#scenes = scenes;
  }

  /** For each new target, before it runs. The commands are sent at once; a paused worker answers only when it runs. */
  async prepare(cdp: Cdp, type: string): Promise<void> {
    const finish = ({ requestId, errorText }: { requestId: string; errorText?: string }) =>
      unlessOver(() => this.#flights.finish(requestId, errorText));
    cdp.on("Network.loadingFinished", finish);
    cdp.on("Network.loadingFailed", finish);
    this.documents.watch(cdp);
    this.#marks.watch(cdp);
    cdp.on("Network.webSocketCreated", (socket) => {
      const url = socket.url.replace(REFUSED_SOCKET, "wss://");
      const fence = this.#host.policy.allowedDomains && findFence(url, this.#host.policy);
      if (fence) this.#noteFenced(fence, url, false);
    });
    this.#sockets.watch(cdp, {
      onMessage: ({ sending, mark, passage }) => void this.#check(sending, passage, cdp, async () => mark),
      onAnswer: (socket, isClosed) =>
        unlessOver(() => this.#flights.answerSocket(socket, isClosed ? "failed" : "answered")),
    });
    const sideDoors = closeSideDoors(cdp, type, this.#host.policy, this.#sockets.script);
    await Promise.all([cdp.send("Network.enable", NETWORK_BUFFERS), sideDoors]);
  }

  /** Each isolated world has its own copy of the APIs, so this comes before the model's code runs in one. */
  guardWorld(cdp: Cdp, worldName: string): Promise<unknown> {
    return guardWorld(cdp, worldName, this.#host.policy, this.#sockets.script);
  }

  /** The hook is offered each document's response, and returns true if it took that over, as for a download. */
  onResponse(hook: (event: Paused) => Promise<boolean>): void {
    this.#takeResponse = hook;
  }

  onHold(listener: () => void): void {
    this.#dispatcher.listeners.add(listener);
  }

  /** Sends the held request on its grant, which the host has stored. False if it did not leave. */
  release(): Promise<boolean> {
    return this.#dispatcher.release();
  }

  deny(): Promise<void> {
    return this.#dispatcher.deny();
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
  close(): Promise<void> {
    this.#flights.close();
    return this.#dispatcher.close();
  }

  async removeLatch(): Promise<void> {
    await this.#latch?.remove();
  }

  #meet(event: Paused): unknown {
    const { request, resourceType, networkId, redirectedRequestId } = event;
    const awaiting = this.#awaited.get(event.requestId) ?? this.#awaited.get(redirectedRequestId ?? "");
    if (awaiting) return awaiting(event);
    const passage = new PausedRequest(this.wire, event, this.#awaited);
    if (event.responseStatusCode !== undefined || event.responseErrorReason !== undefined) {
      return this.#receive(event, passage).catch(() => passage.abort());
    }
    const standIn = this.documents.meet(event);
    if (standIn !== undefined) return this.#fulfil(event, standIn).catch(() => passage.abort());
    const fence = findFence(request.url, this.#host.policy);
    if (fence) this.#noteFenced(fence, request.url, resourceType === "Document");
    if (fence) return passage.abort();

    const kind = KINDS[resourceType] ?? "other";
    // Most requests are images, scripts and styles, which only a rule for GET can stop.
    if (isRead(request.method) && kind === "other" && !guardsReads(this.#host.policy)) return passage.send(false);
    const sending: Sending = {
      ...{ method: request.method, url: request.url, kind, isHop: redirectedRequestId !== undefined },
      isReport: resourceType === "CSPViolationReport",
      body: readBody(request),
      readHeader: (name) => readHeader(request, name),
    };
    const isMarkable = kind === "call" || resourceType === "Ping";
    return this.#check(sending, passage, event.frameId, async () =>
      isMarkable ? this.#marks.find(networkId) : undefined,
    );
  }

  /** Whatever goes wrong here, the request does not leave. */
  async #check(sending: Sending, passage: Passage, source: string | Cdp, findMark: () => Promise<Mark | undefined>) {
    try {
      const scene = await this.#scenes?.findScene(source);
      if (!scene) return await passage.abort();
      const { policy, salt, redact, maskCodes } = this.#host;
      const ignored = policy.approve.flatMap((rule) => rule.ignore_fields);
      const request = await readRequest(sending, { redact, maskCodes, salt, ignored });
      // Most reads go whoever caused them, and need not wait for their mark.
      const mayBeHeld = policy.approve.some((rule) => rule.action) || isActingRead(request, null);
      const given = !isRead(request.method) || (request.method === "GET" && mayBeHeld) ? await findMark() : undefined;
      // A frame that came after an action's input takes its own load for the page's.
      const mark = given?.action === 0 && !scene.isFrameTold ? undefined : given;
      const cause = findCause(request, { ...scene, mark });
      const onWrite = () => request.kind === "page" && this.documents.markPosted(passage.ids.flow);
      await this.#dispatcher.dispatch({ passage, request, cause, page: scene.page.url, onWrite });
    } catch {
      await passage.abort();
    }
  }

  async #receive(event: Paused, { ids }: Passage): Promise<void> {
    const { requestId, responseStatusCode: status, responseErrorReason: error } = event;
    this.#flights.answer(ids, error ? toFailure(error) : (status ?? "failed"));
    const isPage = event.resourceType === "Document" && !error && !(status && status >= 300 && status < 400);
    if (isPage && (await this.#takeResponse(event))) return;
    await this.wire.send("Fetch.continueRequest", { requestId });
  }

  async #fulfil({ requestId }: Paused, html: string): Promise<void> {
    await this.wire.send("Fetch.fulfillRequest", {
      requestId,
      responseCode: 200,
      responseHeaders: [{ name: "content-type", value: "text/html; charset=utf-8" }],
      body: Buffer.from(html).toString("base64"),
    });
  }

  #noteFenced(fence: Fence, url: string, isPage: boolean): void {
    const parsed = URL.parse(url);
    const place = this.#host.redact(parsed?.host || parsed?.protocol || "an unreadable address").slice(0, 100);
    this.#report.addFenced(fence, place, isPage);
  }
}

function toFailure(error: string): WriteOutcome {
  return error === "Aborted" ? "cancelled" : NEVER_CONNECTED.includes(error) ? "unreached" : "failed";
}

/** Once the run is over, its host takes no more changes. The write stays unanswered, which is the safe side. */
function unlessOver(settle: () => void): void {
  try {
    settle();
  } catch {}
}
