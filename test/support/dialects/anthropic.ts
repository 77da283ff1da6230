import type Anthropic from "@anthropic-ai/sdk";
import {
  checkParameters,
  type Dialect,
  measurePng,
  newId,
  refuseFields,
  refuseUnless,
  type Seen,
  sign,
} from "./dialect.ts";

type Body = Anthropic.Beta.MessageCreateParamsNonStreaming;
type Block = Anthropic.Beta.BetaContentBlockParam;

const BINDING_BETA = "thinking-binding-controls-2026-08-01";
const OLD_MODEL = /claude-\w+-(4|5$)/;
const UNBOUND = "Invalid `signature` in `thinking` block. The block is bound to a different conversation.";

function toBlocks<Part>(content: string | Part[] | undefined): (Part | { type: "text"; text: string })[] {
  return typeof content === "string" ? [{ type: "text", text: content }] : (content ?? []);
}

function readText(blocks: { type: string; text?: string }[]): string {
  const texts = blocks.filter((block) => block.type === "text").map((block) => block.text);
  refuseUnless(
    texts.every((text) => text?.trim()),
    "messages: text content blocks must contain non-whitespace text",
  );
  return texts.join("\n");
}

function listPrefixes({ system, tools, messages }: Body): string[] {
  const prefixes = [sign(system, tools)];
  for (const message of messages) prefixes.push(sign(prefixes.at(-1), message));
  return prefixes;
}

function error(status: number, type: string, message: string, details?: object) {
  return { status, body: { type: "error", error: { type, message, details }, request_id: "req_fake" } };
}

function checkSettings(body: Body, headers: Headers): void {
  refuseFields(body, ["temperature", "top_p", "top_k", "betas"]);
  refuseUnless(headers.has("anthropic-version"), "anthropic-version: header is required");
  refuseUnless(body.max_tokens > 0, "max_tokens: Field required");
  refuseUnless(
    ["auto", "none", undefined].includes(body.tool_choice?.type),
    "tool_choice: forced use is not supported",
  );
  refuseUnless(body.thinking?.type !== "enabled", "thinking.type.enabled: not supported for this model");
  const mayBind = headers.get("anthropic-beta")?.includes(BINDING_BETA) && !OLD_MODEL.test(body.model);
  refuseUnless(
    mayBind || !Object(body.thinking).block_binding,
    "thinking.adaptive.block_binding: Extra inputs are not permitted",
  );
  refuseUnless(JSON.stringify(body).split('"cache_control":').length <= 5, "A maximum of 4 blocks with cache_control");
  refuseUnless(body.messages.at(-1)?.role !== "assistant", "This model does not support assistant message prefill.");
}

