// Every agent that connects reads the whole list of tools, at every turn. So the list names each argument with its type
// and no more. A call is checked against the full schema, whose refusal says what a field takes.
import type { StandardSchemaWithJSON } from "@modelcontextprotocol/server";
import { z } from "zod";

type Schema = z.core.JSONSchema._JSONSchema;

function outline(schema: Schema | Schema[] | undefined): object {
  const { type, enum: words, items, anyOf } = Object(schema);
  if (anyOf) return { anyOf: anyOf.map(outline) };
  // Some providers refuse a list that does not say what it holds.
  return { type, enum: words, items: items && outline(items) };
}

export function withOutline(schema: z.ZodObject): StandardSchemaWithJSON<Record<string, unknown>> {
  function describe() {
    const { properties = {}, required } = z.toJSONSchema(schema, { io: "input" });
    const outlines = Object.entries(properties).map(([name, property]) => [name, outline(property)]);
    return { type: "object", properties: Object.fromEntries(outlines), required };
  }
  return { "~standard": { ...schema["~standard"], jsonSchema: { input: describe, output: describe } } };
}
