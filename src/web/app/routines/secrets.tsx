import type { Belay } from "../../../client/belay.ts";
import { formatAge } from "../../format.ts";
import { Field, Submit, splitList, TextField } from "../forms.tsx";
import { useAction, usePolled, useTitle } from "../hooks.ts";
import { Empty, Rows, Summary } from "../parts.tsx";

const KINDS = { value: "Password or other text", totp: "Authenticator key" };

export function Secrets({ belay }: { belay: Belay }) {
  const { value, error, refresh } = usePolled(() => belay.secrets.list(), []);
  const removal = useAction();
  const { submit, ...adding } = useAction();
  useTitle("Secrets");
  const remove = (name: string) =>
    removal.press(
      () => belay.secrets.delete(name).then(refresh),
      `Remove ${name}? A routine that uses it can no longer start.`,
    );
  const add = submit(async ({ name = "", kind, secret, sites = "" }, form) => {
    const isTaken = (await belay.secrets.list()).some((old) => old.name === name.trim());
    if (isTaken && !confirm(`There is a secret named ${name}. Replace it?`)) return;
    const domains = splitList(sites);
    await belay.secrets.put(name, kind === "totp" ? { totp: secret, domains } : { value: secret, domains });
    form.reset();
    refresh();
  });
  const rows = value?.map(({ name, type, domains, updated_at }) => (
    <li key={name} class="row centred">
      <Summary title={<strong>{name}</strong>} facts={[KINDS[type], domains.join(", "), formatAge(updated_at)]} />
      <button
        type="button"
        class="small danger"
        aria-label={`Remove ${name}`}
        disabled={removal.busy}
        onClick={remove(name)}
      >
        Remove
      </button>
    </li>
  ));
  const empty = <Empty title="No stored secrets yet">A task or a routine can use one by its name.</Empty>;
  return (
    <main class="page">
      <h1>Stored secrets</h1>
      <Rows name="Secrets" rows={rows} error={removal.error ?? error} empty={empty} />
      <form class="card" aria-label="New secret" onSubmit={add}>
        <h2>New secret</h2>
        <div class="columns">
          <TextField name="name" label="Name" placeholder="SHOP_PASSWORD" required />
          <Field label="Kind">
            <select name="kind">
              {Object.entries(KINDS).map(([kind, label]) => (
                <option value={kind}>{label}</option>
              ))}
            </select>
          </Field>
          <TextField
            name="secret"
            label="Value"
            type="password"
            // Or the browser offers the console's own key.
            autocomplete="new-password"
            required
            hint="It is kept encrypted, and never shown again."
          />
          <TextField
            name="sites"
            label="Sites"
            placeholder="shop.example, login.example"
            required
            hint="It is filled in only there."
          />
        </div>
        <Submit label="Store secret" {...adding} />
      </form>
    </main>
  );
}
