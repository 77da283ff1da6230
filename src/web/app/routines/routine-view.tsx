import type { Belay } from "../../../client/belay.ts";
import { go } from "../address.tsx";
import { useAction, usePolled, useTitle } from "../hooks.ts";
import { Absent, Badge, isGone, Problem, Stats } from "../parts.tsx";
import { VERSION_LOOKS } from "./routine-list.tsx";
import { StartBatch, StartRun } from "./start.tsx";
import { Versions } from "./versions.tsx";

const LEARNING = { auto: "Automatic", review: "With review", off: "Off" };

export function RoutineView({ belay, name, query }: { belay: Belay; name: string; query: URLSearchParams }) {
  const { value: versions, error, refresh } = usePolled(() => belay.routines.versions(name), []);
  const action = useAction();
  useTitle(name);
  const current = versions?.find((version) => version.current);
  if (!versions || !current || isGone(error)) {
    return (
      <Absent noun="routine" error={error}>
        It was deleted, or the link is wrong. <a href="#/routines">Show all routines</a>
      </Absent>
    );
  }
  const awaited = versions.find(({ state }) => state === "awaiting_review");
  const shown = versions.find(({ version }) => `${version}` === query.get("version")) ?? awaited ?? current;
  const remove = action.press(async () => {
    await belay.routines.delete(name);
    location.hash = "/routines";
  }, `Delete ${name} with all its versions? It also forgets which inputs it has run, and its batches and schedules stop.`);
  async function use(version: number) {
    await belay.routines.use(name, version);
    go({ version: `${version}` });
    refresh();
  }
  const start = { belay, name, routine: current };
  return (
    <main class="page">
      <div class="spread">
        <div class="actions" role="status">
          <h1>{name}</h1>
          <Badge look={VERSION_LOOKS[current.state]} />
        </div>
        <button type="button" class="small danger" disabled={action.busy} onClick={remove}>
          Delete
        </button>
      </div>
      {current.task && <p class="prose">{current.task}</p>}
      <Stats
        values={{
          "Current version": current.version,
          Learning: LEARNING[current.learn],
          "Runs once for each": current.unique_by?.join(", ") || undefined,
          Profile: current.profile,
          Secrets: Object.keys(current.secrets).join(", ") || undefined,
        }}
      />
      <Problem error={action.error ?? error} />
      {awaited && (
        <p class="notice warn">
          A model wrote <a href={`#/routines/${name}?version=${awaited.version}`}>version {awaited.version}</a>, which
          awaits your review. Until you choose, runs use version {current.version} and batches stop.
        </p>
      )}
      <Versions versions={versions} shown={shown} onUse={use} />
      <div class="columns cards">
        <StartRun {...start} />
        <StartBatch {...start} />
      </div>
    </main>
  );
}
