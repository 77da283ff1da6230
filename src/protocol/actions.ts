import { z } from "zod";

export const Write = z.object({
  id: z.string(),
  step: z.int(),
  method: z.string().describe("An HTTP method, or WS for a message over a WebSocket."),
  url: z.string(),
  status: z.int().nullable().describe("The site's HTTP status, or null without an answer."),
  in_doubt: z.boolean(),
  by: z.enum(["agent", "person"]),
  action_id: z.string().nullable().optional().describe("Null for a write that the page sent by itself."),
  operation: z.string().nullable().optional().describe("What tells it from other requests to its address."),
});
export type Write = z.infer<typeof Write>;

export const Control = z.object({
  role: z.string(),
  name: z.string(),
  in: z.string().optional().describe("The text of the row, card or dialog that holds it."),
});
export type Control = z.infer<typeof Control>;

export const ACTION_OUTCOMES = ["sent", "refused", "in_doubt", "confirmed", "held", "denied", "blocked"] as const;

/** One call that acted on a page, and wrote or tried to. */
export const Action = z.object({
  id: z.string(),
  step: z.int(),
  tool: z.string(),
  control: Control.nullable().describe("What was pressed. Null for a call that pressed nothing, such as evaluate."),
  writes: z.array(Write).describe("Those that left the browser."),
  outcome: z.enum(ACTION_OUTCOMES),
  unsent: z
    .object({ method: z.string(), url: z.string(), operation: z.string().nullable(), reason: z.string() })
    .optional()
    .describe(
      "The request that did not leave, and why: approval, denied, read_only, trial, doubt, repeat or unattended.",
    ),
});
export type Action = z.infer<typeof Action>;

const Change = z.object({ label: z.string(), was: z.string().nullable(), now: z.string().nullable() });
export type Change = z.infer<typeof Change>;

/** An action as the person who approves it sees it. */
export const AskedAction = z.object({
  id: z.string(),
  tool: z.string(),
  control: Control.nullable(),
  answer: Control.optional().describe("What was pressed in the dialog that the control opened."),
  values: z
    .array(
      z.object({
        label: z.string(),
        value: z.string(),
        amount: z.boolean().optional(),
        dialog: z.boolean().optional(),
      }),
    )
    .describe(
      "The form's labelled values; with amount, a sum around the control; with dialog, what a confirm() asked.",
    ),
  changes: z.array(Change).describe("The values that changed since the page loaded."),
  differences: z.array(Change).describe("How the page differs from the one that was approved earlier."),
  in_doubt: z.boolean().describe("True if this action was sent before, and the question is whether to send it again."),
});
export type AskedAction = z.infer<typeof AskedAction>;

export const Warning = z.object({
  code: z
    .string()
    .describe(
      "One of rule_never_matched, action_in_doubt, action_held, action_blocked, action_denied, action_refused, " +
        "action_partly_sent, limit_not_enforced, image_refused, profile_incomplete, " +
        "write_in_doubt, page_wrote, actions_abridged, routine_needed_model, routine_awaits_review. More may come.",
    ),
  message: z.string(),
});
export type Warning = z.infer<typeof Warning>;
