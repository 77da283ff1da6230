import Anthropic from "@anthropic-ai/sdk";
import { CONTEXT_FULL, type Message } from "../model.ts";
import { type Adapter, joinTurns, type ProviderReply, TIMEOUT_MS } from "./adapter.ts";

type Block = Anthropic.Beta.BetaContentBlockParam;
type Request = Anthropic.Beta.MessageCreateParamsNonStreaming;

const MAX_OUTPUT_TOKENS = 32_000;
const CACHE = { type: "ephemeral" } as const;
const WHOLE: readonly (Anthropic.Beta.BetaStopReason | null)[] = ["end_turn", "tool_use", "stop_sequence", null];

/** From 5.1 on, thinking is bound to all that came before it, and an edit is a 400 unless this is sent. */
const DROP_UNBOUND: Request["thinking"] = {
  type: "adaptive",
  block_binding: { prefix_mismatch_behavior: "drop_block" },
};
const BINDING_BETA = "thinking-binding-controls-2026-08-01";

/** Older models refuse the parameter. For a name that gives no version, the loop drops refused thinking itself. */
function bindsThinking(model: string): boolean {
  const [, major = 0, minor = 0] = /claude-[a-z]+-(\d+)(?:[-.](\d\d?)\b)?/.exec(model) ?? [];
  return Number(major) * 100 + Number(minor) >= 501;
}

export const anthropic: Adapter = ({ model, apiKey, baseUrl, headers }) => {
  // The SDK adds the version itself, and people often paste it.
  const baseURL = baseUrl.replace(/\/v1$/, "");
  const options = { baseURL, defaultHeaders: headers, maxRetries: 0, timeout: TIMEOUT_MS };
  const client = new Anthropic({ apiKey, authToken: null, ...options });
  // A request's own betas would replace the header.
  const betas = [BINDING_BETA, ...(headers["anthropic-beta"]?.split(/\s*,\s*/) ?? [])];
  return async ({ system, tools, messages, signal }) => {
    const turns = joinTurns(messages.map((it) => ({ role: roleOf(it), parts: toBlocks(it) })));
    const request: Request = {
      model,
      max_tokens: MAX_OUTPUT_TOKENS,
      ...(bindsThinking(model) && { betas, thinking: DROP_UNBOUND }),
      // The marker on the system prompt keeps it and the tools cached when the messages are edited.
      cache_control: CACHE,
      system: system ? [{ type: "text", text: system, cache_control: CACHE }] : undefined,
      tools: tools.map(({ name, description, parameters }) => ({
        name,
        description,
        input_schema: { ...parameters, type: "object" },
      })),
      messages: turns.map(({ role, parts }) => ({ role, content: parts })),
    };
    return readReply(await client.beta.messages.create(request, { signal }));
  };
};

function roleOf(message: Message): "assistant" | "user" {
  return message.kind === "reply" ? "assistant" : "user";
}

function toBlocks(message: Message): Block[] {
  const text = { type: "text", text: message.text } as const;
  if (message.kind === "user") return [text];
  if (message.kind === "reply") {
    const calls = message.calls.map(({ id, name, args }): Block => ({ type: "tool_use", id, name, input: args }));
    // `raw` is what readReply kept.
    const blocks = (message.raw as Block[] | undefined) ?? [text, ...calls];
    // The API writes empty text blocks, and refuses to read them.
    return blocks.filter((block) => block.type !== "text" || block.text.trim() !== "");
  }
  const result = { type: "tool_result", tool_use_id: message.callId } as const;
  if (!message.image) return [{ ...result, content: [text], ...(message.failed && { is_error: true }) }];
  // The API checks the media type. A result with `is_error` may hold no image, so there the text alone says it.
  const media_type = message.image.mediaType as Anthropic.Beta.BetaBase64ImageSource["media_type"];
  const image = { type: "image", source: { type: "base64", media_type, data: message.image.base64 } } as const;
  return [{ ...result, content: [{ ...text, text: `${message.failed ? "Error: " : ""}${text.text}` }, image] }];
}

function readReply({ content, stop_reason, usage }: Anthropic.Beta.BetaMessage): ProviderReply {
  const cacheRead = usage.cache_read_input_tokens ?? 0;
  const cacheWrite = usage.cache_creation_input_tokens ?? 0;
  const cut = stop_reason === "model_context_window_exceeded" ? CONTEXT_FULL : String(stop_reason);
  return {
    text: content.map((block) => (block.type === "text" ? block.text : "")).join(""),
    calls: content.flatMap((it) => (it.type === "tool_use" ? { id: it.id, name: it.name, args: it.input } : [])),
    raw: content,
    cut: WHOLE.includes(stop_reason ?? null) ? undefined : cut,
    tokens: { input: usage.input_tokens + cacheRead + cacheWrite, cacheRead, cacheWrite, output: usage.output_tokens },
  };
}
