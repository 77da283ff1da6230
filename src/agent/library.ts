// The public face of this folder, published as belay-browser/agent.

export { Agent, type AgentOptions, type StreamEvent } from "./agent.ts";
export type { Entry, Journal, ToolResult, Usage } from "./entries.ts";
export type { Model } from "./model.ts";
export { createModel } from "./models/index.ts";
export { scriptModel } from "./models/script.ts";
export type { Outcome } from "./options.ts";
export { failed, type Tool, tool } from "./tool.ts";
