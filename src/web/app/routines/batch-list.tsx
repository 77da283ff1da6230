import type { Belay } from "../../../client/belay.ts";
import type { Batch } from "../../../protocol/batches.ts";
import { formatAge, formatCount } from "../../format.ts";
import { Pager } from "../address.tsx";
import { usePolled, useTitle } from "../hooks.ts";
import { Badge, Empty, type Look, Rows, STATUS_LOOKS, Summary } from "../parts.tsx";

/** A batch is `completed` even if every row failed, and `running` while all it does is wait for a person. */
export function toBatchLook({ status, counts }: Batch): Look {
  if (status === "stopped") return ["Stopped", "warn"];
  if (status === "running" && counts.waiting_human > 0) return STATUS_LOOKS.waiting_human;
  if (status === "completed" && counts.failed > 0)
    return [`Ended, ${counts.failed.toLocaleString("en")} failed`, "bad"];
  return STATUS_LOOKS[status];
}

export function describeProgress({ counts: { completed, skipped, total } }: Batch): string {
  const done = `${completed.toLocaleString("en")} of ${formatCount(total, "row")} completed`;
  return skipped > 0 ? `${done}, ${skipped.toLocaleString("en")} skipped` : done;
}

export function BatchList({ belay, query }: { belay: Belay; query: URLSearchParams }) {
  const cursor = query.get("cursor") ?? undefined;
  const { value, error } = usePolled(() => belay.batches.list({ cursor }), [cursor]);
  useTitle("Batches");
  const rows = value?.batches.map((batch) => (
    <li key={batch.id}>
      <a class="row" href={`#/batches/${batch.id}`}>
        <Summary
          title={<strong>{batch.routine}</strong>}
          facts={[formatAge(batch.created_at), describeProgress(batch)]}
        />
        <Badge look={toBatchLook(batch)} />
      </a>
    </li>
  ));
  const empty = (
    <Empty title="No batches yet">
      Open one of your <a href="#/routines">routines</a>, and give it a CSV file.
    </Empty>
  );
  return (
    <main class="page">
      <h1>Batches</h1>
      <Rows name="Batches" rows={rows} error={error} empty={empty} />
      <Pager query={query} next={value?.next_cursor} />
    </main>
  );
}
