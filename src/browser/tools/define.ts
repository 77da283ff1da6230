import { z } from "zod";
import { type Tool, type ToolResult, tool } from "../../agent/index.ts";
import type { Browser } from "../browser.ts";
import { KEPT_RESULTS } from "../reading/view.ts";

interface Definition<Schema extends z.ZodType> {
  name: string;
  description: string;
  schema: Schema;
  run(args: z.output<Schema>, browser: Browser, signal: AbortSignal): Promise<ToolResult>;
  ephemeral?: number;
  group?: string;
}

export const Ref = z.string().min(1).max(2000);

/** Whatever goes wrong, the model also hears what has happened in the browser meanwhile, such as a dialog. */
export function browserTool<Schema extends z.ZodType>(definition: Definition<Schema>): Tool<Browser> {
  const made = tool({
    ephemeral: KEPT_RESULTS,
    group: "page",
    ...definition,
    async run(args, browser: Browser, signal) {
      try {
        return await definition.run(args, browser, signal);
      } catch (error) {
        signal.throwIfAborted();
        const message = error instanceof Error ? error.message : String(error);
        const notes = browser.hasInput ? await browser.settle() : [];
        const result = await browser.describe([message, ...notes.filter((note) => note !== message)], "quiet");
        return { ...result, failed: true };
      }
    },
  });
  return { ...made, run: (args, browser, signal) => made.run(dropUnset(args), browser, signal) };
}

/** Some models write null or "" for each argument that they mean to leave out. */
function dropUnset(args: unknown): unknown {
  if (typeof args !== "object" || args === null || Array.isArray(args)) return args;
  const isUnset = ([key, value]: [string, unknown]) =>
    value === null || (value === "" && !["value", "text"].includes(key));
  return Object.fromEntries(Object.entries(args).filter((entry) => !isUnset(entry)));
}
