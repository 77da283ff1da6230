import type { Belay } from "../../../client/belay.ts";
import type { RoutineVersion } from "../../../protocol/routines.ts";
import { formatAge } from "../../format.ts";
import { usePolled, useTitle } from "../hooks.ts";
import { Badge, Empty, type Look, Rows, Summary } from "../parts.tsx";

export const VERSION_LOOKS: Record<RoutineVersion["state"], Look> = {
  no_code: ["No code yet", "plain"],
  ready: ["Ready", "good"],
  on_trial: ["On trial", "busy"],
  awaiting_review: ["Awaiting review", "warn"],
  passed_over: ["Passed over", "plain"],
};

export function RoutineList({ belay }: { belay: Belay }) {
  const { value, error } = usePolled(() => belay.routines.list(), []);
  useTitle("Routines");
  const rows = value?.map(({ name, task, version, state, review_version, updated_at }) => (
    <li key={name}>
      <a class="row" href={`#/routines/${name}`}>
        <Summary title={<strong>{name}</strong>} facts={[`version ${version}`, formatAge(updated_at), task]} />
        <Badge look={VERSION_LOOKS[review_version === null ? state : "awaiting_review"]} />
      </a>
    </li>
  ));
  const empty = <Empty title="No routines yet">Open a finished run, and press “Save as routine”.</Empty>;
  return (
    <main class="page">
      <h1>Routines</h1>
      <Rows name="Routines" rows={rows} error={error} empty={empty} />
    </main>
  );
}
