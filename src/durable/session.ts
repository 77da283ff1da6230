import { DurableObject } from "cloudflare:workers";
import { Buffer } from "node:buffer";
import { within } from "../agent/index.ts";
import { hashJson } from "../crypto/ids.ts";
import { UnknownSecret } from "../crypto/keyring.ts";
import { Refusal } from "../protocol/errors.ts";
import { PING } from "../protocol/events.ts";
import type { Holder } from "../protocol/key-rights.ts";
import { LIMITS } from "../protocol/limits.ts";
import type { MessageRequest, PageQuery, RespondRequest } from "../protocol/requests.ts";
import { schemaVersion } from "./database.ts";
import type { Caller, Env, SocketRequest } from "./env.ts";
import { log } from "./log.ts";
import { toReply } from "./rpc.ts";
import { listSafePoints } from "./session/browser/safe-points.ts";
import { LIVE_TAG } from "./session/browser/takeover.ts";
import { admitSession, type Creation, recallRequest, storeSession } from "./session/control/create.ts";
import { cancelRun, startErasing } from "./session/control/endings.ts";
import { isErasing } from "./session/control/phases.ts";
import { audienceOf, requireCopying } from "./session/control/rights.ts";
import { pause, sendMessage } from "./session/control/steering.ts";
import { Supervisor, type Wait } from "./session/control/supervisor.ts";
import { UnreadableSession } from "./session/control/unreadable.ts";
import { type CommandResult, respond, resume, startTakeover } from "./session/interrupts/interrupts.ts";
import { describeAsked } from "./session/interrupts/link-view.ts";
import { readReplay } from "./session/output/replay.ts";
import { hasRoom } from "./session/output/subscribers.ts";
import { assignmentOf, listEvents } from "./session/output/view.ts";
import { listDeliveries } from "./session/output/webhook.ts";
import { readLabel } from "./session/storage/label.ts";
import { Store } from "./session/storage/store.ts";

const ERASE_WAIT_MS = 10_000;
const ALARM_RETRY_MS = 60_000;

const noSuchSession = () => new Refusal("not_found", "There is no such session.");