export const anthropic: Dialect<Body> = {
  prefix: "ANTHROPIC",
  model: "claude-sonnet-5-6",
  basePath: "",
  path: /^\/v1\/messages$/,
  readKey: (headers) => headers.get("x-api-key") ?? headers.get("authorization")?.replace("Bearer ", ""),
  listItems: ({ tools, system, messages }) => [tools, system, ...messages.flatMap((it) => toBlocks<Block>(it.content))],
  wrapError: (status, message) => error(status, status < 500 ? "invalid_request_error" : "api_error", message).body,
  failures: {
    auth: error(401, "authentication_error", "invalid x-api-key"),
    region: { status: 403, body: { error: { type: "forbidden", message: "Request not allowed" } } },
    quota: error(429, "rate_limit_error", "You have reached your limit.", {
      error_code: "enforced_spend_limit_reached",
    }),
    rate_limit: error(429, "rate_limit_error", "This request would exceed your rate limit of input tokens per minute."),
    overloaded: error(529, "overloaded_error", "Overloaded"),
    overflow: error(400, "invalid_request_error", "prompt is too long: 210000 tokens > 200000 maximum"),
    signature: error(400, "invalid_request_error", `messages.1.content.0: ${UNBOUND}`),
    unknown_model: error(404, "not_found_error", "model: claude-does-not-exist"),
  },

  read(body, headers, verify) {
    checkSettings(body, headers);
    const tools = (body.tools ?? []).flatMap((tool) => ("input_schema" in tool ? tool : []));
    for (const { input_schema } of tools) {
      checkParameters(input_schema);
      refuseFields(input_schema, ["oneOf", "anyOf", "allOf"]);
    }
    const dropsUnbound = Object(body.thinking).block_binding?.prefix_mismatch_behavior === "drop_block";
    const messages: Seen[] = [];
    const waiting = new Map<string, string>();
    const usedIds = new Set<string>();
    const prefixes = listPrefixes(body);
    for (const [index, { role, content }] of body.messages.entries()) {
      const blocks = toBlocks<Block>(content);
      refuseUnless(blocks.length > 0, `messages.${index}: all messages must have non-empty content`);
      for (const [at, block] of blocks.entries()) {
        if (block.type !== "tool_result") continue;
        const name = waiting.get(block.tool_use_id);
        refuseUnless(name, `messages.${index}: unexpected \`tool_use_id\` found in \`tool_result\` blocks`);
        refuseUnless(at === 0 || blocks[at - 1]?.type === "tool_result", `messages.${index}: results must come first`);
        waiting.delete(block.tool_use_id);
        const parts = toBlocks(block.content);
        const sources = parts.flatMap((part) => (part.type === "image" ? part.source : []));
        const images = sources.length;
        refuseUnless(
          sources.every((source) => source.type !== "base64" || measurePng(source.data) <= 8000),
          `messages.${index}: At least one of the image dimensions exceed max allowed size: 8000 pixels`,
        );
        refuseUnless(
          !block.is_error || (parts.length > 0 && images === 0),
          "`is_error` content must be non-empty text",
        );
        messages.push({ role: "result", name, text: readText(parts), failed: block.is_error ?? false, images });
      }
      refuseUnless(waiting.size === 0, `messages.${index}: \`tool_use\` ids were found without \`tool_result\` blocks`);
      const text = readText(blocks);
      if (role !== "assistant") {
        if (text) messages.push({ role: "user", text });
        continue;
      }
      let reasoning = false;
      for (const block of blocks.filter((it) => it.type === "thinking")) {
        const [binding, seal] = block.signature.split(".");
        refuseUnless(verify(seal, binding, block.thinking), "Invalid `signature` in `thinking` block");
        reasoning = OLD_MODEL.test(body.model) || verify(binding, prefixes[index]);
        refuseUnless(reasoning || dropsUnbound, `messages.${index}.content.0: ${UNBOUND}`);
      }
      const uses = blocks.filter((it) => it.type === "tool_use");
      for (const { id, name, input } of uses) {
        refuseUnless(/^[\w-]+$/.test(id) && !usedIds.has(id), "`tool_use` ids must be unique and match the pattern");
        refuseUnless(Object(input) === input && !Array.isArray(input), "tool_use.input: Input should be an object");
        usedIds.add(id);
        waiting.set(id, name);
      }
      messages.push({ role, text, reasoning, calls: uses.map(({ name, input }) => ({ name, args: input })) });
    }
    return {
      system: readText(toBlocks(body.system)),
      tools: tools.map(({ name, description, input_schema }) => ({ name, description, parameters: input_schema })),
      messages,
    };
  },

  write({ text, calls = [], stop }, body, { fresh, cached, output, thought }) {
    const binding = sign(listPrefixes(body).at(-1));
    const content: Anthropic.Beta.BetaContentBlock[] = [
      // Current models leave the text of their thinking out, and still want the block back.
      { type: "thinking", thinking: "", signature: `${binding}.${sign(binding, "")}` },
      ...(text === undefined ? [] : [{ type: "text" as const, text, citations: null }]),
      ...calls.map(({ name, args = {} }) => ({ type: "tool_use" as const, id: newId("toolu"), name, input: args })),
    ];
    const isCached = Boolean(body.cache_control);
    const usage = {
      input_tokens: isCached ? 0 : fresh + cached,
      cache_creation_input_tokens: isCached ? fresh : 0,
      cache_read_input_tokens: isCached ? cached : 0,
      output_tokens: output + thought,
    } satisfies Partial<Anthropic.Beta.BetaUsage>;
    const stop_reason = stop ?? (calls.length > 0 ? "tool_use" : "end_turn");
    return { id: newId("msg"), type: "message", role: "assistant", model: body.model, content, stop_reason, usage };
  },
};
