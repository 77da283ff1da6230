import type { ZodType } from "zod";
import type { Action, Warning, Write } from "../protocol/actions.ts";
import type { Diagnosis } from "../protocol/doctor.ts";
import type { SessionEvent } from "../protocol/events.ts";
import type { Status } from "../protocol/lifecycle.ts";
import type {
  ActionList,
  Assignment,
  Delivery,
  EventPage,
  ProfileInfo,
  Replay,
  SafePointList,
  SessionPage,
  SlotCounts,
} from "../protocol/replies.ts";
import type { CreateInput, RunLimits } from "../protocol/requests.ts";
import type { FileInfo, Result, Session } from "../protocol/session.ts";
import { Batches } from "./batches.ts";
import { type KeyedOptions, toKeyHeader, toSegment, type WaitOptions } from "./calls.ts";
import { BelayError } from "./error.ts";
import { streamEvents } from "./events.ts";
import { type Answer, type FollowOptions, followSession } from "./follow.ts";
import { Keys, Routines, Schedules, Secrets } from "./stored.ts";
import { type BelayOptions, type RequestOptions, Transport } from "./transport.ts";

interface PageOptions extends RequestOptions {
  after?: number;
  limit?: number;
}

export interface ListFilter {
  status?: Status;
  success?: boolean;
  created_after?: string;
  created_before?: string;
  metadata?: Record<string, string | number | boolean>;
  limit?: number;
  cursor?: string;
}

export interface RunOptions<Data> extends Omit<FollowOptions, "after"> {
  /** Becomes the session's `output_schema`, and parses the result's `data`. */
  schema?: ZodType<Data>;
  idempotencyKey?: string;
}

/** `data` fits the schema only when the task succeeded. Read `warnings` before you trust `success`. */
export type RunResult<Data = unknown> = Omit<Result, "success" | "data"> & {
  actions: Action[];
  warnings: Warning[];
  session: Session;
} & ({ success: true; data: Data } | { success: false; data: unknown });

/** A client of one Belay service. Methods that change something are safe to repeat, and repeat themselves. */
export class Belay {
  readonly routines: Routines;
  readonly batches: Batches;
  readonly schedules: Schedules;
  readonly secrets: Secrets;
  readonly keys: Keys;
  readonly #transport: Transport;

