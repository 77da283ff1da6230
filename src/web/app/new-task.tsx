import type { Belay } from "../../client/belay.ts";
import { Problem, toError, useAction } from "./parts.tsx";

/** The service's default has no value here, so that the other fields may give `writes`. */
const WRITES = [
  ["", "Go ahead"],
  ["ask", "Ask me first"],
  ["none", "Do not: only read"],
];

export function NewTask({ belay }: { belay: Belay }) {
  const { busy, error, submit } = useAction();
  const start = submit(async ({ more = "", approve = "", ...plain }) => {
    const given = Object.entries(plain).filter(([, value]) => value.trim());
    const rules = approve.trim() ? { approve: [{ url: approve }] } : {};
    const request = { ...Object.fromEntries(given), ...rules };
    const extra = parseFields(more);
    // Dropping either of two values silently could drop an approval rule.
    const twice = Object.keys(extra).find((name) => Object.hasOwn(request, name));
    if (twice) throw new Error(`${twice} is given both in the form and in the other fields. Remove one.`);
    const { id } = await belay.create({ ...request, ...extra }, { retrySeconds: 5 });
    location.hash = `/sessions/${id}`;
  });
  return (
    <form class="card" aria-label="New task" onSubmit={start}>
      <div class="field">
        <label for="task">What should the browser do?</label>
        <textarea id="task" name="task" rows={2} placeholder="Download last month's invoice from my account" />
      </div>
      <fieldset class="choices">
        <legend>When it would send or change something on a site</legend>
        {WRITES.map(([value, label]) => (
          <label class="option">
            <input type="radio" name="writes" value={value} checked={value === ""} />
            {label}
          </label>
        ))}
      </fieldset>
      <details>
        <summary>Options</summary>
        <div class="stack">
          <div class="columns">
            <Option name="start_url" label="Start address" example="shop.example" />
            <Option name="approve" label="Ask before sending to" example="shop.example/checkout*" />
            <Option name="model" label="Model" example="The service's default" />
            <Option name="profile" label="Profile" example="A saved login's name" />
          </div>
          <div class="field">
            <label for="more">Other fields, as JSON</label>
            <textarea
              id="more"
              name="more"
              class="code"
              rows={3}
              spellcheck={false}
              placeholder='{"limits": {"max_steps": 30}}'
            />
            <p class="hint">Any field of a new session, or a saved script.</p>
          </div>
        </div>
      </details>
      <Problem error={error} />
      <div class="actions">
        <button type="submit" class="primary" disabled={busy}>
          Start task
        </button>
      </div>
    </form>
  );
}

function Option({ name, label, example }: { name: string; label: string; example: string }) {
  return (
    <div class="field">
      <label for={name}>{label}</label>
      <input id={name} name={name} placeholder={example} autocapitalize="off" spellcheck={false} />
    </div>
  );
}

function parseFields(text: string): object {
  try {
    const parsed: unknown = JSON.parse(text.trim() || "{}");
    if (typeof parsed !== "object" || !parsed) throw new Error("expected an object");
    return Array.isArray(parsed) ? { script: parsed } : parsed;
  } catch (thrown) {
    throw new Error(`The other fields are not valid JSON: ${toError(thrown).message}`);
  }
}
