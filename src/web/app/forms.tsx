import type { Child } from "hono/jsx/dom";
import { toError } from "./hooks.ts";
import { Problem } from "./parts.tsx";

interface FieldProps {
  label: Child;
  hint?: Child;
  children: Child;
}

export function Field({ label, hint, children }: FieldProps) {
  return (
    <div class="field">
      {/* biome-ignore lint/a11y/noLabelWithoutControl: the child is the control. */}
      <label class="field">
        <bdi>{label}</bdi>
        {children}
      </label>
      {hint && <p class="hint prose">{hint}</p>}
    </div>
  );
}

/** For names, addresses and other values that a phone must not capitalise or correct. */
export function TextField({ label, hint, ...input }: Omit<FieldProps, "children"> & Record<string, unknown>) {
  return (
    <Field label={label} hint={hint}>
      <input autocomplete="off" autocapitalize="off" spellcheck={false} {...input} />
    </Field>
  );
}

/** The end of a form: what went wrong, and the button. */
export function Submit({ label, busy, error }: { label: string; busy: boolean; error?: Error }) {
  return (
    <>
      <Problem error={error} />
      <div class="actions">
        <button type="submit" class="primary" disabled={busy}>
          {label}
        </button>
      </div>
    </>
  );
}

/** Reads an object or a list. `subject` starts the sentence that refuses anything else. */
export function parseJson(text: string, subject: string): object {
  try {
    const parsed: unknown = JSON.parse(text.trim() || "{}");
    if (typeof parsed !== "object" || !parsed) throw new Error("expected an object");
    return parsed;
  } catch (thrown) {
    throw new Error(`${subject} not valid JSON: ${toError(thrown).message}`);
  }
}

/** The service's default has no value here, so that the other fields may give `writes`. */
const WRITES = [
  ["", "Go ahead"],
  ["ask", "Ask me first"],
  ["none", "Do not: only read"],
];

export function WritesChoice({ chosen }: { chosen: string }) {
  return (
    <fieldset class="choices">
      <legend>When it would send or change something on a site</legend>
      {WRITES.map(([value, label]) => (
        <label class="option">
          <input type="radio" name="writes" value={value} checked={value === chosen} />
          {label}
        </label>
      ))}
    </fieldset>
  );
}

/** Dropping either of two values silently could drop an approval rule. */
export function joinFields(fromForm: object, others: object): object {
  const twice = Object.keys(others).find((name) => Object.hasOwn(fromForm, name));
  if (twice) throw new Error(`${twice} is given both in the form and in the other fields. Remove one.`);
  return { ...fromForm, ...others };
}

export function splitList(typed: string, separator = /[\s,;]+/): string[] {
  return typed.split(separator).filter((part) => part.trim());
}
