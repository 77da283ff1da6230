import type { Belay } from "../../../client/belay.ts";
import type { Batch } from "../../../protocol/batches.ts";
import { formatCost, formatCount, formatTime } from "../../format.ts";
import { useAction, usePolled, useTitle } from "../hooks.ts";
import { Absent, Badge, isGone, Problem, Stats, saveFile } from "../parts.tsx";
import { describeProgress, toBatchLook } from "./batch-list.tsx";
import { BatchRows, ROW_LOOKS } from "./batch-rows.tsx";

const IN_THE_BAR = ["completed", "skipped", "failed", "cancelled", "waiting_human", "running"] as const;

export function BatchView({ belay, id, query }: { belay: Belay; id: string; query: URLSearchParams }) {
  const { value: batch, error, refresh } = usePolled(() => belay.batches.get(id), []);
  useTitle(batch ? toBatchLook(batch)[0] : "Batch");
  if (!batch || isGone(error)) {
    return (
      <Absent noun="batch" error={error}>
        It was erased, or the link is wrong or too old. <a href="#/batches">Show all batches</a>
      </Absent>
    );
  }
  const { counts, stopped, usage } = batch;
  const [name, version] = batch.routine.toLowerCase().split("@");
  const routine = `#/routines/${name}`;
  return (
    <main class="page">
      <div class="spread">
        <div class="actions" role="status">
          <Badge look={toBatchLook(batch)} />
          <code class="muted">{batch.id}</code>
        </div>
        <Commands belay={belay} batch={batch} refresh={refresh} />
      </div>
      <h1>{describeProgress(batch)}</h1>
      <div class="progress" aria-hidden="true">
        {IN_THE_BAR.filter((status) => counts[status] > 0).map((status) => (
          <span
            key={status}
            class={ROW_LOOKS[status][1]}
            style={{ width: `${(100 * counts[status]) / counts.total}%` }}
          />
        ))}
      </div>
      <Stats
        values={{
          Routine: <a href={version ? `${routine}?version=${version}` : routine}>{batch.routine}</a>,
          "Rows at once": batch.concurrency,
          Tokens: (usage.input_tokens + usage.output_tokens).toLocaleString("en"),
          Cost: formatCost(usage.cost_usd),
          Started: formatTime(batch.created_at),
        }}
      />
      <Problem error={error} />
      {stopped && (
        <p class="notice warn" role="alert">
          {stopped.reason === "review" ? (
            <>
              It stopped because a model wrote new code. <a href={routine}>Review that code</a>, and then press “Go on”.
            </>
          ) : (
            stopped.message
          )}
        </p>
      )}
      {counts.waiting_human > 0 && (
        <p class="notice warn">
          A person has to answer{" "}
          <a href={`#/batches/${id}?status=waiting_human`}>{formatCount(counts.waiting_human, "row")}</a>.
        </p>
      )}
      <BatchRows belay={belay} batch={batch} query={query} />
    </main>
  );
}

function Commands({ belay, batch, refresh }: { belay: Belay; batch: Batch; refresh: () => void }) {
  const { id, status, counts } = batch;
  const { busy, error, press } = useAction();
  const isOver = status === "completed" || status === "cancelled";
  const mayRetry = status === "stopped" || (status !== "cancelled" && counts.failed > 0);
  const retry = press(() => belay.batches.retry(id).then(refresh));
  const download = press(async () => saveFile(`${id}.csv`, await (await belay.batches.csv(id)).blob()));
  const cancel = press(
    () => belay.batches.cancel(id).then(refresh),
    "Cancel this batch? It cannot go on afterwards. What its rows have sent stays sent.",
  );
  const erase = press(async () => {
    await belay.batches.delete(id);
    location.hash = "/batches";
  }, "Erase this batch, with its results and the runs of its rows, for good?");
  const retried = formatCount(counts.failed, "failed row");
  return (
    <div class="actions">
      {mayRetry && (
        <button type="button" class="small primary" disabled={busy} onClick={retry}>
          {status !== "stopped" ? `Retry ${retried}` : counts.failed > 0 ? `Go on, and retry ${retried}` : "Go on"}
        </button>
      )}
      <button type="button" class="small" disabled={busy} onClick={download}>
        Download CSV
      </button>
      <button type="button" class="small danger" disabled={busy} onClick={isOver ? erase : cancel}>
        {isOver ? "Erase" : "Cancel"}
      </button>
      <Problem error={error} />
    </div>
  );
}
