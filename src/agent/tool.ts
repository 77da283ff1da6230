import { z } from "zod";
import type { ToolResult } from "./entries.ts";

/** Ends `runAgent`. `suspend` leaves the call unanswered, for the host to answer later. */
export type Stop =
  { stop: "done"; message: string; success: boolean; data: unknown } | { stop: "suspend"; value: unknown };

/** A plain object, so a host can wrap one: `{ ...tool, run }`. */
export interface Tool<Context = unknown> {
  name: string;
  description: string;
  /** JSON Schema of the arguments. */
  parameters: Record<string, unknown>;
  /** How many of its latest outputs the model keeps seeing. Older ones are blanked, in batches. */
  ephemeral?: number;
  /** Tools of one group count their ephemeral outputs together. */
  group?: string;
  run(args: unknown, context: Context, signal: AbortSignal): Promise<ToolResult | Stop>;
}

interface Definition<Context, Schema extends z.ZodType> extends Omit<Tool, "parameters" | "run"> {
  schema: Schema;
  run(
    args: z.output<Schema>,
    context: Context,
    signal: AbortSignal,
  ): Promise<ToolResult | string | Stop> | ToolResult | string | Stop;
}

export function failed(text: string): ToolResult {
  return { text, failed: true };
}

/** Makes a tool that checks its arguments, and that reports a throw to the model as a failed result. */
export function tool<Context, Schema extends z.ZodType>(definition: Definition<Context, Schema>): Tool<Context> {
  const { schema, run, ...rest } = definition;
  const { $schema: _, ...parameters } = z.toJSONSchema(schema, { io: "input", override: dropSafeIntegerBounds });
  if (parameters.type !== "object") throw new Error(`The schema of the tool ${rest.name} must be one z.object().`);
  return {
    ...rest,
    parameters,
    async run(args, context, signal) {
      const parsed = schema.safeParse(args, { error: (issue) => (issue.input === undefined ? "required" : undefined) });
      if (!parsed.success) return failed(`Bad arguments for ${rest.name}:\n${z.prettifyError(parsed.error)}`);
      try {
        const result = await run(parsed.data, context, signal);
        return typeof result === "string" ? { text: result } : result;
      } catch (error) {
        signal.throwIfAborted();
        return failed(error instanceof Error ? error.message : String(error));
      }
    },
  };
}

/** zod states the range of a double on every integer, which costs tokens and tells a model nothing. */
function dropSafeIntegerBounds({ jsonSchema }: { jsonSchema: z.core.JSONSchema.BaseSchema }): void {
  if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
  if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
}
