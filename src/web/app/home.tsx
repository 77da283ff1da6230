import type { Belay, ListFilter } from "../../client/belay.ts";
import { STATUSES } from "../../protocol/lifecycle.ts";
import type { SessionSummary } from "../../protocol/replies.ts";
import { formatAge, formatCost, formatCount, toHost } from "../format.ts";
import { bind, Pager } from "./address.tsx";
import { usePolled, useTitle } from "./hooks.ts";
import { NewTask } from "./new-task.tsx";
import { Empty, Rows, STATUS_LOOKS, Stats, StatusBadge, Summary } from "./parts.tsx";

const PAGE_SIZE = 25;

export function Home({ belay, query }: { belay: Belay; query: URLSearchParams }) {
  const slots = usePolled(() => belay.slots(), []);
  const list = usePolled(async () => belay.list(toFilter(query)), [query.toString()]);
  useTitle("Runs");
  return (
    <main class="page">
      <NewTask belay={belay} />
      <div class="spread">
        <h1>Runs</h1>
        {slots.value && (
          <Stats
            values={{
              Slots: `${slots.value.slots.used} of ${slots.value.slots.max}`,
              Browsers: `${slots.value.browsers.open} of ${slots.value.browsers.max}`,
              Queued: slots.value.queued,
            }}
          />
        )}
      </div>
      <Filters query={query} />
      <Rows
        name="Runs"
        rows={list.value?.sessions.map((session) => <Row key={session.id} session={session} />)}
        error={list.error ?? slots.error}
        empty={
          query.size > 0 ? (
            <Empty title="No run matches these filters">
              <a href="#/">Show all runs</a>
            </Empty>
          ) : (
            <Empty title="No runs yet">Start a task above. Those started through the API or MCP show here too.</Empty>
          )
        }
      />
      <Pager query={query} next={list.value?.next_cursor} />
    </main>
  );
}

function Filters({ query }: { query: URLSearchParams }) {
  return (
    <search class="filters">
      <label>
        Status
        <select {...bind(query, "status")}>
          <option value="">Any</option>
          {STATUSES.map((status) => (
            <option value={status}>{STATUS_LOOKS[status][0]}</option>
          ))}
          <option value="successful">Successful</option>
          <option value="unsuccessful">Unsuccessful</option>
        </select>
      </label>
      <label>
        Metadata
        <input placeholder="ticket=42" autocapitalize="off" {...bind(query, "metadata")} />
      </label>
      <label>
        From
        <input type="date" {...bind(query, "from")} />
      </label>
      <label>
        To
        <input type="date" {...bind(query, "to")} />
      </label>
    </search>
  );
}

function toFilter(query: URLSearchParams): ListFilter {
  const { status, metadata, from, to, cursor } = Object.fromEntries(query);
  const [, key, value = ""] = /^(.+?)\s*=\s*(.*)$/.exec(metadata ?? "") ?? [];
  if (metadata && !key) throw new Error("Write the metadata filter as key=value, such as ticket=42.");
  return {
    status: STATUSES.find((known) => known === status),
    success: status?.endsWith("successful") ? status === "successful" : undefined,
    metadata: key ? { [key]: value } : {},
    // Days begin and end in the reader's time zone.
    created_after: from && new Date(`${from}T00:00:00`).toISOString(),
    created_before: to && new Date(`${to}T23:59:59.999`).toISOString(),
    limit: PAGE_SIZE,
    cursor,
  };
}

function Row({ session }: { session: SessionSummary }) {
  const { id, task, step, usage, created_at } = session;
  const facts = [
    formatAge(created_at),
    toHost(session.url),
    formatCount(step, "step"),
    usage.cost_usd ? formatCost(usage.cost_usd) : "",
  ];
  return (
    <li>
      <a class="row" href={`#/sessions/${id}`}>
        <Summary title={task ?? "A script or a program"} facts={facts} />
        <StatusBadge status={session.status} success={session.success} />
      </a>
    </li>
  );
}
