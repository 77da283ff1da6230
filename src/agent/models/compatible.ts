import OpenAI from "openai";
import type { Message } from "../model.ts";
import {
  type Adapter,
  NO_SIGNATURE,
  newCallId,
  type ProviderReply,
  parseArguments,
  TIMEOUT_MS,
  toDataUrl,
} from "./adapter.ts";

type ChatMessage = OpenAI.ChatCompletionMessageParam;

/** Where servers put the reasoning that they want back: OpenRouter, then DeepSeek and others, then vLLM and Ollama. */
const REASONING_FIELDS = ["reasoning_details", "reasoning_content", "reasoning"];
/** Without a limit, Workers AI stops a reply at 256 tokens. */
const DEFAULT_MAX_TOKENS = 8192;
const LIMIT_TOO_HIGH = /max_(new_|completion_)?tokens|\d+ in the completion|requested \d+ output tokens/;

/** Chat Completions, as Ollama, vLLM, OpenRouter and Workers AI serve it. */
export const compatible: Adapter = ({ model, apiKey, baseUrl, headers, maxTokens = DEFAULT_MAX_TOKENS }) => {
  const client = new OpenAI({
    // A local server needs no key, but the SDK does. The nulls keep OpenAI's own settings away from another host.
    apiKey: apiKey || "none",
    organization: null,
    project: null,
    baseURL: baseUrl.replace(/\/chat\/completions$/, ""),
    defaultHeaders: headers,
    maxRetries: 0,
    timeout: TIMEOUT_MS,
  });
  // Servers differ on these two, and tell which kind they are only by refusing.
  let limitField = "max_tokens";
  let needsSignatures = false;
  return async ({ system, tools, messages, signal }) => {
    const instructions: ChatMessage[] = system ? [{ role: "system", content: system }] : [];
    const functions = tools.map(({ name, description, parameters }) => ({
      type: "function" as const,
      function: { name, description, parameters },
    }));
    let limit: number | undefined = maxTokens;
    for (;;) {
      const request = {
        model,
        messages: [...instructions, ...toChat(messages, needsSignatures)],
        tools: functions.length > 0 ? functions : undefined,
        [limitField]: limit,
      };
      try {
        return readReply(await client.chat.completions.create(request, { signal }));
      } catch (error) {
        const { status, message } = Object(error);
        if (status !== 400 && status !== 422) throw error;
        if (limitField === "max_tokens" && /use 'max_completion_tokens'/i.test(message)) {
          limitField = "max_completion_tokens";
        } else if (!needsSignatures && /missing a .?thought_signature/.test(message)) needsSignatures = true;
        // The server has less room than the limit, and without one it gives what it has.
        else if (limit && LIMIT_TOO_HIGH.test(message)) limit = undefined;
        else throw error;
      }
    }
  };
};

function toChat(messages: readonly Message[], needsSignatures: boolean): ChatMessage[] {
  const chat: ChatMessage[] = [];
  const images: OpenAI.ChatCompletionContentPart[] = [];
  for (const [index, message] of messages.entries()) {
    if (message.kind === "user") {
      chat.push({ role: "user", content: message.text });
    } else if (message.kind === "reply") {
      // `raw` is what readReply kept. Gemini's thought signature is in the `extra_content` of a reply's first call.
      const given: { extra_content?: unknown }[] = Object(message.raw).tool_calls ?? [];
      const standIn = needsSignatures ? { google: { thought_signature: NO_SIGNATURE } } : undefined;
      const calls = message.calls.map(({ id, name, args }, at) => ({
        id,
        type: "function" as const,
        function: { name, arguments: JSON.stringify(args) },
        extra_content: given[at]?.extra_content ?? (at === 0 ? standIn : undefined),
      }));
      // Servers refuse parts of their own output, such as arguments that are not JSON, so only reasoning is replayed.
      const reasoning = Object.entries(message.raw ?? {}).filter(([key, it]) => it && REASONING_FIELDS.includes(key));
      const tool_calls = calls.length > 0 ? calls : undefined;
      chat.push({ role: "assistant", content: message.text, tool_calls, ...Object.fromEntries(reasoning) });
    } else {
      const content = `${message.failed ? "Error: " : ""}${message.text}`;
      chat.push({ role: "tool", tool_call_id: message.callId, content });
      if (message.image) {
        images.push({ type: "text", text: `The image that ${message.name} gave:` });
        images.push({ type: "image_url", image_url: { url: toDataUrl(message.image) } });
      }
      // A tool message is text only, and nothing may stand between two of them.
      const isLastResult = messages[index + 1]?.kind !== "result";
      if (isLastResult && images.length > 0) chat.push({ role: "user", content: images.splice(0) });
    }
  }
  return chat;
}

function readReply(completion: OpenAI.ChatCompletion): ProviderReply {
  const choice = completion.choices?.[0];
  // OpenRouter reports an upstream failure inside a 200.
  const { error } = { ...Object(completion), ...choice };
  if (error) throw Object.assign(new Error(error.message), { status: Number(error.code) || 502, error });
  if (!choice) throw new Error("The reply has no choices.");

  const { message, finish_reason: reason } = choice;
  const given = (message.tool_calls ?? []).filter((call) => call.type !== "custom");
  const hasUsableIds = new Set(given.map((call) => call.id).filter(Boolean)).size === given.length;
  const { usage } = completion;
  const input = usage?.prompt_tokens ?? 0;
  const refusal = message.refusal ? "refusal" : undefined;
  return {
    text: message.content || message.refusal || "",
    calls: given.map(({ id, function: { name, arguments: args } }) => ({
      id: hasUsableIds ? id : newCallId(),
      name,
      // Some servers send the object itself.
      args: typeof args === "string" ? parseArguments(args) : (args ?? {}),
    })),
    raw: message,
    cut: reason === "length" || reason === "content_filter" ? reason : refusal,
    tokens: {
      input,
      cacheRead: usage?.prompt_tokens_details?.cached_tokens ?? 0,
      cacheWrite: 0,
      // Gemini counts its thinking only in the total.
      output: Math.max(usage?.completion_tokens ?? 0, (usage?.total_tokens ?? 0) - input),
    },
  };
}
