import { z } from "zod";
import { failed, tool } from "../../../agent/index.ts";
import { LIMITS } from "../../../protocol/limits.ts";
import { Field } from "../../../protocol/session.ts";
import type { Ask } from "../storage/state.ts";
import type { Store } from "../storage/store.ts";
import { showDoubtedAction } from "../writes/account.ts";

const DEFAULT_FIELD: Field = { name: "answer", label: "Answer", type: "text" };

const AskedField = Field.extend({ label: Field.shape.label.optional(), type: Field.shape.type.default("text") }).refine(
  ({ type, options }) => type !== "choice" || options !== undefined,
  "a choice needs options",
);

function suspendFor(value: Ask) {
  return { stop: "suspend", value } as const;
}

export const ASK_HUMAN = {
  name: "ask_human",
  description:
    "Stops until a person answers, which may take days. question: for values (type secret for a password or a " +
    "one-time code). approval: for a yes or no. takeover: they use the browser themselves, as for a CAPTCHA.",
  schema: z.object({
    kind: z.enum(["question", "approval", "takeover"]),
    message: z
      .string()
      .trim()
      .min(1)
      .max(LIMITS.answer_chars)
      .describe("What you need and why. They see only this and a screenshot."),
    fields: z
      .array(AskedField)
      .max(LIMITS.fields)
      .refine((fields) => new Set(fields.map(({ name }) => name)).size === fields.length, "names must differ")
      .optional()
      .describe("For a question. One text field by default."),
    write_id: z
      .string()
      .trim()
      .optional()
      .describe("With approval: the write or the action in doubt that you want to send again."),
  }),
};

export function askHumanTool(store: Pick<Store, "writes" | "secrets" | "records">) {
  return tool({
    ...ASK_HUMAN,
    run({ kind, message, fields = [], write_id }) {
      const labelled = fields.map((field) => ({ ...field, label: field.label || field.name }));
      const asked = kind !== "question" ? [] : labelled.length > 0 ? labelled : [DEFAULT_FIELD];
      const shown = asked.map((field) => ({ ...field, label: store.secrets.redact(field.label) }));
      if (!write_id) return suspendFor({ kind, message, fields: shown, request: null });

      const [write] = /^[aw]\d+$/i.test(write_id) ? store.writes.findUnclear(write_id) : [];
      if (kind !== "approval") return failed("write_id goes only with the kind approval.");
      const latest = store.writes
        .doubts()
        .slice(-20)
        .map(({ id }) => id);
      if (!write) return failed(`${write_id} is not in doubt. In doubt: ${latest.join(", ") || "none"}.`);
      // The person has to see what they clear, whatever the model says about it.
      const warning = `${write.method} ${write.url} may already have reached the site. Approving lets it be sent again.`;
      const action = write.action_id ? showDoubtedAction(store, write.action_id) : undefined;
      return suspendFor({
        kind,
        message: `${message}\n\n${warning}`,
        fields: [],
        request: null,
        action,
        writeId: write.id,
      });
    },
  });
}
