import { useRef, useState } from "hono/jsx/dom";
import type { Belay } from "../../../client/belay.ts";
import type { Assignment } from "../../../protocol/replies.ts";
import { Field, Submit, TextField } from "../forms.tsx";
import { useAction, usePolled, useTitle } from "../hooks.ts";
import { Absent, Problem } from "../parts.tsx";
import { listMarked, markGivenInput, markInput, toInputSchema, type Wording } from "./mark-inputs.ts";

const LABELS = [
  ["task", "Task"],
  ["start_url", "Start address"],
  ["instructions", "Instructions"],
] as const;

export function SaveRoutine({ belay, id }: { belay: Belay; id: string }) {
  const { value, error } = usePolled(() => belay.assignment(id), [], { once: true });
  useTitle("Save as routine");
  if (value) return <SaveForm belay={belay} id={id} given={value} />;
  return (
    <Absent noun="run" error={error}>
      It was erased, or the link is wrong. <a href="#/">Show all runs</a>
    </Absent>
  );
}

function SaveForm({ belay, id, given }: { belay: Belay; id: string; given: Assignment }) {
  const { submit, clear, ...state } = useAction();
  const [wording, setWording] = useState(() => markGivenInput(given));
  const inputs = listMarked(wording, given.input);
  const program = given.code ? "code" : given.script && "script";
  const texts = LABELS.filter(([field]) => given[field]);
  function mark(marked: Wording) {
    setWording(marked);
    clear();
  }
  const save = submit(async ({ name = "", unmarked = "" }, form) => {
    if (unmarked.trim())
      throw new Error(`“${unmarked}” is no input yet. Press “Make it an input”, or empty that field.`);
    const input_schema = toInputSchema(wording, given);
    const unique_by = new FormData(form).getAll("unique").map(String);
    const isTaken = (await belay.routines.list()).some((old) => old.name === name.trim().toLowerCase());
    if (isTaken && !confirm(`There is a routine named ${name}. Make this its current version?`)) return;
    // What is left out comes from the run itself, and so keeps what this page was shown only in redacted form.
    const changed = texts.map(([field]) => [field, wording[field] === given[field] ? undefined : wording[field]]);
    const definition = { ...Object.fromEntries(changed), from_session: id, input_schema, unique_by };
    location.hash = `/routines/${(await belay.routines.put(name, definition)).name}`;
  });
  return (
    <main class="page narrow">
      <h1>Save as routine</h1>
      <p class="muted">
        The routine keeps the approval rules, limits, secrets and profile of <a href={`#/sessions/${id}`}>this run</a>
        {program
          ? `, and its ${program}.`
          : ". A model does the routine's first run, and writes the code for later ones."}
      </p>
      <form class="card" aria-label="Save as routine" onSubmit={save}>
        <TextField name="name" label="Routine's name" placeholder="order-mugs" required />
        {texts.map(([field, label]) => (
          <Field label={label}>
            <textarea
              rows={3}
              required
              value={wording[field]}
              onInput={({ target }) =>
                target instanceof HTMLTextAreaElement && setWording({ ...wording, [field]: target.value })
              }
            />
          </Field>
        ))}
        {!program && <Marker wording={wording} onMarked={mark} />}
        {inputs.length === 0 ? (
          <p class="hint">It has no inputs, so every run does the same.</p>
        ) : (
          <fieldset class="field">
            <legend>Never run twice with the same</legend>
            {inputs.map((name) => (
              <label key={name} class="option">
                <input type="checkbox" name="unique" value={name} /> <bdi>{name}</bdi>
              </label>
            ))}
            <p class="hint">
              Tick the inputs that together name one job, such as an order's number. This run does not count.
            </p>
          </fieldset>
        )}
        <Submit label="Save routine" {...state} />
      </form>
    </main>
  );
}

function Marker({ wording, onMarked }: { wording: Wording; onMarked: (wording: Wording) => void }) {
  const { error, press } = useAction();
  const fields = { value: useRef<HTMLInputElement>(null), name: useRef<HTMLInputElement>(null) };
  const mark = press(async () => {
    const [value = "", name = ""] = Object.values(fields).map(({ current }) => current?.value.trim());
    if (!value || !/^[^{}]+$/.test(name)) throw new Error("Give the value, and a name for it such as user.");
    const marked = markInput(wording, name.replace(/\s+/g, "_"), value);
    if (LABELS.every(([field]) => marked[field] === wording[field])) {
      throw new Error(
        `“${value}” does not stand above as a whole word. Copy it from there, or write {{input:${name}}} in its place.`,
      );
    }
    onMarked(marked);
    for (const { current } of Object.values(fields)) if (current) current.value = "";
  });
  // Enter would otherwise save the routine without this input.
  function onKeyDown(event: KeyboardEvent) {
    if (event.key !== "Enter") return;
    event.preventDefault();
    mark();
  }
  return (
    <fieldset class="field marker">
      <legend>Which values change from run to run?</legend>
      <div class="columns">
        <TextField
          name="unmarked"
          label="Value in this run"
          placeholder="ada@example.com"
          ref={fields.value}
          onKeyDown={onKeyDown}
        />
        <TextField label="Input's name" placeholder="email" ref={fields.name} onKeyDown={onKeyDown} />
      </div>
      <Problem error={error} />
      <div class="actions">
        <button type="button" class="small" onClick={mark}>
          Make it an input
        </button>
      </div>
    </fieldset>
  );
}
