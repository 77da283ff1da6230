import { batchOf } from "../durable/batch-stub.ts";
import { NO_WAIT } from "../durable/session-stub.ts";
import { registryOf } from "../durable/stubs.ts";
import { Batch, BatchListQuery, BatchPage, BatchRequest, RowPage, RowsQuery } from "../protocol/batches.ts";
import { Refusal } from "../protocol/errors.ts";
import { nameOfRoutine, requireListed } from "../protocol/key-rights.ts";
import { LIMITS } from "../protocol/limits.ts";
import { TOOLS } from "./mcp/tools.ts";
import { define, NoFields } from "./operation.ts";
import type { Context } from "./request.ts";
import { streamRowsCsv, wantsCsv } from "./rows-csv.ts";
import { chooseId, Wait } from "./sessions.ts";

const WAITS = {
  description:
    "With wait, the reply comes once the batch is not running, or a row has begun to wait for a person later than `after`.",
  query: Wait,
  reply: Batch,
};

function batchIn(c: Context) {
  const id = c.req.param("id")?.trim() ?? "";
  if (!/^bat_[\da-f]{24}$/.test(id)) throw new Refusal("not_found", "There is no such batch.");
  return batchOf(c.env, id);
}

/** A batch that is being erased is still on the list. */
function omitErased(error: unknown): never[] {
  if (error instanceof Refusal && error.data.code === "not_found") return [];
  throw error;
}

export const batches = [
  define("POST /v1/batches", "createBatch", "key", "Run a routine once for each row", {
    needs: ["run"],
    ...WAITS,
    headers: ["Idempotency-Key"],
    body: BatchRequest,
    maxBodyBytes: LIMITS.batch_bytes,
    status: 201,
    refusals: ["key_policy", "not_found"],
    async handle({ c, owner, caller, key, query, body }) {
      requireListed(caller.key, "routines", nameOfRoutine(body.routine), "routine");
      const id = chooseId("bat", caller, key);
      const creation = { id, owner, origin: new URL(c.req.url).origin, keyId: caller.key?.id, request: body };
      const { batch, isNew } = await batchOf(c.env, id).create(creation, query);
      if (key && !isNew) c.status(200);
      return batch;
    },
    tool: TOOLS.createBatch,
  }),
  define("GET /v1/batches", "listBatches", "key", "Batches, newest first", {
    needs: ["read"],
    query: BatchListQuery,
    reply: BatchPage,
    async handle({ c, owner, query }) {
      const { ids, next_cursor } = await registryOf(c.env, owner).listBatches(query);
      const found = await Promise.all(ids.map((id) => batchOf(c.env, id).read(owner, NO_WAIT).catch(omitErased)));
      return { batches: found.flat(), next_cursor };
    },
    tool: TOOLS.listBatches,
  }),
  define("GET /v1/batches/:id", "getBatch", "key", "The batch", {
    needs: ["read"],
    ...WAITS,
    refusals: ["limit_reached"],
    handle: ({ c, owner, query }) => batchIn(c).read(owner, query),
    tool: TOOLS.getBatch,
  }),
  define("GET /v1/batches/:id/rows", "listRows", "key", "The rows, with their results", {
    needs: ["read"],
    description: "With Accept: text/csv, all rows from the cursor on, in one file.",
    query: RowsQuery,
    reply: [RowPage, "text/csv"],
    async handle({ c, owner, caller, query }) {
      const batch = batchIn(c);
      c.header("vary", "accept");
      if (!wantsCsv(c)) return c.json(await batch.rows(caller, query));
      const readPage = (cursor = query.cursor) => batch.rows(caller, { ...query, limit: LIMITS.page_size, cursor });
      return c.body(await streamRowsCsv(await batch.fields(owner), readPage), 200, {
        "content-type": "text/csv; charset=utf-8",
        "content-disposition": `attachment; filename="${c.req.param("id")?.trim()}.csv"`,
      });
    },
    tool: TOOLS.listRows,
  }),
  define("POST /v1/batches/:id/retry", "retryBatch", "key", "Retry the failed rows, and go on", {
    needs: ["run"],
    ...WAITS,
    body: NoFields,
    refusals: ["key_policy", "invalid_state"],
    handle: ({ c, caller, query }) => batchIn(c).retry(caller, query),
    tool: TOOLS.retryBatch,
  }),
  define("POST /v1/batches/:id/cancel", "cancelBatch", "key", "Cancel the rows that have not ended", {
    needs: ["run"],
    ...WAITS,
    body: NoFields,
    handle: ({ c, owner, query }) => batchIn(c).cancel(owner, query),
    tool: TOOLS.cancelBatch,
  }),
  define("DELETE /v1/batches/:id", "deleteBatch", "key", "Cancel if need be, and erase it with its rows' sessions", {
    needs: ["run"],
    handle: ({ c, owner }) => batchIn(c).erase(owner),
  }),
];
