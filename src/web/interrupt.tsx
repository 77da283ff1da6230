// The parts of an interrupt that the person's page renders on the server and the console in the browser.
import { ALWAYS_COVERS, offersAlways } from "../protocol/action-words.ts";
import type { Field, Interrupt } from "../protocol/session.ts";
import { formatSpan, shorten, toHost } from "./format.ts";

/** A button sends one value, and "Yes, always" needs two. No field's name can start with an underscore. */
export function readAnswerForm({ _always, ...typed }: Record<string, string>): Record<string, string> {
  return _always ? { ...typed, approved: "true", always: "true" } : typed;
}

/** An answer that was refused: what was typed, and what is wrong with it by field. */
export interface Attempt {
  typed: Record<string, string>;
  message: string;
  problems: Record<string, string>;
}

const NOTE: Field = { name: "note", label: "Note for the agent", type: "text", required: false };

export function TimeLeft({ until }: { until: string }) {
  return (
    <time datetime={until} title={until}>
      {formatSpan(Date.parse(until) - Date.now())}
    </time>
  );
}

/** A longer task is cut short, with the whole of it one tap away. */
export const TASK_CHARS = 160;

export function WholeTask({ task }: { task: string }) {
  if (shorten(task, TASK_CHARS) === task) return null;
  return (
    <details>
      <summary>The whole task</summary>
      <p class="prose">{task}</p>
    </details>
  );
}

/** The host stands out, since it is what a person should check. */
export function Address({ url }: { url: string }) {
  const host = toHost(url);
  if (!host) return <span class="address">{url}</span>;
  const { protocol, pathname, search } = new URL(url);
  return (
    <span class="address">
      {protocol}
      {"//"}
      <strong>{host}</strong>
      {pathname}
      {search}
    </span>
  );
}

/** The inside of the form that answers an interrupt. */
export function AnswerControls({ interrupt, attempt }: { interrupt: Interrupt; attempt?: Attempt }) {
  const { kind } = interrupt;
  const fields = kind === "question" ? interrupt.fields : kind === "pause" ? [] : [NOTE];
  const firstWrong = fields.find(({ name }) => readOwn(attempt?.problems, name));
  const controls = fields.map((field) => (
    <FieldControl key={field.name} field={field} attempt={attempt} focused={field === firstWrong} />
  ));
  return (
    <>
      {attempt && (
        <p class="notice bad" role="alert">
          {firstWrong ? "Nothing was sent yet. Please correct what is marked below." : attempt.message}
        </p>
      )}
      {kind === "approval" ? (
        <>
          <Decisions action={interrupt.action} />
          {controls}
        </>
      ) : (
        <>
          {controls}
          <div class="actions">
            <button type="submit" class="primary">
              {{ question: "Send answer", takeover: "Hand back", pause: "Resume" }[kind]}
            </button>
          </div>
        </>
      )}
    </>
  );
}

function Decisions({ action }: Pick<Interrupt, "action">) {
  // No button stands out, since only the site knows which of them is right.
  if (action?.in_doubt) {
    return (
      <div class="actions doubt">
        <button type="submit" name="happened" value="true">
          It went through
        </button>
        <button type="submit" name="approved" value="true">
          Send it again
        </button>
        <button type="submit" name="approved" value="false">
          Do not send it
        </button>
      </div>
    );
  }
  return (
    <>
      <div class="actions">
        <button type="submit" class="primary" name="approved" value="true">
          Approve
        </button>
        <button type="submit" name="approved" value="false">
          Deny
        </button>
      </div>
      {offersAlways(action) && (
        <div class="always">
          <button type="submit" class="small" name="_always" value="true" aria-describedby="always-covers">
            Yes, always
          </button>
          <p class="hint" id="always-covers">
            {ALWAYS_COVERS}
          </p>
        </div>
      )}
    </>
  );
}

function FieldControl({ field, attempt, focused }: { field: Field; attempt?: Attempt; focused: boolean }) {
  const { name, type } = field;
  const id = `field-${name}`;
  const typed = readOwn(attempt?.typed, name);
  const problem = readOwn(attempt?.problems, name);
  const required = field.required !== false;
  const common = {
    name,
    required,
    autofocus: focused,
    "aria-invalid": problem ? ("true" as const) : undefined,
    "aria-describedby": problem && `problem-${name}`,
  };
  const label = (
    <>
      <bdi>{field.label || name}</bdi> {!required && <span class="muted">(optional)</span>}
    </>
  );
  const message = problem && (
    <p class="problem" id={`problem-${name}`}>
      This {problem}.
    </p>
  );
  if (type === "boolean" || type === "choice") {
    const options = type === "boolean" ? ["true", "false"] : (field.options ?? []);
    return (
      <fieldset class="field">
        <legend>{label}</legend>
        {options.map((option) => (
          <label class="option">
            <input type="radio" value={option} checked={typed === option} {...common} />
            <bdi>{type === "choice" ? option : option === "true" ? "Yes" : "No"}</bdi>
          </label>
        ))}
        {message}
      </fieldset>
    );
  }
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {field === NOTE ? (
        // In a one-line field, Enter would press the first button, which approves.
        <textarea id={id} rows={2} {...common}>
          {typed}
        </textarea>
      ) : (
        <input
          id={id}
          type={type === "secret" ? "password" : "text"}
          inputmode={type === "number" ? "decimal" : undefined}
          autocomplete="off"
          autocapitalize="off"
          value={type === "secret" ? undefined : typed}
          {...common}
        />
      )}
      {type === "secret" && (
        <p class="hint">{typed && "Please enter it again. "}It is kept encrypted, and only filled in on this site.</p>
      )}
      {message}
    </div>
  );
}

/** A model may name a field `constructor`. */
function readOwn(record: Record<string, string> | undefined, name: string): string | undefined {
  return record && Object.hasOwn(record, name) ? record[name] : undefined;
}
