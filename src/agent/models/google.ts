import { ApiError, FinishReason, type GenerateContentResponse, GoogleGenAI, type Part } from "@google/genai/web";
import type { Message } from "../model.ts";
import { type Adapter, joinTurns, NO_SIGNATURE, newCallId, type ProviderReply } from "./adapter.ts";

export const google: Adapter = ({ model, apiKey, baseUrl, headers: given }) => {
  // The SDK adds the version itself, and people often paste it.
  const httpOptions = { baseUrl: baseUrl.replace(/\/v1(beta)?$/, ""), headers: given };
  // It gets no `timeout`: that timer outlives the reply, and would keep a Durable Object from hibernating.
  const client = new GoogleGenAI({ apiKey, apiVersion: "v1beta", httpOptions });
  return async ({ system, tools, messages, signal }) => {
    const functionDeclarations = tools.map(({ name, description, parameters }) => ({
      name,
      description,
      parametersJsonSchema: parameters,
    }));
    // The SDK's errors drop the headers, and Retry-After with them.
    let headers: Headers | undefined;
    const keepHeaders: typeof fetch = async (...request) => {
      const response = await fetch(...request);
      headers = response.headers;
      return response;
    };
    const config = {
      systemInstruction: system || undefined,
      tools: tools.length > 0 ? [{ functionDeclarations }] : undefined,
      automaticContinuation: false,
      abortSignal: signal,
      httpOptions: { fetch: keepHeaders },
    };
    try {
      return readReply(await client.models.generateContent({ model, contents: toContents(messages), config }));
    } catch (error) {
      throw error instanceof ApiError ? Object.assign(error, { headers }) : error;
    }
  };
};

function toContents(messages: readonly Message[]) {
  const sentIds = new Set<string | undefined>();
  const turns = messages.map((message): { role: "user" | "model" | "results"; parts: Part[] } => {
    if (message.kind === "user") return { role: "user", parts: [{ text: message.text }] };
    if (message.kind === "reply") {
      const calls = message.calls.map(({ id, name, args }, index) => ({
        functionCall: { id, name, args: Object(args) },
        ...(index === 0 && { thoughtSignature: NO_SIGNATURE }),
      }));
      // `raw` is what readReply kept.
      const parts: Part[] = (message.raw as Part[] | undefined) ?? [
        ...(message.text ? [{ text: message.text }] : []),
        ...calls,
      ];
      for (const part of parts) sentIds.add(part.functionCall?.id);
      return { role: "model", parts };
    }
    const { callId, name, text, image, failed } = message;
    const functionResponse = {
      // Older models give their calls no id, and then the response has none.
      id: sentIds.has(callId) ? callId : undefined,
      name,
      response: failed ? { error: text } : { output: text },
      parts: image && [{ inlineData: { mimeType: image.mediaType, data: image.base64 } }],
    };
    return { role: "results", parts: [{ functionResponse }] };
  });
  // The turn after a reply holds its responses and nothing else.
  return joinTurns(turns).map(({ role, parts }) => ({ role: role === "model" ? role : "user", parts }));
}

function readReply({ candidates, promptFeedback, usageMetadata: usage }: GenerateContentResponse): ProviderReply {
  const [candidate] = candidates ?? [];
  const parts = candidate?.content?.parts ?? [];
  // A reply with calls ends in STOP like any other.
  const reason = candidate ? (candidate.finishReason ?? FinishReason.STOP) : promptFeedback?.blockReason;
  if (reason === FinishReason.MISSING_THOUGHT_SIGNATURE) {
    throw new ApiError({ status: 400, message: "A thought signature is missing." });
  }
  return {
    text: parts.map((part) => (part.thought ? "" : (part.text ?? ""))).join(""),
    calls: parts.flatMap(({ functionCall: call }) =>
      call ? { id: call.id || newCallId(), name: call.name ?? "", args: call.args ?? {} } : [],
    ),
    raw: parts,
    cut: reason === FinishReason.STOP ? undefined : (reason ?? "no candidates"),
    tokens: {
      input: usage?.promptTokenCount ?? 0,
      cacheRead: usage?.cachedContentTokenCount ?? 0,
      cacheWrite: 0,
      output: (usage?.candidatesTokenCount ?? 0) + (usage?.thoughtsTokenCount ?? 0),
    },
  };
}
