export type { Call, Entry, Journal, ToolResult, Usage } from "./entries.ts";
export { failed, type Stop, type Tool, tool } from "./tool.ts";
