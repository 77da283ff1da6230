import { z } from "zod";
import type { Call, ToolResult } from "./entries.ts";

export type Done = { stop: "done"; message: string; success: boolean; data: unknown };

/** Ends `runAgent`. `suspend` leaves the call unanswered, for the host to answer later. */
export type Stop<Value = unknown> = Done | { stop: "suspend"; value: Value };

/** A plain object, so a host can wrap one: `{ ...tool, run }`. */
export interface Tool<Context = unknown, Value = unknown> {
  name: string;
  description: string;
  /** JSON Schema of the arguments. */
  parameters: Record<string, unknown>;
  /** How many of its latest outputs the model keeps seeing. Older ones are blanked, in batches. */
  ephemeral?: number;
  /** Tools of one group count their ephemeral outputs together. */
  group?: string;
  run(args: unknown, context: Context, signal: AbortSignal): Promise<ToolResult | Stop<Value>>;
}

interface Definition<Context, Schema extends z.ZodType, Value> extends Omit<Tool, "parameters" | "run"> {
  schema: Schema;
  run(
    args: z.output<Schema>,
    context: Context,
    signal: AbortSignal,
  ): Promise<ToolResult | string | Stop<Value>> | ToolResult | string | Stop<Value>;
}

export function failed(text: string): ToolResult {
  return { text, failed: true };
}

/** Makes a tool that checks its arguments, and that reports a throw to the model as a failed result. */
export function tool<Context, Schema extends z.ZodType, Value = unknown>(
  definition: Definition<Context, Schema, Value>,
): Tool<Context, Value> {
  const { schema, run, ...rest } = definition;
  return {
    ...rest,
    parameters: toParameters(rest.name, schema),
    async run(args, context, signal) {
      try {
        const result = await run(parseArgs(rest.name, schema, args), context, signal);
        return typeof result === "string" ? { text: result } : result;
      } catch (error) {
        signal.throwIfAborted();
        return failed(error instanceof Error ? error.message : String(error));
      }
    },
  };
}

export function toParameters(name: string, schema: z.ZodType): Tool["parameters"] {
  const { $schema: _, ...parameters } = z.toJSONSchema(schema, { io: "input", override: dropSafeIntegerBounds });
  if (parameters.type !== "object") throw new Error(`The schema of the tool ${name} must be one z.object().`);
  return parameters;
}

/** Throws a message for the model. */
export function parseArgs<Schema extends z.ZodType>(name: string, schema: Schema, args: unknown): z.output<Schema> {
  const parsed = schema.safeParse(args, { error: (issue) => (issue.input === undefined ? "required" : undefined) });
  if (!parsed.success) throw new Error(`Bad arguments for ${name}:\n${z.prettifyError(parsed.error)}`);
  return parsed.data;
}

/** The tool that a call names, or the failure that answers a call which cannot be made. */
export function findTool<Named extends { name: string }>(
  tools: readonly Named[],
  call: Call,
): { tool: Named; refusal?: undefined } | { tool?: undefined; refusal: ToolResult } {
  const tool = tools.find(({ name }) => name === call.name);
  const names = tools.map(({ name }) => name).join(", ");
  if (!tool) return { refusal: failed(`There is no tool ${JSON.stringify(call.name)}. The tools are: ${names}.`) };
  if (typeof call.args !== "string") return { tool };
  return { refusal: failed("Not run: the arguments were not valid JSON. Send one JSON object.") };
}

/** zod states the range of a double on every integer, which costs tokens and tells a model nothing. */
function dropSafeIntegerBounds({ jsonSchema }: { jsonSchema: z.core.JSONSchema.BaseSchema }): void {
  if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
  if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
}
