import type { Belay } from "../../../client/belay.ts";
import type { Batch, BatchRow, RowStatus } from "../../../protocol/batches.ts";
import { formatCount, formatValues, shorten } from "../../format.ts";
import { bind, go } from "../address.tsx";
import { usePolled } from "../hooks.ts";
import { Badge, Empty, type Look, Rows, STATUS_LOOKS, Summary } from "../parts.tsx";

const PAGE_SIZE = 50;
/** More than two lines show, and far less than a row may hold. */
const SHOWN_CHARS = 500;

export const ROW_LOOKS: Record<RowStatus, Look> = {
  pending: ["Pending", "plain"],
  running: STATUS_LOOKS.running,
  waiting_human: STATUS_LOOKS.waiting_human,
  completed: STATUS_LOOKS.completed,
  failed: ["Failed", "bad"],
  skipped: ["Skipped", "plain"],
  cancelled: STATUS_LOOKS.cancelled,
};
// Object.keys forgets which keys it has.
const STATUSES = Object.keys(ROW_LOOKS) as RowStatus[];

/** Rows count from 1 here, as they do in a file. Only one page is ever loaded. */
export function BatchRows({ belay, batch, query }: { belay: Belay; batch: Batch; query: URLSearchParams }) {
  const { id, counts } = batch;
  const status = STATUSES.find((known) => known === query.get("status"));
  const from = Math.max(1, Math.min(Number.parseInt(query.get("from") ?? "", 10) || 1, counts.total));
  const load = () => belay.batches.rowPage(id, { status, cursor: `${from - 1}`, limit: PAGE_SIZE });
  const { value, error } = usePolled(load, [status, from]);
  const filters = [undefined, ...STATUSES.filter((each) => counts[each] > 0 || each === status)];
  const turn = (label: string, row: number) => (
    <button type="button" class="small" onClick={() => go({ from: row > 1 ? `${row}` : "" })}>
      {label}
    </button>
  );
  return (
    <>
      <search class="actions counts">
        {filters.map((each) => (
          <button
            key={each ?? "all"}
            type="button"
            class="small"
            aria-pressed={each === status ? "true" : "false"}
            onClick={() => go({ status: each ?? "", from: "" })}
          >
            {each ? ROW_LOOKS[each][0] : "All"}{" "}
            <span class="muted">{counts[each ?? "total"].toLocaleString("en")}</span>
          </button>
        ))}
      </search>
      {(from > 1 || value?.next_cursor) && (
        <nav class="actions pages" aria-label="Pages">
          <label class="actions hint">
            From row{" "}
            <input class="small" type="number" min={1} max={counts.total} placeholder="1" {...bind(query, "from")} />
          </label>
          {from > 1 && (status ? turn("First", 1) : turn("Previous", from - PAGE_SIZE))}
          {value?.next_cursor && turn("Next", Number(value.next_cursor) + 1)}
        </nav>
      )}
      <Rows
        name="Rows"
        rows={value?.rows.map((row) => <Row key={row.index} row={row} />)}
        error={error}
        empty={<Empty title="No row matches this filter" />}
      />
    </>
  );
}

function Row({ row }: { row: BatchRow }) {
  const { index, input, session_id, status, result } = row;
  const warnings = result?.warnings?.length;
  const Tag = session_id ? "a" : "div";
  return (
    <li>
      <Tag class="row" href={session_id ? `#/sessions/${session_id}` : undefined}>
        <span class="number">{index + 1}</span>
        <Summary
          title={shorten(formatValues(input), SHOWN_CHARS)}
          facts={[shorten(describeOutcome(row), SHOWN_CHARS)]}
        />
        {warnings ? <Badge look={[formatCount(warnings, "warning"), "warn"]} /> : null}
        <Badge look={ROW_LOOKS[status]} />
      </Tag>
    </li>
  );
}

function describeOutcome({ status, interrupt, error, result }: BatchRow): string {
  if (status === "skipped") return "An earlier run had the same input.";
  return (
    interrupt?.message ??
    error?.message.split("\n", 1)[0] ??
    (result ? formatValues(result.data ?? result.message) : "")
  );
}
