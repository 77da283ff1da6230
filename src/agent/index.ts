// What the service uses. library.ts is what is published.

export { makeCall, skipCalls, withinLimits } from "./calls.ts";
export { chooseEdit } from "./context.ts";
export { checkOutputSchema, doneTool } from "./done.ts";
export type { Call, Entry, Journal, ReplyEntry, ResultEntry, ToolResult, Usage } from "./entries.ts";
export { addUsage, NO_USAGE } from "./entries.ts";
export { History, SHORT_OUTPUT_CHARS } from "./history.ts";
export { readFinalAnswer, runLoop } from "./loop.ts";
export { AgentError, type Message, type Model } from "./model.ts";
export { createModel, listDefaultModels, resolveModelName } from "./models/index.ts";
export { findPrice } from "./models/prices.ts";
export { describeFailedStep, endWithDone, findPlace, makeReply, makeStep, scriptModel } from "./models/script.ts";
export { listCredentials, type ProviderSettings } from "./models/settings.ts";
export { sleep, within } from "./operation.ts";
export type { CallerOptions, ErrorOutcome } from "./options.ts";
export { recap } from "./recap.ts";
export { runAgent } from "./run-agent.ts";
export { listFaults } from "./schema/match.ts";
export { readSchema } from "./schema/read.ts";
export { type Done, failed, findTool, parseArgs, type Tool, tool, toParameters } from "./tool.ts";
