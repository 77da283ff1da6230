import type OpenAI from "openai";
import {
  checkParameters,
  type Dialect,
  newId,
  readArguments,
  refuseFields,
  refuseUnless,
  type Seen,
  sign,
  writeArguments,
} from "./dialect.ts";

type Body = OpenAI.Responses.ResponseCreateParamsNonStreaming;
type Item = OpenAI.Responses.ResponseInputItem;

export function error(status: number, code: string | null, message: string) {
  return { status, body: { error: { message, type: status < 500 ? "invalid_request_error" : "server_error", code } } };
}

export const failures = {
  auth: error(401, "invalid_api_key", "Incorrect API key provided: KEY."),
  region: error(403, "unsupported_country_region_territory", "Country, region, or territory not supported"),
  quota: error(
    429,
    "insufficient_quota",
    "You exceeded your current quota, please check your plan and billing details.",
  ),
  rate_limit: error(429, "rate_limit_exceeded", "Rate limit reached on tokens per min (TPM)."),
  overloaded: error(503, null, "The server is overloaded."),
  overflow: error(400, "context_length_exceeded", "Your input exceeds the context window of this model."),
  signature: error(400, "invalid_encrypted_content", "The encrypted content for item rs_1 could not be verified."),
  unknown_model: error(400, "model_not_found", "The requested model 'gpt-0' does not exist."),
};

export function readContent(content: unknown): { text: string; images: number } {
  const parts: { type: string; text?: string }[] = Array.isArray(content)
    ? content
    : [{ type: "", text: content ?? "" }];
  const text = parts.flatMap((part) => part.text ?? []).join("\n");
  return { text, images: parts.filter((part) => part.type.includes("image")).length };
}

function toItems({ input }: Body): Item[] {
  return typeof input === "string" ? [{ role: "user", content: input }] : (input ?? []);
}

/** An item's id tells which reasoning item it came with, as the real API knows from its own records. */
function findReasoningOf(item: Item | undefined): string | undefined {
  return /^(?:fc|msg)_(rs_[\da-f]+)_/.exec(Object(item).id)?.[1];
}

export const openai: Dialect<Body> = {
  prefix: "OPENAI",
  model: "gpt-6.2-sol",
  basePath: "/v1",
  path: /^\/v1\/responses$/,
  readKey: (headers) => headers.get("authorization")?.replace("Bearer ", ""),
  listItems: (body) => [body.prompt_cache_key, body.tools, ...toItems(body)],
  wrapError: (status, message) => error(status, null, message).body,
  failures,

  read(body, _, verify) {
    refuseFields(body, ["temperature", "top_p"]);
    refuseUnless((body.prompt_cache_key ?? "").length <= 64, "Invalid 'prompt_cache_key': string too long.");
    const tools = (body.tools ?? []).filter((tool) => tool.type === "function");
    for (const { parameters, strict } of tools) {
      checkParameters(parameters);
      const isClosed = parameters?.additionalProperties === false;
      refuseUnless(
        strict === false || isClosed,
        "Invalid schema: 'additionalProperties' must be false in strict mode.",
      );
    }
    const items = toItems(body);
    const messages: Seen[] = [];
    const waiting = new Map<string, string>();
    const reasoningIds = new Set<string>();
    let system = "";
    function currentReply() {
      const last = messages.at(-1);
      const reply =
        last?.role === "assistant" ? last : { role: "assistant" as const, text: "", calls: [], reasoning: false };
      if (reply !== last) messages.push(reply);
      return reply;
    }
    for (const [index, item] of items.entries()) {
      const needed = findReasoningOf(item);
      refuseUnless(!needed || reasoningIds.has(needed), `An item was provided without its required 'reasoning' item.`);
      if (item.type === "reasoning") {
        const next = items[index + 1];
        const hasFollower = next && Object(next).id && Object(next).role !== "user";
        refuseUnless(
          hasFollower,
          `Item '${item.id}' of type 'reasoning' was provided without its required following item.`,
        );
        refuseUnless(body.store !== false || item.encrypted_content, `Item with id '${item.id}' not found.`);
        refuseUnless(verify(item.encrypted_content, item.id), failures.signature.body.error.message);
        reasoningIds.add(item.id);
        currentReply().reasoning = true;
      } else if (item.type === "function_call") {
        waiting.set(item.call_id, item.name);
        currentReply().calls.push({ name: item.name, args: readArguments(item.arguments) });
      } else if (item.type === "function_call_output") {
        const name = waiting.get(item.call_id ?? "");
        refuseUnless(name, `No tool call found for function call output with call_id ${item.call_id}.`);
        waiting.delete(item.call_id ?? "");
        const output = readContent(item.output);
        refuseUnless(
          !/"data:image\/(?!png|jpeg|gif|webp)/.test(JSON.stringify(item.output)),
          "The image data you provided does not represent a valid image.",
        );
        messages.push({ role: "result", name, ...output, failed: output.text.startsWith("Error: ") });
      } else if ("role" in item && "content" in item) {
        const { text } = readContent(item.content);
        if (item.role === "assistant") currentReply().text += text;
        else if (item.role === "user") messages.push({ role: "user", text });
        else if (index === 0) system = text;
      }
    }
    refuseUnless(waiting.size === 0, `No tool output found for function call ${[...waiting.keys()][0]}.`);
    return { system, tools, messages };
  },

  write({ text, calls = [], stop }, body, { fresh, cached, output: said, thought }) {
    const id = newId("rs");
    const output: OpenAI.Responses.ResponseOutputItem[] = [
      { type: "reasoning", id, summary: [], encrypted_content: sign(id) },
    ];
    if (text !== undefined) {
      const part =
        stop === "refusal"
          ? { type: "refusal" as const, refusal: text }
          : { type: "output_text" as const, text, annotations: [] };
      output.push({ type: "message", id: newId(`msg_${id}`), role: "assistant", status: "completed", content: [part] });
    }
    for (const call of calls) {
      const ids = { id: newId(`fc_${id}`), call_id: newId("call") };
      output.push({
        type: "function_call",
        ...ids,
        name: call.name,
        arguments: writeArguments(call),
        status: "completed",
      });
    }
    const usage: OpenAI.Responses.ResponseUsage = {
      input_tokens: fresh + cached,
      input_tokens_details: { cached_tokens: cached, cache_write_tokens: 0 },
      output_tokens: said + thought,
      output_tokens_details: { reasoning_tokens: thought },
      total_tokens: fresh + cached + said + thought,
    };
    const isWhole = !stop || stop === "refusal";
    const ending = isWhole ? { status: "completed" } : { status: "incomplete", incomplete_details: { reason: stop } };
    return { id: newId("resp"), object: "response", model: body.model, error: null, ...ending, output, usage };
  },
};
