import { z } from "zod";
import { AgentError } from "../model.ts";
import { maskEchoes, type Prefix, type ProviderSettings } from "./settings.ts";

const MAX_QUOTE_CHARS = 500;

const OVERFLOW =
  /prompt is too long|exceeds? the (available )?context|input token count.*exceeds the maximum|maximum context length|context_length_exceeded|context window|request_too_large/i;
const BAD_REASONING =
  /different conversation|signature|encrypted.content|`(redacted_)?thinking`|of type 'reasoning'|'reasoning' item|with id 'rs_/i;
const BAD_KEY = /API_KEY_INVALID|API key (not valid|expired)/i;
const NO_QUOTA =
  /spend_limit_reached|insufficient_quota|credit balance is too low|API usage limits|credits are depleted|spending cap|"quotaId":"[^"]*PerDay|limit: 0\b/i;
/** Anthropic's words for it, the last, name no cause. */
const BAD_REGION =
  /country, region, or territory|user location is not supported|not available in your (region|country)|^request not allowed( \(|$)/i;
const ABOUT_IMAGE = /image|multimodal|\bvision\b/i;
/** Google's per-minute limit. Its text says "quota" too. */
const RETRY_INFO = /"retryDelay":\s*"([\d.]+)s"/;

/** What the three SDKs' errors have in common. A failed connection has no status. */
const SdkError = z.object({
  message: z.string().catch(""),
  status: z.number().optional().catch(undefined),
  error: z.unknown().optional(),
  headers: z.instanceof(Headers).optional().catch(undefined),
});

interface Source {
  model: string;
  settings: ProviderSettings;
  /** The start of the settings' names, such as ANTHROPIC. */
  prefix: Prefix;
  /** The request held an image. */
  hasImage: boolean;
}

/** Classifies what an SDK threw, and says what to do about it. */
export function explainFailure(thrown: unknown, { model, settings, prefix, hasImage }: Source): AgentError {
  const { message, status, error, headers } = SdkError.parse(Object(thrown));
  const body = `${message} ${JSON.stringify(error ?? "")}`;
  const masked = maskEchoes(message.replace(/^\d{3} /, ""), settings, prefix);
  // Google's message is a whole JSON body, and so is that of many gateways.
  const words = /^\[?\{.*?"message":"((?:\\.|[^"\\])*)"/.exec(masked)?.[1] ?? masked;
  const quote = words.replace(/\s+/g, " ").slice(0, MAX_QUOTE_CHARS);
  const said = `${model} answered ${status}: "${quote}".`;

  if (status === undefined) {
    const text = `${model} gave no usable answer: "${quote}". Check the network and ${prefix}_BASE_URL.`;
    return new AgentError("model_unavailable", text, { remedy: "wait" });
  }
  if (status === 402 || (status < 500 && NO_QUOTA.test(body))) {
    return new AgentError("model_quota", `${said} Add credit or raise the limit of the account of ${prefix}_API_KEY.`);
  }
  if (status < 500 && BAD_REGION.test(quote)) {
    const cause = "The provider seems to refuse the region that the request came from, whatever the key.";
    const advice =
      "On Cloudflare, set LOCATION_HINT to a region that it serves, such as enam, and start a new session.";
    return new AgentError("model_rejected", `${said} ${cause} ${advice}`);
  }
  if (status < 500 && /anthropic-workspace-id/.test(quote)) {
    return new AgentError("model_auth", `${said} Set ANTHROPIC_WORKSPACE_ID to the id of a workspace of this key.`);
  }
  const dropImages = new AgentError("model_rejected", said, { remedy: "drop_images" });
  // Ollama and llama.cpp refuse an image with a 500.
  const isAboutImage = status === 413 || ([400, 403, 404, 422, 500].includes(status) && ABOUT_IMAGE.test(quote));
  if (hasImage && isAboutImage) return dropImages;
  if (status === 401 || status === 403 || BAD_KEY.test(body)) {
    const gateway = settings[`${prefix}_BASE_URL`]
      ? ` A gateway may also need its own token in ${prefix}_HEADERS.`
      : "";
    return new AgentError("model_auth", `${said} Set ${prefix}_API_KEY to a key that may use this model.${gateway}`);
  }
  // OpenAI's 429 for one request above the per-minute limit never passes by waiting.
  if (status === 413 || (status === 429 ? /request too large/i : OVERFLOW).test(body)) {
    const text = `${said} Shorten the task, or use a model that takes more.`;
    return new AgentError("model_rejected", text, { remedy: "compact" });
  }
  if (status >= 500 || [408, 409, 429].includes(status)) {
    return new AgentError("model_unavailable", said, { remedy: "wait", retryAfterMs: readDelayMs(headers, body) });
  }
  if (BAD_REASONING.test(body)) return new AgentError("model_rejected", said, { remedy: "drop_reasoning" });
  // OpenAI's Responses API answers an unknown model with a 400.
  const isUnknown = status === 404 || /model.*does not exist|not a valid model/i.test(quote);
  // Many servers refuse an image in words that do not name it.
  if (hasImage && !isUnknown) return dropImages;
  const advice = isUnknown ? `Check the model's name and ${prefix}_BASE_URL.` : "Try another model.";
  return new AgentError("model_rejected", `${said} ${advice}`);
}

function readDelayMs(headers: Headers | undefined, body: string): number | undefined {
  const after = headers?.get("retry-after") || undefined;
  const delays = [
    Number(headers?.get("retry-after-ms") || undefined),
    Number(after) * 1000,
    Date.parse(after ?? "") - Date.now(),
    Number(RETRY_INFO.exec(body)?.[1]) * 1000,
  ];
  const delay = delays.find(Number.isFinite);
  return delay === undefined ? undefined : Math.max(0, delay);
}
