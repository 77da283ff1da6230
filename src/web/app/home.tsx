import { useEffect } from "hono/jsx/dom";
import type { Belay, ListFilter } from "../../client/belay.ts";
import { STATUSES } from "../../protocol/lifecycle.ts";
import type { SessionSummary } from "../../protocol/replies.ts";
import { formatCost, formatCount, formatSpan, toHost } from "../format.ts";
import { NewTask } from "./new-task.tsx";
import { Empty, Problem, STATUS_LOOKS, Stats, StatusBadge, usePolled } from "./parts.tsx";

const PAGE_SIZE = 25;

/** The filters live in the address, so that Back and a bookmark bring them back. */
export function Home({ belay, route }: { belay: Belay; route: string }) {
  const query = new URLSearchParams(route.slice("#/?".length));
  const slots = usePolled(() => belay.slots(), []);
  const list = usePolled(async () => belay.list(toFilter(query)), [route]);
  const { sessions, next_cursor } = list.value ?? {};
  useEffect(() => {
    document.title = "Runs · Belay";
  }, []);

  function go(changes: Record<string, string>) {
    const entries = Object.entries({ ...Object.fromEntries(query), cursor: "", ...changes });
    location.hash = `/?${new URLSearchParams(entries.filter(([, value]) => value))}`;
  }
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
      <Filters query={query} onChange={go} />
      <Problem error={list.error ?? slots.error} />
      {!sessions ? (
        !list.error && <p class="muted">Loading…</p>
      ) : sessions.length > 0 ? (
        <ul class="rows" aria-label="Runs">
          {sessions.map((session) => (
            <Row key={session.id} session={session} />
          ))}
        </ul>
      ) : query.size > 0 ? (
        <Empty title="No run matches these filters">
          <a href="#/">Show all runs</a>
        </Empty>
      ) : (
        <Empty title="No runs yet">Start a task above. Those started through the API or MCP show here too.</Empty>
      )}
      <div class="actions">
        {query.has("cursor") && (
          <button type="button" class="small" onClick={() => go({})}>
            Newest
          </button>
        )}
        {next_cursor && (
          <button type="button" class="small" onClick={() => go({ cursor: next_cursor })}>
            Older
          </button>
        )}
      </div>
    </main>
  );
}

function Filters({ query, onChange }: { query: URLSearchParams; onChange: (changes: Record<string, string>) => void }) {
  function bind(name: string) {
    return {
      value: query.get(name) ?? "",
      // The `onChange` of Hono's JSX fires at every key, as React's does.
      ref: (control: HTMLInputElement | HTMLSelectElement | null) => {
        if (control) control.onchange = () => onChange({ [name]: control.value.trim() });
      },
    };
  }
  return (
    <search class="filters">
      <label>
        Status
        <select {...bind("status")}>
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
        <input placeholder="ticket=42" autocapitalize="off" {...bind("metadata")} />
      </label>
      <label>
        From
        <input type="date" {...bind("from")} />
      </label>
      <label>
        To
        <input type="date" {...bind("to")} />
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
  const age = Date.now() - Date.parse(created_at);
  const facts = [
    age < 60_000 ? "just now" : `${formatSpan(age)} ago`,
    toHost(session.url),
    formatCount(step, "step"),
    usage.cost_usd ? formatCost(usage.cost_usd) : "",
  ];
  return (
    <li>
      <a class="row" href={`#/sessions/${id}`}>
        <span class="grow">
          <span class="clip">{task ?? "A script"}</span>
          <span class="hint">{facts.filter(Boolean).join(" · ")}</span>
        </span>
        <StatusBadge status={session.status} success={session.success} />
      </a>
    </li>
  );
}
