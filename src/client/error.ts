import type { ErrorCode, RunErrorCode } from "../protocol/errors.ts";
import type { Session } from "../protocol/session.ts";

type ClientErrorCode = "unreachable" | "bad_reply" | "bad_signature" | "invalid_result" | "cancelled";

interface Details {
  status?: number;
  sessionId?: string;
  fields?: Record<string, string>;
  session?: Session;
  cause?: unknown;
}

/** A refused request, a service that cannot be reached, or a run that ended without a result. */
export class BelayError extends Error {
  override readonly name = "BelayError";
  /** A later service may send codes that are not listed here. */
  readonly code: ErrorCode | RunErrorCode | ClientErrorCode | (string & {});
  /** The HTTP status, when the service answered. */
  readonly status: number | undefined;
  readonly sessionId: string | undefined;
  /** With `invalid_answer`: what is wrong, by field. */
  readonly fields: Record<string, string> | undefined;
  /** The ended session, when a run gave no result. Its `error.progress` says what was achieved. */
  readonly session: Session | undefined;

  constructor(code: BelayError["code"], message: string, details: Details = {}) {
    super(message, details);
    this.code = code;
    this.status = details.status;
    this.sessionId = details.sessionId ?? details.session?.id;
    this.fields = details.fields;
    this.session = details.session;
  }
}
