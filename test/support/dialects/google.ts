import type { Content, GenerateContentResponseUsageMetadata, GenerationConfig, Part, Tool } from "@google/genai/web";
import { checkParameters, type Dialect, newId, refuseFields, refuseUnless, type Seen, sign } from "./dialect.ts";

interface Body {
  contents: Content[];
  systemInstruction?: Content;
  tools?: Tool[];
  generationConfig?: GenerationConfig;
}

const STAND_INS = ["skip_thought_signature_validator", "context_engineering_is_the_way_to_go"];
const OVER_QUOTA = "You exceeded your current quota, please check your plan and billing details.";
const UNPAIRED = "The number of function response parts must equal the number of function call parts.";

function error(code: number, status: string, message: string, ...details: object[]) {
  return { status: code, body: { error: { code, message, status, details } } };
}

function overQuota(quotaId: string) {
  const failure = { "@type": "type.googleapis.com/google.rpc.QuotaFailure", violations: [{ quotaId }] };
  const retry = { "@type": "type.googleapis.com/google.rpc.RetryInfo", retryDelay: "0.007s" };
  return error(429, "RESOURCE_EXHAUSTED", OVER_QUOTA, failure, retry);
}

function readText(parts: Part[] = []): string {
  return parts.flatMap((part) => (part.thought ? [] : (part.text ?? []))).join("\n");
}

export const google: Dialect<Body> = {
  prefix: "GEMINI",
  model: "gemini-4-hydrogen",
  basePath: "",
  path: /^\/v1beta\/models\/[\w.-]+:generateContent$/,
  readKey: (headers) => headers.get("x-goog-api-key"),
  listItems: (body) => [body.tools, body.systemInstruction, ...body.contents.flatMap((it) => it.parts)],
  wrapError: (status, message) => error(status, status < 500 ? "INVALID_ARGUMENT" : "INTERNAL", message).body,
  failures: {
    auth: error(400, "INVALID_ARGUMENT", "API key not valid. Please pass a valid API key.", {
      reason: "API_KEY_INVALID",
    }),
    region: error(400, "FAILED_PRECONDITION", "User location is not supported for the API use."),
    quota: overQuota("GenerateRequestsPerDayPerProjectPerModel"),
    rate_limit: overQuota("GenerateRequestsPerMinutePerProjectPerModel"),
    overloaded: error(503, "UNAVAILABLE", "The model is overloaded. Please try again later."),
    overflow: error(
      400,
      "INVALID_ARGUMENT",
      "The input token count (1100000) exceeds the maximum number of tokens allowed (1048576).",
    ),
    signature: error(400, "INVALID_ARGUMENT", "Corrupted thought signature."),
    unknown_model: error(404, "NOT_FOUND", "models/gemini-does-not-exist is not found for API version v1beta."),
  },

  read(body, _, verify) {
    refuseFields(body.generationConfig ?? {}, ["presencePenalty", "frequencyPenalty"]);
    refuseFields(body.generationConfig?.thinkingConfig ?? {}, ["thinkingBudget"]);
    refuseUnless(body.contents.at(-1)?.role === "user", "Requests ending with a model turn are not supported.");
    const declarations = (body.tools ?? []).flatMap((tool) => tool.functionDeclarations ?? []);
    for (const declaration of declarations) {
      refuseFields(declaration, ["parameters"]);
      checkParameters(declaration.parametersJsonSchema);
    }
    const messages: Seen[] = [];
    let waiting: NonNullable<Part["functionCall"]>[] = [];
    for (const { role, parts = [] } of body.contents) {
      refuseUnless(parts.length > 0, "contents.parts must not be empty.");
      const responses = parts.flatMap((part) => part.functionResponse ?? []);
      refuseUnless(responses.length === waiting.length, UNPAIRED);
      for (const [index, { id, name = "", response, parts: media = [] }] of responses.entries()) {
        refuseUnless(
          id === waiting[index]?.id && name === waiting[index]?.name,
          "A response must echo its call's id and name.",
        );
        for (const { inlineData } of media) {
          const type = inlineData?.mimeType ?? "";
          refuseUnless(/^image\/(png|jpeg|webp|hei[cf])$/.test(type), `Unsupported MIME type: ${type}`);
        }
        const text = String(response?.error ?? response?.output);
        messages.push({ role: "result", name, text, failed: response?.error !== undefined, images: media.length });
      }
      waiting = parts.flatMap((part) => part.functionCall ?? []);
      if (role === "user") {
        refuseUnless(
          parts.every((part) => part.text !== ""),
          "Unable to submit request because it has an empty text.",
        );
        if (readText(parts)) messages.push({ role, text: readText(parts) });
        continue;
      }
      const firstCall = parts.find((part) => part.functionCall);
      refuseUnless(!firstCall || firstCall.thoughtSignature, "Function call is missing a thought_signature.");
      const signed = parts.filter((part) => part.thoughtSignature && !STAND_INS.includes(part.thoughtSignature));
      for (const part of signed) {
        refuseUnless(verify(part.thoughtSignature, part.functionCall?.id ?? part.text), "Corrupted thought signature.");
      }
      const calls = waiting.map(({ name = "", args }) => ({ name, args }));
      messages.push({ role: "assistant", text: readText(parts), calls, reasoning: signed.length > 0 });
    }
    const tools = declarations.map(({ name = "", description, parametersJsonSchema: parameters }) => ({
      name,
      description,
      parameters,
    }));
    return { system: readText(body.systemInstruction?.parts), tools, messages };
  },

  write({ text, calls = [], stop = "STOP" }, _, { fresh, cached, output, thought }) {
    const parts: Part[] = calls.map(({ name, args = {} }) => ({
      functionCall: { id: newId("fc"), name, args: Object(args) },
    }));
    if (text !== undefined) parts.unshift({ text });
    // The signature sits on the first call, or else on the last part.
    const signed = parts.find((part) => part.functionCall) ?? parts.at(-1);
    if (signed) signed.thoughtSignature = sign(signed.functionCall?.id ?? signed.text);
    const usageMetadata: GenerateContentResponseUsageMetadata = {
      promptTokenCount: fresh + cached,
      cachedContentTokenCount: cached || undefined,
      candidatesTokenCount: output,
      thoughtsTokenCount: thought,
      totalTokenCount: fresh + cached + output + thought,
    };
    if (stop === "no candidates") return { promptFeedback: { blockReason: "PROHIBITED_CONTENT" }, usageMetadata };
    const content = { role: "model", parts: parts.length > 0 ? parts : undefined };
    return { candidates: [{ index: 0, content, finishReason: stop }], usageMetadata };
  },
};
