import type { ErrorBody } from "../protocol/errors.ts";
import { BelayError } from "./error.ts";

const FIRST_DELAY_MS = 200;
const LONGEST_DELAY_MS = 5000;
/** How long past its `wait` a JSON request may stay unanswered before the connection counts as dead. */
const REPLY_SECONDS = 60;
const LOCAL_HOST = /^(localhost|\d+\.\d+\.\d+\.\d+|\[[\da-f:]+\])([:/]|$)/i;

export interface BelayOptions {
  /** Where the service runs, such as `http://127.0.0.1:8787`. */
  url: string;
  key: string;
  /** How long a request that is safe to repeat is tried again. 5 by default; 0 turns it off. */
  retrySeconds?: number;
  /** The same for an event stream that has been open, and so for a run that is being followed. 300 by default. */
  reconnectSeconds?: number;
  fetch?: (url: string, init: RequestInit) => Promise<Response>;
}

export interface RequestOptions {
  signal?: AbortSignal;
  retrySeconds?: number;
}

interface Call extends RequestOptions {
  query?: Record<string, string | number | boolean | undefined>;
  headers?: Record<string, string>;
  json?: unknown;
  body?: RequestInit["body"];
}

/** Sends requests, repeats those that failed in passing, and turns every failure into a BelayError. */
export class Transport {
  readonly reconnectSeconds: number;
  readonly #base: string;
  readonly #key: string;
  readonly #options: BelayOptions;

  constructor(options: BelayOptions) {
    this.#base = toBase(options.url ?? "");
    this.#key = (options.key ?? "").trim();
    if (!/^[!-~]+$/.test(this.#key)) {
      throw new BelayError("unauthorized", "key: must be an API key, in ASCII and with no spaces inside");
    }
    this.#options = options;
    this.reconnectSeconds = options.reconnectSeconds ?? 300;
  }

  /** Replies are not parsed against a schema, so that fields, codes and kinds of a later service pass through. */
  json<Reply>(method: string, path: string, call: Call = {}): Promise<Reply> {
    return this.#repeat(call, async () => {
      const deadline = AbortSignal.timeout(Math.ceil((Number(call.query?.wait ?? 0) + REPLY_SECONDS) * 1000));
      const limits = [call.signal, call.body === undefined && deadline].filter((limit) => !!limit);
      const response = await this.#send(method, path, { ...call, signal: AbortSignal.any(limits) });
      const text = await response.text();
      try {
        return JSON.parse(text);
      } catch {
        throw this.#notBelay(response);
      }
    });
  }

  /** For replies that are read as a stream, or have no body. */
  open(method: string, path: string, call: Call = {}): Promise<Response> {
    return this.#repeat(call, () => this.#send(method, path, call));
  }

  /** Tried once by default: after a lost reply, a repeat would report `not_found` for what it has just erased. */
  async delete(path: string, options?: RequestOptions): Promise<void> {
    await this.open("DELETE", path, { retrySeconds: 0, ...options });
  }

  async #send(method: string, path: string, { query = {}, headers, json, body, signal }: Call): Promise<Response> {
    const url = new URL(this.#base + path);
    for (const [name, value] of Object.entries(query)) if (value !== undefined) url.searchParams.set(name, `${value}`);
    const response = await (this.#options.fetch ?? fetch)(url.href, {
      method,
      headers: {
        authorization: `Bearer ${this.#key}`,
        ...(json !== undefined && { "content-type": "application/json" }),
        ...headers,
      },
      body: json === undefined ? body : JSON.stringify(json),
      // A redirect would turn a POST into a GET, or hand a task's secrets to another host.
      redirect: "manual",
      signal,
    });
    if (response.ok) return response;
    // Anything can stand at an address, so the body's shape is checked before it is used.
    const { error } = ((await response.json().catch(() => null)) ?? {}) as Partial<ErrorBody>;
    if (typeof error?.code !== "string") throw this.#notBelay(response);
    const details = { status: response.status, sessionId: error.session_id, fields: error.fields, cause: response };
    throw new BelayError(error.code, error.message, details);
  }

  async #repeat<Value>({ signal, retrySeconds }: Call, attempt: () => Promise<Value>): Promise<Value> {
    let deadline: number | undefined;
    for (let failures = 0; ; failures++) {
      try {
        return await attempt();
      } catch (thrown) {
        signal?.throwIfAborted();
        const error = thrown instanceof BelayError ? thrown : this.unreachable(thrown);
        const delayMs = chooseDelay(error, failures);
        deadline ??= Date.now() + (retrySeconds ?? this.#options.retrySeconds ?? 5) * 1000;
        if (Date.now() + delayMs > deadline) throw error;
        await sleep(delayMs, signal);
      }
    }
  }

  unreachable(cause: unknown): BelayError {
    const root = cause instanceof Error && cause.cause instanceof Error ? cause.cause : cause;
    const reason = root instanceof Error && root.message ? root.message : "no connection";
    return new BelayError("unreachable", `Cannot reach Belay at ${this.#base} (${reason}).`, { cause });
  }

  #notBelay(response: Response): BelayError {
    const { status } = response;
    const message = `${this.#base} did not answer as Belay does (HTTP ${status}). Check the address.`;
    return new BelayError("bad_reply", message, { status, cause: response });
  }
}

/** Reads an address as protocol/addresses.ts does, which would bring all of zod into a browser's bundle. */
function toBase(typed: string): string {
  const text = typed.trim();
  const full = text.includes("://") ? text : `${LOCAL_HOST.test(text) ? "http" : "https"}://${text}`;
  if (!URL.canParse(full) || !/^https?:/i.test(full)) {
    throw new BelayError("invalid_request", `url: must be an http or https address, not ${JSON.stringify(typed)}`);
  }
  const url = new URL(full);
  return url.origin + url.pathname.replace(/(\/v1)?\/*$/, "");
}

/** Infinity for a failure that another try would not mend. */
function chooseDelay({ code, status = 0, cause }: BelayError, failures: number): number {
  const askedSeconds = cause instanceof Response ? Number(cause.headers.get("retry-after")) : 0;
  if (askedSeconds > 0) return askedSeconds * 1000;
  const passing = code === "unreachable" || (status >= 500 && code !== "misconfigured");
  return passing ? backOff(failures) : Number.POSITIVE_INFINITY;
}

export function backOff(failures: number): number {
  return Math.min(FIRST_DELAY_MS * 2 ** failures, LONGEST_DELAY_MS) * (0.75 + Math.random() / 4);
}

export function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const timer = setTimeout(() => {
      signal?.removeEventListener("abort", stop);
      resolve();
    }, ms);
    function stop() {
      clearTimeout(timer);
      reject(signal?.reason);
    }
    signal?.addEventListener("abort", stop, { once: true });
  });
}
