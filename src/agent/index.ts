// What the service uses. library.ts is what is published.

export { checkOutputSchema, doneTool } from "./done.ts";
export type { Call, Entry, Journal, ReplyEntry, ResultEntry, ToolResult, Usage } from "./entries.ts";
export { addUsage, NO_USAGE } from "./entries.ts";
export { History, SHORT_OUTPUT_CHARS } from "./history.ts";
export { runAgent } from "./loop.ts";
export type { Message, Model } from "./model.ts";
export { createModel, listDefaultModels, type ProviderSettings, resolveModelName } from "./models/index.ts";
export { findPrice } from "./models/prices.ts";
export { scriptModel } from "./models/script.ts";
export { sleep, within } from "./operation.ts";
export type { AgentEvent, Outcome } from "./options.ts";
export { failed, type Stop, type Tool, tool } from "./tool.ts";
