import { useState } from "hono/jsx/dom";
import type { Belay } from "../../../client/belay.ts";
import type { Schedule } from "../../../protocol/schedules.ts";
import { formatSpan, formatTime, formatValues } from "../../format.ts";
import { Field, Submit, TextField } from "../forms.tsx";
import { useAction, usePolled, useTitle } from "../hooks.ts";
import { Badge, Empty, Problem, Rows, StatusBadge, Summary } from "../parts.tsx";
import { InputFields, readInput } from "./input-fields.tsx";

interface Props {
  belay: Belay;
  refresh: () => void;
}

export function Schedules({ belay }: { belay: Belay }) {
  const { value, error, refresh } = usePolled(() => belay.schedules.list(), []);
  useTitle("Schedules");
  const props = { belay, refresh };
  return (
    <main class="page">
      <h1>Schedules</h1>
      <Rows
        name="Schedules"
        rows={value?.map((schedule) => <Row key={schedule.name} {...props} schedule={schedule} />)}
        error={error}
        empty={<Empty title="No schedules yet">A schedule runs a routine at set times.</Empty>}
      />
      <NewSchedule {...props} />
    </main>
  );
}

function Row({ belay, refresh, schedule }: Props & { schedule: Schedule }) {
  const { name, routine, input, cron, timezone, enabled, disabled_reason, next_at } = schedule;
  const { busy, error, press } = useAction();
  const toggle = press(() =>
    belay.schedules.put(name, { routine, input, cron, timezone, enabled: !enabled }).then(refresh),
  );
  const remove = press(() => belay.schedules.delete(name).then(refresh), `Remove the schedule ${name}?`);
  return (
    <li class="entry">
      <div class="row">
        <Summary title={<strong>{name}</strong>} facts={[cron, timezone, formatValues(input)]} />
        <Badge look={enabled ? ["On", "good"] : disabled_reason ? ["Turned off", "bad"] : ["Paused", "plain"]} />
      </div>
      <p>
        Runs <a href={`#/routines/${routine.split("@")[0]}`}>{routine}</a>
        {next_at && ` next on ${formatTime(next_at, timezone)}, in ${formatSpan(Date.parse(next_at) - Date.now())}`}
        {!enabled && " once it is resumed"}.
      </p>
      {disabled_reason && <p class="notice bad">{disabled_reason}</p>}
      <History schedule={schedule} />
      <div class="actions">
        <button type="button" class="small" disabled={busy} onClick={toggle}>
          {enabled ? "Pause" : "Resume"}
        </button>
        <button type="button" class="small danger" disabled={busy} onClick={remove}>
          Remove
        </button>
      </div>
      <Problem error={error} />
    </li>
  );
}

/** The latest time always shows, so that a schedule which fails or is skipped does not look well. */
function History({ schedule: { sessions, skipped, timezone } }: { schedule: Schedule }) {
  const times = [...sessions, ...skipped].sort((one, other) => other.due_at.localeCompare(one.due_at));
  const [latest, ...earlier] = times.map((time) =>
    "id" in time ? (
      <p class="actions">
        <a href={`#/sessions/${time.id}`}>{formatTime(time.due_at, timezone)}</a>
        {time.status ? (
          <StatusBadge status={time.status} success={time.success} />
        ) : (
          <Badge look={["Erased", "plain"]} />
        )}
      </p>
    ) : (
      <p class="actions">
        {formatTime(time.due_at, timezone)} <Badge look={["Not started", "warn"]} />{" "}
        <span class="hint">{time.message}</span>
      </p>
    ),
  );
  return (
    <>
      {latest}
      {earlier.length > 0 && (
        <details>
          <summary>Earlier times</summary>
          <div class="held">{earlier}</div>
        </details>
      )}
    </>
  );
}

function NewSchedule({ belay, refresh }: Props) {
  const { submit, ...state } = useAction();
  const [chosen, setChosen] = useState("");
  const { value: routines = [] } = usePolled(() => belay.routines.list(), []);
  const loaded = usePolled(async () => (chosen ? belay.routines.get(chosen) : undefined), [chosen], { once: true });
  const routine = loaded.value?.name === chosen ? loaded.value : undefined;
  const add = submit(async ({ name = "", cron = "", timezone = "", ...typed }, form) => {
    if (!routine) throw loaded.error ?? new Error("The routine has not loaded yet. Try again.");
    const isTaken = (await belay.schedules.list()).some((old) => old.name.toLowerCase() === name.trim().toLowerCase());
    if (isTaken && !confirm(`There is a schedule named ${name}. Replace it?`)) return;
    await belay.schedules.put(name, { routine: chosen, input: readInput(routine, typed), cron, timezone });
    form.reset();
    setChosen("");
    refresh();
  });
  return (
    <form class="card" aria-label="New schedule" onSubmit={add}>
      <h2>New schedule</h2>
      <div class="columns">
        <TextField name="name" label="Name" placeholder="monday-report" required />
        <Field label="Routine">
          <select required onChange={({ target }) => target instanceof HTMLSelectElement && setChosen(target.value)}>
            <option value="" />
            {routines.map(({ name }) => (
              <option key={name}>{name}</option>
            ))}
          </select>
        </Field>
        <TextField
          name="cron"
          label="When"
          placeholder="30 8 * * MON"
          required
          hint="As cron: minute, hour, day of the month, month, day of the week."
        />
        <TextField
          name="timezone"
          label="Time zone"
          value={new Intl.DateTimeFormat().resolvedOptions().timeZone}
          required
        />
      </div>
      {routine && (
        <div class="columns" key={routine.id}>
          <InputFields routine={routine} />
        </div>
      )}
      <Submit label="Add schedule" {...state} />
    </form>
  );
}
