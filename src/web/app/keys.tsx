import { useState } from "hono/jsx/dom";
import type { Belay } from "../../client/belay.ts";
import type { KeyInfo, NewKey, Scope } from "../../protocol/keys.ts";
import { formatCost, formatTime } from "../format.ts";
import { Field, joinFields, parseJson, Submit, splitList, TextField, WritesChoice } from "./forms.tsx";
import { useAction, usePolled, useTitle } from "./hooks.ts";
import { Empty, Rows, Summary } from "./parts.tsx";

const SCOPE_LABELS: Record<Scope, string> = {
  run: "run: start and steer tasks and batches",
  read: "read: see every run and its files",
  approve: "approve: approve, and take over the browser",
  profiles: "profiles: read and change saved logins",
  admin: "admin: manage keys, secrets, routines and schedules",
};

export function Keys({ belay }: { belay: Belay }) {
  const { value, error, refresh } = usePolled(() => belay.keys.list(), []);
  const removal = useAction();
  useTitle("Keys");
  const revoke = ({ id, name }: KeyInfo) =>
    removal.press(
      () => belay.keys.delete(id).then(refresh),
      `Revoke ${name}? Its batches and schedules start no more runs. Runs that have started go on.`,
    );
  const rows = value?.map((key) => (
    <li key={key.id} class="row centred">
      <div class="grow">
        <Summary title={<strong>{key.name}</strong>} facts={describeKey(key)} />
        <details>
          <summary>Policy</summary>
          <pre>{`${key.id}\n${JSON.stringify(key.policy, null, 2)}`}</pre>
        </details>
      </div>
      <button
        type="button"
        class="small danger"
        aria-label={`Revoke ${key.name}`}
        disabled={removal.busy}
        onClick={revoke(key)}
      >
        Revoke
      </button>
    </li>
  ));
  const empty = <Empty title="No scoped keys yet">Give an agent a key that cannot approve its own orders.</Empty>;
  return (
    <main class="page">
      <h1>Keys</h1>
      <Rows name="Keys" rows={rows} error={removal.error ?? error} empty={empty} />
      <NewKeyForm belay={belay} refresh={refresh} />
    </main>
  );
}

function describeKey({ scopes, expires_at, cost_usd_today, max_cost_usd_per_day: budget }: KeyInfo) {
  const expiry =
    expires_at && `${Date.parse(expires_at) > Date.now() ? "expires" : "expired"} ${formatTime(expires_at)}`;
  return [scopes.join(", "), `${formatCost(cost_usd_today)}${budget ? ` of ${formatCost(budget)}` : ""} today`, expiry];
}

function NewKeyForm({ belay, refresh }: { belay: Belay; refresh: () => void }) {
  const { submit, ...state } = useAction();
  const [made, setMade] = useState<NewKey | undefined>(undefined);
  const make = submit(async ({ name = "", day, budget, writes, more = "", ...typed }, form) => {
    const lists = ["allowed_domains", "routines", "stored_secrets", "profiles"].flatMap((list) =>
      typed[list]?.trim() ? [[list, splitList(typed[list], list === "profiles" ? /[,;]/ : undefined)]] : [],
    );
    const policy = { ...Object.fromEntries(lists), ...(writes && { writes }) };
    const key = await belay.keys.create({
      name,
      scopes: new FormData(form).getAll("scope"),
      policy: joinFields(policy, parseJson(more, "The other fields are")),
      // The day ends in the reader's time zone.
      expires_at: day ? new Date(`${day}T23:59:59`).toISOString() : undefined,
      max_cost_usd_per_day: budget ? Number(budget) : undefined,
    });
    setMade(key);
    form.reset();
    refresh();
  });
  return (
    <form class="card" aria-label="New key" onSubmit={make}>
      <h2>New key</h2>
      <div class="columns">
        <TextField name="name" label="Name" placeholder="purchasing agent" required />
        <TextField name="budget" label="Dollars a day, for the model" type="number" min="0.01" step="any" />
        <TextField name="day" label="Last day" type="date" />
      </div>
      <fieldset class="field">
        <legend>Scopes</legend>
        {Object.entries(SCOPE_LABELS).map(([scope, label]) => (
          <label class="option">
            <input type="checkbox" name="scope" value={scope} checked={scope === "run" || scope === "read"} />
            {label}
          </label>
        ))}
      </fieldset>
      <WritesChoice chosen="ask" />
      <div class="columns">
        <TextField name="allowed_domains" label="Sites that it may reach" placeholder="All" />
        <TextField name="routines" label="Routines" placeholder="None. * is all" />
        <TextField name="stored_secrets" label="Stored secrets" placeholder="None. * is all" />
        <TextField name="profiles" label="Profiles" placeholder="None. * is all" />
      </div>
      <details>
        <summary>More policy</summary>
        <Field label="Other fields, as JSON">
          <textarea name="more" class="code" rows={3} spellcheck={false} placeholder='{"deny_tools": ["cdp"]}' />
        </Field>
      </details>
      <Submit label="Make key" {...state} />
      {made && (
        <div class="notice good" role="status">
          <p>
            Copy the key of <bdi>{made.name}</bdi> now. It is never shown again.
          </p>
          <code class="prose whole">{made.key}</code>
        </div>
      )}
    </form>
  );
}
