import type { ReplyEntry } from "../entries.ts";
import { hasImage, type Message, type Model, SCRIPT } from "../model.ts";
import { within } from "../operation.ts";
import { type Adapter, type ProviderReply, TIMEOUT_MS } from "./adapter.ts";
import { anthropic } from "./anthropic.ts";
import { compatible } from "./compatible.ts";
import { explainFailure } from "./failure.ts";
import { google } from "./google.ts";
import { openai } from "./openai.ts";
import { computeCostUsd, findPrice, type Price } from "./prices.ts";
import { type Prefix, type ProviderSettings, readHeaders, readMaxTokens } from "./settings.ts";

interface Provider {
  name: string;
  prefix: Prefix;
  adapter: Adapter;
  /** On the safe side for the provider's current models. An overflow error covers the rest. */
  contextTokens: number;
  defaults?: { model: string; baseUrl: string };
}

const PROVIDERS: Provider[] = [
  {
    name: "anthropic",
    prefix: "ANTHROPIC",
    adapter: anthropic,
    contextTokens: 200_000,
    defaults: { model: "claude-sonnet-5-6", baseUrl: "https://api.anthropic.com" },
  },
  {
    name: "openai",
    prefix: "OPENAI",
    adapter: openai,
    contextTokens: 272_000,
    defaults: { model: "gpt-6.2-sol", baseUrl: "https://api.openai.com/v1" },
  },
  {
    name: "google",
    prefix: "GEMINI",
    adapter: google,
    contextTokens: 1_000_000,
    defaults: { model: "gemini-4-hydrogen", baseUrl: "https://generativelanguage.googleapis.com" },
  },
  { name: "compatible", prefix: "COMPATIBLE", adapter: compatible, contextTokens: 128_000 },
];

/** The default model of each provider that has a key. */
export function listDefaultModels(settings: ProviderSettings): string[] {
  return PROVIDERS.flatMap(({ name, prefix, defaults }) =>
    defaults && settings[`${prefix}_API_KEY`]?.trim() ? `${name}/${defaults.model}` : [],
  );
}

function findEndpoint(name: string, settings: ProviderSettings) {
  const [given = "", ...rest] = name.split("/").map((part) => part.trim());
  const provider = PROVIDERS.find((it) => it.name === given.toLowerCase());
  const model = rest.join("/");
  if (!provider || !model) {
    const fault = model ? `has the unknown provider "${given}"` : "must read provider/name";
    const providers = PROVIDERS.map((it) => it.name).join(", ");
    throw new Error(`"${name}" ${fault}. The providers are ${providers}, as in anthropic/claude-sonnet-5-6.`);
  }
  const { prefix, defaults } = provider;
  const apiKey = settings[`${prefix}_API_KEY`]?.trim() ?? "";
  const baseUrl = settings[`${prefix}_BASE_URL`]?.trim().replace(/\/+$/, "") || defaults?.baseUrl;
  if (!baseUrl) throw new Error(`"${name}" needs the setting ${prefix}_BASE_URL, which is not set.`);
  if (defaults && !apiKey) throw new Error(`"${name}" needs the setting ${prefix}_API_KEY, which is not set.`);
  return { provider, model, apiKey, baseUrl, name: `${provider.name}/${model}` };
}

/** Gives `provider/name` or `script`. Throws an Error that names the cause if that model cannot be used. */
export function resolveModelName(typed: string | undefined, settings: ProviderSettings): string {
  const name = typed?.trim() || settings.DEFAULT_MODEL?.trim() || listDefaultModels(settings)[0];
  if (!name) {
    const keys = "ANTHROPIC_API_KEY, OPENAI_API_KEY or GEMINI_API_KEY";
    throw new Error(`No model is named and none is the default. Set ${keys}, or DEFAULT_MODEL.`);
  }
  return name.toLowerCase() === SCRIPT ? SCRIPT : findEndpoint(name, settings).name;
}

export interface ModelOptions {
  /** The same for all requests of one history, so that they reach the same prompt cache. */
  cacheKey?: string;
  price?: Price;
  contextTokens?: number;
}

export function createModel(typed: string, settings: ProviderSettings, options: ModelOptions = {}): Model {
  const { provider, name, ...endpoint } = findEndpoint(typed, settings);
  const { prefix } = provider;
  const price = options.price ?? findPrice(name, settings);
  const send = provider.adapter({
    ...endpoint,
    headers: readHeaders(settings, prefix),
    cacheKey: options.cacheKey ?? crypto.randomUUID(),
    maxTokens: readMaxTokens(settings),
  });
  return {
    name,
    contextTokens: options.contextTokens ?? provider.contextTokens,
    async reply(request) {
      const messages = request.messages.flatMap((message) => makeSendable(message, name));
      // The SDKs leave listeners on a signal, and time only the wait for the headers. So each request has its own.
      return within(TIMEOUT_MS, request.signal).run(async (signal) => {
        try {
          const reply = await send({ ...request, system: clean(request.system), messages, signal });
          return toEntry(reply, name, price);
        } catch (error) {
          request.signal.throwIfAborted();
          const cause = signal.aborted ? new Error(`No reply within ${TIMEOUT_MS / 60_000} minutes.`) : error;
          throw explainFailure(cause, { model: name, settings, prefix, hasImage: messages.some(hasImage) });
        }
      });
    },
  };
}

/** Half of a surrogate pair, which cutting a text can leave, makes a request invalid JSON to the providers. */
function clean(text: string): string {
  return text.trim() ? text.toWellFormed() : "";
}

function makeSendable(message: Message, model: string): Message | [] {
  const text = clean(message.text);
  if (message.kind !== "reply") return { ...message, text: text || "(empty)" };
  if (!text && message.calls.length === 0) return [];
  const calls = message.calls.map((call) => (isObject(call.args) ? call : { ...call, args: {} }));
  return { ...message, text, calls, raw: message.model === model ? message.raw : undefined };
}

function isObject(value: unknown): boolean {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function toEntry({ text, calls, raw, cut, tokens }: ProviderReply, model: string, price?: Price): ReplyEntry {
  const usage = {
    inputTokens: tokens.input,
    cachedInputTokens: tokens.cacheRead,
    outputTokens: tokens.output,
    costUsd: price ? computeCostUsd(tokens, price) : null,
  };
  // The calls of a reply that was cut short may be half written. They are neither run nor replayed.
  return { kind: "reply", model, text, usage, ...(cut ? { calls: [], cut } : { calls, raw }) };
}
