import type OpenAI from "openai";
import {
  checkParameters,
  type Dialect,
  type isSigned,
  newId,
  readArguments,
  refuseUnless,
  type Seen,
  sign,
  writeArguments,
} from "./dialect.ts";
import { error, failures, readContent } from "./openai.ts";

type Body = OpenAI.ChatCompletionCreateParamsNonStreaming;

const WORKERS_AI_OUTPUT_TOKENS = 256;
const SMALL_CONTEXT_TOKENS = 8192;

/** What the server of one model adds, chosen by the model's name. */
function checkServer({ model, max_tokens = 0, messages }: Body): void {
  refuseUnless(
    !model.startsWith("gpt-") || !max_tokens,
    "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.",
  );
  refuseUnless(
    !model.includes("small") || Number(max_tokens) < SMALL_CONTEXT_TOKENS,
    `'max_tokens' or 'max_completion_tokens' is too large: ${max_tokens}. This model's maximum context length is ${SMALL_CONTEXT_TOKENS} tokens`,
  );
  refuseUnless(
    !model.includes("text-only") || messages.every(({ content }) => readContent(content).images === 0),
    `${model} is not a multimodal model`,
  );
}

/** Gives whether the call carries Gemini's own signature. */
function checkSignature(first: { id: string }, verify: typeof isSigned): boolean {
  const signature = Object(first).extra_content?.google?.thought_signature;
  refuseUnless(signature, "Function call is missing a thought_signature in functionCall parts.");
  if (signature === "skip_thought_signature_validator") return false;
  refuseUnless(verify(signature, first.id), "Corrupted thought signature.");
  return true;
}

/** As strict as the strictest of Ollama, vLLM and OpenRouter on each point. */
export const compatible: Dialect<Body> = {
  prefix: "COMPATIBLE",
  model: "vendor/some-model",
  basePath: "/v1",
  path: /^\/v1\/chat\/completions$/,
  readKey: (headers) => headers.get("authorization")?.replace("Bearer ", ""),
  listItems: ({ tools, messages }) => [tools, ...messages],
  wrapError: (status, message) => error(status, null, message).body,
  failures: {
    ...failures,
    quota: error(402, null, "Insufficient credits."),
    overflow: error(400, null, "This model's maximum context length is 32768 tokens."),
  },

  read(body, _, verify) {
    checkServer(body);
    refuseUnless(body.tools?.length !== 0, "`tools` must not be an empty array.");
    const tools = (body.tools ?? []).flatMap((tool) => (tool.type === "function" ? tool.function : []));
    for (const tool of tools) checkParameters(tool.parameters);
    const messages: Seen[] = [];
    const waiting = new Map<string, string>();
    let system = "";
    for (const message of body.messages) {
      const { text, images } = readContent(message.content);
      if (message.role === "tool") {
        const name = waiting.get(message.tool_call_id);
        refuseUnless(name, "A message with role 'tool' must be a response to a preceding message with 'tool_calls'.");
        refuseUnless(images === 0, "Image URLs are only allowed for messages with role 'user'.");
        waiting.delete(message.tool_call_id);
        messages.push({ role: "result", name, text, images, failed: text.startsWith("Error: ") });
        continue;
      }
      refuseUnless(waiting.size === 0, "A message with 'tool_calls' must be followed by tool messages for each.");
      if (message.role === "system") system = text;
      if (message.role === "user") messages.push({ role: "user", text, ...(images > 0 && { images }) });
      if (message.role !== "assistant") continue;
      refuseUnless(message.tool_calls?.length !== 0, "`tool_calls` must not be an empty array.");
      const given = (message.tool_calls ?? []).filter((call) => call.type === "function");
      refuseUnless(text || given.length > 0, "An assistant message must have either content or tool_calls.");
      const calls = given.map(({ id, function: { name, arguments: json } }) => {
        refuseUnless(id && !waiting.has(id), "Each tool call needs an id of its own.");
        refuseUnless(typeof readArguments(json) === "object", "invalid tool call arguments");
        waiting.set(id, name);
        return { name, args: readArguments(json) };
      });
      const isGemini = body.model.startsWith("gemini");
      refuseUnless(isGemini || given.every((call) => !("extra_content" in call)), "Extra inputs are not permitted");
      const hasSignature = isGemini && given[0] !== undefined && checkSignature(given[0], verify);
      const [detail] = Object(message).reasoning_details ?? [];
      refuseUnless(!detail || verify(detail.data, detail.id), "The reasoning signature is not valid.");
      messages.push({ role: "assistant", text, calls, reasoning: hasSignature || Boolean(detail) });
    }
    refuseUnless(waiting.size === 0, "A message with 'tool_calls' must be followed by tool messages for each.");
    return { system, tools: tools.map((tool) => ({ parameters: {}, ...tool })), messages };
  },

  write({ text, calls = [], stop }, body, { fresh, cached, output, thought }) {
    const id = newId("rs");
    const message: OpenAI.ChatCompletionMessage & { reasoning_details: object[] } = {
      role: "assistant",
      content: text ?? null,
      refusal: null,
      tool_calls: calls.map((call) => ({
        id: newId("call"),
        type: "function",
        function: { name: call.name, arguments: writeArguments(call) },
      })),
      reasoning_details: [{ type: "reasoning.encrypted", id, data: sign(id) }],
    };
    const isGemini = body.model.startsWith("gemini");
    const [first] = message.tool_calls ?? [];
    if (isGemini) message.reasoning_details = [];
    if (isGemini && first) Object.assign(first, { extra_content: { google: { thought_signature: sign(first.id) } } });
    const limit = body.max_tokens ?? (body.model.startsWith("@cf/") ? WORKERS_AI_OUTPUT_TOKENS : Infinity);
    const isCut = JSON.stringify([text, calls]).length / 4 > limit;
    const usage: OpenAI.CompletionUsage = {
      prompt_tokens: fresh + cached,
      prompt_tokens_details: { cached_tokens: cached },
      completion_tokens: output + (isGemini ? 0 : thought),
      total_tokens: fresh + cached + output + thought,
    };
    const finish_reason = stop ?? (isCut ? "length" : calls.length > 0 ? "tool_calls" : "stop");
    const choices = [{ index: 0, message, finish_reason }];
    return { id: newId("gen"), object: "chat.completion", model: body.model, choices, usage };
  },
};
