import type { Batch, BatchInput, BatchPage, BatchRow, RowPage, RowStatus } from "../protocol/batches.ts";
import { type KeyedOptions, toKeyHeader, toSegment, type WaitOptions } from "./calls.ts";
import type { RequestOptions, Transport } from "./transport.ts";

/** How long one request waits. Someone who shows progress needs the counts often, and anyone else only the end. */
const WAIT_SECONDS = { forProgress: 1, forEnd: 50 };

interface PageOptions extends RequestOptions {
  limit?: number;
  cursor?: string;
}

interface RowOptions extends RequestOptions {
  status?: RowStatus;
}

interface FollowBatchOptions {
  /** Gets the batch at first, and then whenever it has changed, about once a second. */
  onProgress?(batch: Batch): unknown;
  signal?: AbortSignal;
}

export class Batches {
  readonly #transport: Transport;

  constructor(transport: Transport) {
    this.#transport = transport;
  }

  /** Starts a routine for each of `inputs`, or for each row of the uploaded CSV `file`. */
  async create(request: BatchInput, { wait, after, ...options }: KeyedOptions = {}): Promise<Batch> {
    const call = { ...options, query: { wait, after }, json: request, headers: toKeyHeader(options) };
    return this.#transport.json("POST", "/v1/batches", call);
  }

  async get(id: string, { wait, after, ...options }: WaitOptions = {}): Promise<Batch> {
    return this.#transport.json("GET", toPath(id), { ...options, query: { wait, after } });
  }

  /** Waits until the batch has completed, stopped or been cancelled, also across a restart. Aborting leaves it running. */
  async follow(id: string, { onProgress, signal }: FollowBatchOptions = {}): Promise<Batch> {
    const wait = onProgress ? WAIT_SECONDS.forProgress : WAIT_SECONDS.forEnd;
    const retrySeconds = this.#transport.reconnectSeconds;
    let batch = await this.get(id, { signal });
    await onProgress?.(batch);
    while (batch.status === "running") {
      const after = batch.last_seq;
      batch = await this.get(id, { wait, after, signal, retrySeconds });
      if (batch.last_seq !== after) await onProgress?.(batch);
    }
    return batch;
  }

  list({ limit, cursor, ...options }: PageOptions = {}): Promise<BatchPage> {
    return this.#transport.json("GET", "/v1/batches", { ...options, query: { limit, cursor } });
  }

  async rowPage(id: string, { status, limit, cursor, ...options }: RowOptions & PageOptions = {}): Promise<RowPage> {
    return this.#transport.json("GET", `${toPath(id)}/rows`, { ...options, query: { status, limit, cursor } });
  }

  /** Every row in order, read a page at a time. */
  async *rows(id: string, options: RowOptions = {}): AsyncGenerator<BatchRow, void> {
    let cursor: string | undefined;
    do {
      const page = await this.rowPage(id, { ...options, cursor });
      yield* page.rows;
      cursor = page.next_cursor ?? undefined;
    } while (cursor);
  }

  /** Every row as CSV. Read the reply with `text()` or `body`. */
  async csv(id: string, { status, ...options }: RowOptions = {}): Promise<Response> {
    const call = { ...options, query: { status }, headers: { accept: "text/csv" } };
    return this.#transport.open("GET", `${toPath(id)}/rows`, call);
  }

  /** Retries the failed rows, and lets a stopped batch go on. Tried once: a repeat would retry what has failed since. */
  async retry(id: string, { wait, after, ...options }: WaitOptions = {}): Promise<Batch> {
    return this.#transport.json("POST", `${toPath(id)}/retry`, { retrySeconds: 0, ...options, query: { wait, after } });
  }

  async cancel(id: string, options?: RequestOptions): Promise<Batch> {
    return this.#transport.json("POST", `${toPath(id)}/cancel`, options);
  }

  /** Cancels the batch if need be, and erases it with the sessions of its rows. */
  async delete(id: string, options?: RequestOptions): Promise<void> {
    return this.#transport.delete(toPath(id), options);
  }
}

function toPath(id: string): string {
  return `/v1/batches/${toSegment(id)}`;
}