  constructor(options: BelayOptions) {
    this.#transport = new Transport(options);
    this.routines = new Routines(this.#transport);
    this.batches = new Batches(this.#transport);
    this.schedules = new Schedules(this.#transport);
    this.secrets = new Secrets(this.#transport);
    this.keys = new Keys(this.#transport);
  }

  /** Does a task and gives its result. Throws if the run ends in `error` or is cancelled. Aborting cancels it. */
  async run<Data = unknown>(task: string | CreateInput, options: RunOptions<Data> = {}): Promise<RunResult<Data>> {
    const { schema, signal, idempotencyKey } = options;
    const request = typeof task === "string" ? { task } : task;
    const output_schema = schema?.toJSONSchema({ io: "input" }) ?? request.output_schema;
    signal?.throwIfAborted();
    // Not abortable: without the reply there would be no id to cancel.
    const { id } = await this.create({ ...request, output_schema }, { idempotencyKey });
    const session = await this.follow(id, options).catch(async (error) => {
      if (signal?.aborted) await this.cancel(id);
      throw error;
    });
    const { result, error } = session;
    if (session.status !== "completed" || !result) {
      throw new BelayError(error?.code ?? "cancelled", error?.message ?? "The session was cancelled.", { session });
    }
    const common = { actions: [], warnings: [], ...result, session };
    if (!result.success) return { ...common, success: false };
    // Without a schema, Data is unknown.
    const parsed = (await schema?.safeParseAsync(result.data)) ?? { success: true, data: result.data as Data };
    if (parsed.success) return { ...common, success: true, data: parsed.data };
    const problems = parsed.error.issues.map(({ path, message }) => `${["data", ...path].join(".")}: ${message}`);
    throw new BelayError("invalid_result", problems.join("; "), { session, cause: parsed.error });
  }

  /** Follows a session until it has ended, however it ends, and gives it. Aborting leaves it running. */
  async follow(id: string, options: FollowOptions = {}): Promise<Session> {
    return followSession(this.#transport, toPath(id), options);
  }

  /** The backlog and then live events, each once and in order, until the session has ended. Reconnects by itself. */
  events(id: string, options: RequestOptions & { after?: number } = {}): AsyncGenerator<SessionEvent, void> {
    return streamEvents(this.#transport, toPath(id), options);
  }

  async create(task: string | CreateInput, options: KeyedOptions = {}): Promise<Session> {
    return this.#post("/v1/sessions", typeof task === "string" ? { task } : task, options, toKeyHeader(options));
  }

  async get(id: string, { wait, after, ...options }: WaitOptions = {}): Promise<Session> {
    return this.#transport.json("GET", toPath(id), { ...options, query: { wait, after } });
  }

  list({ metadata = {}, ...filter }: ListFilter = {}, options?: RequestOptions): Promise<SessionPage> {
    const tags = Object.entries(metadata).map(([key, value]) => [`metadata.${key}`, value]);
    const query = { ...filter, ...Object.fromEntries(tags) };
    return this.#transport.json("GET", "/v1/sessions", { ...options, query });
  }

  /** Cancels the session if need be, and erases it. */
  async delete(id: string, options?: RequestOptions): Promise<void> {
    return this.#transport.delete(toPath(id), options);
  }

  async respond(id: string, safePointId: string, answer: Answer, options: WaitOptions & { resume?: boolean } = {}) {
    return this.#post(`${toPath(id)}/respond`, { safe_point_id: safePointId, answer, resume: options.resume }, options);
  }

  async resume(id: string, safePointId: string, options?: WaitOptions): Promise<Session> {
    return this.#post(`${toPath(id)}/resume`, { safe_point_id: safePointId }, options);
  }

  async pause(id: string, options?: WaitOptions): Promise<Session> {
    return this.#post(`${toPath(id)}/pause`, undefined, options);
  }

  async cancel(id: string, options?: WaitOptions): Promise<Session> {
    return this.#post(`${toPath(id)}/cancel`, undefined, options);
  }

  /** Steers a running session, or starts a new run of an ended one. */
  async message(
    id: string,
    text: string,
    options: KeyedOptions & { limits?: Partial<RunLimits> } = {},
  ): Promise<Session> {
    return this.#post(`${toPath(id)}/messages`, { text, limits: options.limits }, options, toKeyHeader(options));
  }

  async eventPage(id: string, { after, limit, ...options }: PageOptions = {}): Promise<EventPage> {
    return this.#transport.json("GET", `${toPath(id)}/events`, { ...options, query: { after, limit } });
  }

  async replay(id: string, { after, limit, ...options }: PageOptions = {}): Promise<Replay> {
    return this.#transport.json("GET", `${toPath(id)}/replay`, { ...options, query: { after, limit } });
  }

  async screenshot(id: string, name: string, options?: RequestOptions): Promise<Blob> {
    return (await this.#transport.open("GET", `${toPath(id)}/screenshots/${toSegment(name)}`, options)).blob();
  }

  async safePoints(id: string, options?: RequestOptions): Promise<SafePointList["safe_points"]> {
    return (await this.#transport.json<SafePointList>("GET", `${toPath(id)}/safe-points`, options)).safe_points;
  }

  /** The actions that wrote or tried to, each with its outcome. */
  async actions(id: string, options?: RequestOptions): Promise<Action[]> {
    return (await this.#transport.json<ActionList>("GET", `${toPath(id)}/actions`, options)).actions;
  }

  async writes(id: string, options?: RequestOptions): Promise<Write[]> {
    return (await this.#transport.json<{ writes: Write[] }>("GET", `${toPath(id)}/writes`, options)).writes;
  }

  /** What the session was asked to do: its task, start address, instructions, code or script, and input. */
  async assignment(id: string, options?: RequestOptions): Promise<Assignment> {
    return this.#transport.json("GET", `${toPath(id)}/assignment`, options);
  }

  async deliveries(id: string, options?: RequestOptions): Promise<Delivery[]> {
    const path = `${toPath(id)}/deliveries`;
    return (await this.#transport.json<{ deliveries: Delivery[] }>("GET", path, options)).deliveries;
  }

  slots(options?: RequestOptions): Promise<SlotCounts> {
    return this.#transport.json("GET", "/v1/slots", options);
  }

  /** Tries the service's browser, storage and model keys. Tried once, since it costs a browser and a few tokens. */
  doctor(options?: RequestOptions): Promise<Diagnosis> {
    return this.#transport.json("POST", "/v1/doctor", { retrySeconds: 0, ...options });
  }

  /** Tried once, since a repeat would store the file twice. */
  uploadFile(name: string, body: Blob | Uint8Array<ArrayBuffer> | string, options?: RequestOptions): Promise<FileInfo> {
    return this.#transport.json("POST", "/v1/files", { retrySeconds: 0, ...options, query: { name }, body });
  }

  /** Read the reply with `bytes()`, `text()` or `body`. */
  async downloadFile(id: string, options?: RequestOptions): Promise<Response> {
    return this.#transport.open("GET", `/v1/files/${toSegment(id)}`, options);
  }

  async deleteFile(id: string, options?: RequestOptions): Promise<void> {
    return this.#transport.delete(`/v1/files/${toSegment(id)}`, options);
  }

  async profiles(options?: RequestOptions): Promise<ProfileInfo[]> {
    return (await this.#transport.json<{ profiles: ProfileInfo[] }>("GET", "/v1/profiles", options)).profiles;
  }

  /** A saved login, as Playwright's `storageState`. */
  async getProfile(name: string, options?: RequestOptions): Promise<{ cookies: object[]; origins: object[] }> {
    return this.#transport.json("GET", `/v1/profiles/${toSegment(name)}`, options);
  }

  async putProfile(name: string, storageState: object, options?: RequestOptions): Promise<void> {
    const path = `/v1/profiles/${toSegment(name)}`;
    await (await this.#transport.open("PUT", path, { ...options, json: storageState })).body?.cancel();
  }

  async deleteProfile(name: string, options?: RequestOptions): Promise<void> {
    return this.#transport.delete(`/v1/profiles/${toSegment(name)}`, options);
  }

  #post(path: string, json: unknown, { wait, after, ...options }: WaitOptions = {}, headers = {}): Promise<Session> {
    return this.#transport.json("POST", path, { ...options, query: { wait, after }, json, headers });
  }
}

function toPath(id: string): string {
  return `/v1/sessions/${toSegment(id)}`;
}
