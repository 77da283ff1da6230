export type { Action, Warning } from "../protocol/actions.ts";
export type { SessionEvent } from "../protocol/events.ts";
export type { CreateInput } from "../protocol/requests.ts";
export type { Interrupt, Session } from "../protocol/session.ts";
export { Belay, type RunOptions, type RunResult } from "./belay.ts";
export { BelayError } from "./error.ts";
export type { Answer, FollowOptions } from "./follow.ts";
export type { BelayOptions } from "./transport.ts";
export { verifyWebhook, type WebhookEvent } from "./webhook.ts";
