import type { Belay } from "../../client/belay.ts";
import { joinFields, parseJson, Submit, TextField, WritesChoice } from "./forms.tsx";
import { useAction, useOneStart } from "./hooks.ts";

export function NewTask({ belay }: { belay: Belay }) {
  const { busy, error, submit } = useAction();
  const once = useOneStart("Runs");
  const start = submit(async ({ more = "", approve = "", ...plain }) => {
    const given = Object.entries(plain).filter(([, value]) => value.trim());
    const rules = approve.trim() ? { approve: [{ url: approve }] } : {};
    const request = { ...Object.fromEntries(given), ...rules };
    const parsed = parseJson(more, "The other fields are");
    const extra = Array.isArray(parsed) ? { script: parsed } : parsed;
    const whole = joinFields(request, extra);
    const { id } = await once.send((options) => belay.create(whole, { ...options, retrySeconds: 5 }));
    location.hash = `/sessions/${id}`;
  });
  return (
    <form class="card" aria-label="New task" onSubmit={start}>
      <div class="field">
        <label for="task">What should the browser do?</label>
        <textarea id="task" name="task" rows={2} placeholder="Download last month's invoice from my account" />
      </div>
      <WritesChoice chosen="" />
      <details>
        <summary>Options</summary>
        <div class="stack">
          <div class="columns">
            <TextField name="start_url" label="Start address" placeholder="shop.example" />
            <TextField name="approve" label="Ask before sending to" placeholder="shop.example/checkout*" />
            <TextField name="model" label="Model" placeholder="The service's default" />
            <TextField name="profile" label="Profile" placeholder="A saved login's name" />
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
      <Submit label="Start task" busy={busy} error={error} />
    </form>
  );
}
