import { z } from "zod";

/** Why a request is refused, with the HTTP status of each reason. */
export const ERROR_STATUS = {
  invalid_request: 400,
  invalid_answer: 400,
  unauthorized: 401,
  link_required: 403,
  scope_required: 403,
  key_policy: 403,
  not_found: 404,
  idempotency_conflict: 409,
  duplicate_input: 409,
  safe_point_consumed: 409,
  stale_safe_point: 409,
  answer_required: 409,
  session_ended: 409,
  invalid_state: 409,
  link_expired: 410,
  too_large: 413,
  queue_full: 429,
  limit_reached: 429,
  misconfigured: 500,
  internal: 500,
  unavailable: 503,
} as const;
export type ErrorCode = keyof typeof ERROR_STATUS;

/** Why a run ends in `error`. */
export const RUN_ERROR_CODES = [
  "max_steps",
  "max_seconds",
  "max_tokens",
  "max_cost_usd",
  "model_auth",
  "model_quota",
  "model_rejected",
  "model_unavailable",
  "model_stalled",
  "script_failed",
  "browser_unavailable",
  "recovery_failed",
  "human_timeout",
  "session_full",
  "internal",
] as const;
export type RunErrorCode = (typeof RUN_ERROR_CODES)[number];

export const ErrorBody = z.object({
  error: z.object({
    code: z.string().describe(`One of ${Object.keys(ERROR_STATUS).join(", ")}. More may come.`),
    message: z.string(),
    session_id: z.string().optional().describe("With idempotency_conflict or duplicate_input: the earlier session."),
    fields: z.record(z.string(), z.string()).optional().describe("With invalid_answer: what is wrong, by field."),
  }),
});
export type ErrorBody = z.infer<typeof ErrorBody>;
export type RefusalData = ErrorBody["error"] & { code: ErrorCode };

/** A request that is refused for a reason its sender can act on. */
export class Refusal extends Error {
  readonly data: RefusalData;

  constructor(code: ErrorCode, message: string, extra: Omit<RefusalData, "code" | "message"> = {}) {
    super(message);
    this.data = { code, message, ...extra };
  }
}

export function refuseField(field: string, cause: string): never {
  throw new Refusal("invalid_request", `${field}: ${cause}`);
}

/** Parses input from outside, or refuses it with the field and the cause. */
export function parseOrRefuse<Schema extends z.ZodType>(schema: Schema, input: unknown): z.output<Schema> {
  const parsed = schema.safeParse(input, { error: explainIssue });
  if (parsed.success) return parsed.data;
  throw new Refusal("invalid_request", describeIssues(parsed.error));
}

/** Where zod would say only that a shape is wrong, this says what the right one is. */
function explainIssue({ code, input, inst, expected, keys }: z.core.$ZodRawIssue): string | undefined {
  if (input === undefined) return "required";
  const known = inst instanceof z.ZodObject ? Object.keys(inst.shape).join(", ") || "none" : undefined;
  if (code === "unrecognized_keys") return `unknown field ${String(keys).slice(0, 200)} (the fields are: ${known})`;
  if (code !== "invalid_type") return undefined;
  return known
    ? `must be an object with the fields ${known}`
    : expected === "record"
      ? "must be an object of names and values"
      : undefined;
}

export function describeIssues(error: z.ZodError): string {
  return error.issues
    .slice(0, 5)
    .map(({ path, message }) => (path.length > 0 ? `${z.core.toDotPath(path)}: ${message}` : message))
    .join("; ");
}
