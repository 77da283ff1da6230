import { z } from "zod";
import { findMismatch } from "./schema/match.ts";
import { embedSchema, readSchema } from "./schema/read.ts";
import { failed, type Tool, tool } from "./tool.ts";

/** The tool that ends a run. With a schema, a success whose `data` does not fit goes back to the model. */
export function doneTool(outputSchema?: object): Tool<unknown, never> {
  const schema = outputSchema && readSchema(outputSchema);
  const done: Tool<unknown, never> = tool({
    name: "done",
    description: `Ends the task, once it is finished or cannot be.${schema ? " A success needs `data`." : ""}`,
    schema: z.object({
      message: z.string().describe("The answer or the outcome, for someone who saw none of your steps."),
      success: z.boolean().default(true).describe("False unless all of the task was achieved."),
      data: z.unknown().optional().describe("Structured results, if the task asks for any."),
    }),
    run({ message, success, data = null }) {
      const mismatch = schema && findMismatch(schema, data);
      // A task that failed may have no data to give, and a model must not be pushed into inventing some.
      if (!mismatch || (!success && data === null)) return { stop: "done", message, success, data };
      const orFail = success ? "" : ", or leave it out";
      return failed(
        `Not accepted: data does not fit its schema. Call done again with data corrected${orFail}.\n${mismatch}`,
      );
    },
  });
  return schema ? { ...done, parameters: embedSchema(schema, done.parameters) } : done;
}

/** What is wrong with a schema, if anything. */
export function checkOutputSchema(schema: object): string | undefined {
  try {
    readSchema(schema);
    return undefined;
  } catch (error) {
    return error instanceof Error ? error.message : String(error);
  }
}