/** One session. This class only checks who asks, and hands each call to a module under ./session. */
export class Session extends DurableObject<Env> {
  #stored: Supervisor | UnreadableSession | undefined;
  #admission: Promise<unknown> = Promise.resolve();

  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env);
    ctx.setWebSocketAutoResponse(new WebSocketRequestResponsePair("ping", PING));
  }

  /** What a Worker of 0.1.0 calls, while a deploy spreads. */
  create(creation: Creation, wait: Wait) {
    return this.start(creation, wait);
  }

  /** An object of 0.1.0 lacks this name, and so refuses a request whose policy it would ignore. */
  start(creation: Creation, wait: Wait, caller: Holder = { owner: creation.owner }) {
    return toReply(async () => {
      const isNew = await this.#admit(creation);
      if (this.#stored instanceof Supervisor && isErasing(this.#stored.store.state))
        throw new Refusal("unavailable", "This key's session is being deleted. Try again.");
      const supervisor = this.#open(creation);
      if (supervisor.store.spec.digest !== hashJson(creation.request)) {
        throw new Refusal("idempotency_conflict", "This Idempotency-Key came with another body.", {
          session_id: creation.id,
        });
      }
      return { isNew, session: await supervisor.view(this.#audienceOf(caller), wait) };
    });
  }

  read(caller: Caller, wait: Wait) {
    return this.#command(caller, wait, () => {});
  }

  respond(caller: Holder, wait: Wait, request: RespondRequest) {
    return this.#command(caller, wait, (store) => respond(store, request, caller));
  }

  resume(caller: Holder, wait: Wait, safePointId: string) {
    return this.#command(caller, wait, (store) => resume(store, safePointId, caller));
  }

  pause(caller: Holder, wait: Wait) {
    return this.#command(caller, wait, (store) => pause(store, caller));
  }

  cancel(caller: Caller, wait: Wait) {
    return this.#command(caller, wait, (store) => cancelRun(store));
  }

  message(caller: Holder, wait: Wait, request: MessageRequest, key: string) {
    return this.#command(caller, wait, (store) => sendMessage(store, request, key, caller));
  }

  erase(caller: Caller) {
    return toReply(async () => {
      const stored = this.#find();
      if (stored instanceof UnreadableSession) {
        if ("owner" in caller && (await stored.eraseFor(caller.owner))) return;
        throw noSuchSession();
      }
      const { store } = this.#open(caller);
      startErasing(store);
      await within(ERASE_WAIT_MS).until(store, () => store.erased);
    });
  }

  /** For a routine that is made from this session. */
  request(caller: Holder) {
    return toReply(() => {
      const { store } = this.#open(caller);
      requireCopying(caller.key, store);
      return recallRequest(store);
    });
  }

  events(caller: Caller, page: PageQuery) {
    return toReply(() => listEvents(this.#open(caller).store, page, this.#audienceOf(caller)));
  }

  assignment(caller: Caller) {
    return toReply(() => assignmentOf(this.#open(caller).store));
  }

  replay(caller: Caller, page: PageQuery) {
    return toReply(() => readReplay(this.#open(caller).store, page, this.#audienceOf(caller)));
  }

  writes(caller: Caller) {
    return toReply(() => this.#open(caller).store.writes.list());
  }

  actions(caller: Caller) {
    return toReply(() => this.#open(caller).store.writes.listActions());
  }

  safePoints(caller: Caller) {
    return toReply(() => listSafePoints(this.#open(caller).store));
  }

  deliveries(caller: Caller) {
    return toReply(() => listDeliveries(this.#open(caller).store));
  }

  screenshot(caller: Caller, name: string) {
    return toReply(() => this.#open(caller).browser.files.readScreenshot(name));
  }

  // The next four serve an answer link. Its signature is checked by the route, and names the safe point.

  asked(safePointId: string) {
    return toReply(() => describeAsked(this.#open().store, safePointId));
  }

  askedScreenshot(safePointId: string) {
    return toReply((): Uint8Array | null => {
      const { store } = this.#open();
      const jpeg = describeAsked(store, safePointId).screenshot && store.records.get("screenshot");
      return jpeg ? new Uint8Array(Buffer.from(jpeg, "base64")) : null;
    });
  }

  answer(safePointId: string, answer: Record<string, unknown>) {
    return toReply(() => respond(this.#open().store, { safe_point_id: safePointId, answer, resume: true }, "link"));
  }

  takeOver(safePointId: string) {
    return toReply(() => startTakeover(this.#open().store, safePointId));
  }

  /** From Slots. False means that there is no session here that can run, and so nothing to hold for it. */
  nudge() {
    return toReply(() => {
      const stored = this.#find();
      if (stored instanceof Supervisor) stored.nudge();
      else if (stored) void this.ctx.storage.setAlarm(Date.now() + 1);
      return stored instanceof Supervisor;
    });
  }

  override async fetch(request: Request): Promise<Response> {
    const wanted: SocketRequest = JSON.parse(new URL(request.url).searchParams.get("for") ?? "");
    const { 0: theirs, 1: ours } = new WebSocketPair();
    const reply = await toReply(() =>
      "caller" in wanted
        ? this.#open(wanted.caller).subscribers.add(ours, { ...wanted, audience: this.#audienceOf(wanted.caller) })
        : this.#open().takeover.add(ours, wanted.safePointId),
    );
    return "refusal" in reply ? Response.json(reply) : new Response(null, { status: 101, webSocket: theirs });
  }

  override async webSocketMessage(socket: WebSocket, message: string | ArrayBuffer): Promise<void> {
    if (typeof message !== "string" || message.length > LIMITS.socket_message_bytes) {
      socket.close(1009, `Messages are text of at most ${LIMITS.socket_message_bytes} bytes.`);
    } else if (this.ctx.getTags(socket).includes(LIVE_TAG)) {
      const stored = this.#find();
      if (stored instanceof Supervisor) await stored.takeover.receive(message);
    } else if (message.trim().toLowerCase() !== "ping")
      socket.close(1008, "This socket only sends events. Commands go over HTTP.");
    else if (hasRoom(socket)) socket.send(PING);
  }

  /** The runtime gives a failing alarm up after six tries, so this one never fails. */
  override async alarm(): Promise<void> {
    try {
      await this.#find()?.wake();
    } catch (error) {
      log(this.ctx.id.name ?? "", "The session could not be opened", { error: String(error) });
      await this.ctx.storage.setAlarm(Date.now() + ALARM_RETRY_MS);
    }
  }

  /** Gives whether the session is new. Requests with one key take turns, or the second would be the first's duplicate. */
  #admit(creation: Creation): Promise<boolean> {
    const admission = this.#admission.then(async () => {
      if (this.#find()) return false;
      const first = await admitSession(this.env, creation);
      this.#stored = new Supervisor(this.ctx, storeSession(this.ctx.storage, this.env, first));
      return true;
    });
    this.#admission = admission.catch(() => {});
    return admission;
  }

  // biome-ignore lint/suspicious/noConfusingVoidType: some commands have nothing to say.
  #command(caller: Caller, wait: Wait, carryOut: (store: Store) => CommandResult | void) {
    return toReply(async () => {
      const supervisor = this.#open(caller);
      const result = carryOut(supervisor.store) || {};
      return { ...(await supervisor.view(audienceOf(caller, supervisor.store), wait)), ...result };
    });
  }

  #audienceOf(caller: Caller) {
    return audienceOf(caller, this.#open(caller).store);
  }

  #find(): Supervisor | UnreadableSession | undefined {
    const { ctx, env } = this;
    if ((this.#stored instanceof Supervisor ? this.#stored.store : this.#stored)?.erased) this.#stored = undefined;
    if (this.#stored || schemaVersion(ctx.storage) === 0) return this.#stored;
    try {
      this.#stored = new Supervisor(ctx, new Store(ctx.storage, env));
    } catch (error) {
      const id = ctx.id.name ?? readLabel(ctx.storage.sql)?.id;
      if (!(error instanceof UnknownSecret) || !id) throw error;
      this.#stored = new UnreadableSession(id, ctx.storage, env);
    }
    return this.#stored;
  }

  /** Another owner's session is no different from none. */
  #open(caller?: Caller): Supervisor {
    const stored = this.#find();
    if (stored instanceof UnreadableSession) {
      const isAnothers = caller && "owner" in caller && stored.owner !== null && stored.owner !== caller.owner;
      throw isAnothers ? noSuchSession() : new UnknownSecret();
    }
    const spec = stored?.store.spec;
    const isTheirs = !caller || ("owner" in caller ? caller.owner === spec?.owner : caller.nonce === spec?.nonce);
    if (!stored || !isTheirs || isErasing(stored.store.state)) throw noSuchSession();
    return stored;
  }
}
