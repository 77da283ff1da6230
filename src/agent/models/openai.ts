import OpenAI from "openai";
import type { Message } from "../model.ts";
import { type Adapter, type ProviderReply, parseArguments, TIMEOUT_MS, toDataUrl } from "./adapter.ts";

type Item = OpenAI.Responses.ResponseInputItem;

const UNFINISHED = ["incomplete", "failed", "cancelled", "queued", "in_progress"];

export const openai: Adapter = ({ model, apiKey, baseUrl, headers, cacheKey }) => {
  const client = new OpenAI({ apiKey, baseURL: baseUrl, defaultHeaders: headers, maxRetries: 0, timeout: TIMEOUT_MS });
  return async ({ system, tools, messages, signal }) => {
    const instructions: Item[] = system ? [{ role: "developer", content: system }] : [];
    const request: OpenAI.Responses.ResponseCreateParamsNonStreaming = {
      model,
      // Nothing stays with the provider, so reasoning comes back encrypted and every item is replayed.
      store: false,
      prompt_cache_key: cacheKey,
      input: [...instructions, ...messages.flatMap(toItems)],
      tools: tools.map(({ name, description, parameters }) => ({
        type: "function",
        name,
        description,
        parameters,
        // Strict mode, the default, refuses optional arguments.
        strict: false,
      })),
    };
    return readReply(await client.responses.create(request, { signal }));
  };
};

function toItems(message: Message): Item[] {
  if (message.kind === "user") return [{ role: "user", content: message.text }];
  if (message.kind === "result") {
    const text = `${message.failed ? "Error: " : ""}${message.text}`;
    const output: OpenAI.Responses.ResponseInputItem.FunctionCallOutput["output"] = message.image
      ? [
          { type: "input_text", text },
          { type: "input_image", image_url: toDataUrl(message.image), detail: "auto" },
        ]
      : text;
    return [{ type: "function_call_output", call_id: message.callId, output }];
  }
  // `raw` is what readReply kept.
  if (message.raw) return message.raw as Item[];
  // These carry no item id, which would make the API ask for the reasoning item that went with it.
  const said: Item[] = message.text ? [{ role: "assistant", content: message.text }] : [];
  const calls = message.calls.map(
    ({ id, name, args }): Item => ({ type: "function_call", call_id: id, name, arguments: JSON.stringify(args) }),
  );
  return [...said, ...calls];
}

function readReply({ output, status, error, incomplete_details, usage }: OpenAI.Responses.Response): ProviderReply {
  if (error) {
    // A failure can come inside a 200.
    const status = { server_error: 500, rate_limit_exceeded: 429 }[String(error.code)] ?? 400;
    throw Object.assign(new Error(error.message), { status, error });
  }
  const parts = output.flatMap((item) => (item.type === "message" ? item.content : []));
  const refusal = parts.some((part) => part.type === "refusal") ? "refusal" : undefined;
  return {
    text: parts.map((part) => (part.type === "refusal" ? part.refusal : part.text)).join(""),
    calls: output.flatMap((item) =>
      item.type === "function_call" ? { id: item.call_id, name: item.name, args: parseArguments(item.arguments) } : [],
    ),
    // A reasoning item with nothing after it is refused on replay.
    raw: output.slice(0, output.findLastIndex((item) => item.type !== "reasoning") + 1),
    cut: status && UNFINISHED.includes(status) ? (incomplete_details?.reason ?? status) : refusal,
    tokens: {
      input: usage?.input_tokens ?? 0,
      cacheRead: usage?.input_tokens_details?.cached_tokens ?? 0,
      cacheWrite: usage?.input_tokens_details?.cache_write_tokens ?? 0,
      output: usage?.output_tokens ?? 0,
    },
  };
}
