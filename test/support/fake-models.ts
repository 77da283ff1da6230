// Stand-ins for the model providers' servers. The real SDKs talk to them, and they refuse what the real APIs refuse.

import { once } from "node:events";
import type { Server } from "node:http";
import type { AddressInfo } from "node:net";
import { serve } from "@hono/node-server";
import { anthropic } from "./dialects/anthropic.ts";
import { compatible } from "./dialects/compatible.ts";
import {
  type Answer,
  type Conversation,
  type Dialect,
  type Failure,
  isSigned,
  Refused,
  refuseUnless,
  sign,
} from "./dialects/dialect.ts";
import { google } from "./dialects/google.ts";
import { openai } from "./dialects/openai.ts";

export const DIALECTS = { anthropic, openai, google, compatible };
export type Provider = keyof typeof DIALECTS;
export const PROVIDERS = Object.keys(DIALECTS) as Provider[];

const KEY = "fake-provider-key-0123456789";
const OUTPUT = { output: 20, thought: 30 };
/** JSON.stringify escapes a surrogate only when it stands alone. */
const LONE_SURROGATE = /(?<!\\)(\\\\)*\\ud[89a-f]/i;
const IMAGE_DATA = /([",])[A-Za-z\d+/]{1000,}={0,2}(?=")/g;

/** A request, in the same form for every provider. */
export interface View extends Conversation {
  /** The first message. After a compaction it starts with the task, and goes on with the notes. */
  task: string;
  /** How many replies the request holds. It starts again after a compaction. */
  step: number;
  /** All the text since the last reply. */
  news: string;
  /** All the text of the conversation. */
  text: string;
  /** The request asks for the notes of a compaction, so answer with text. */
  wantsNotes: boolean;
  /** Aborts when the client hangs up. */
  signal: AbortSignal;
}

export type Decision =
  | Answer
  | { fail: Failure; headers?: Record<string, string> }
  | { status: number; message?: string; headers?: Record<string, string> }
  | Response;

export interface FakeRequest {
  body: unknown;
  headers: Headers;
  /** Images aside. */
  bytes: number;
  /** It does not start with all of the request before it, so a prompt cache would miss. */
  edited: boolean;
  view?: View;
  /** Why the real API would have answered 400. */
  refused?: string;
}

/** What some real accounts ask for beside the key. */
interface Account {
  /** The requests pass an authenticated AI Gateway. */
  gatewayToken?: string;
  /** The Anthropic key spans workspaces. */
  workspaceId?: string;
}

/** The decision to make one call. */
export function call(name: string, args: unknown = {}): Answer {
  return { calls: [{ name, args }] };
}

/** The ref on the last line of a text that holds `label`, such as `button "Pay"`. */
export function findRef(text: string, label: string): string {
  const line = text.split("\n").findLast((it) => it.includes(label) && it.includes("[ref="));
  const ref = /\[ref=([^\]]+)\]/.exec(line?.slice(line.indexOf(label)) ?? "")?.[1];
  if (!ref) throw new Error(`No ${label} with a ref in:\n${text.slice(-2000)}`);
  return ref;
}

function toView(conversation: Conversation, signal: AbortSignal): View {
  const texts = conversation.messages.map((message) => message.text);
  const news = texts.slice(conversation.messages.findLastIndex((it) => it.role === "assistant") + 1).join("\n");
  const step = conversation.messages.filter((it) => it.role === "assistant").length;
  const wantsNotes = news.includes("Call no tool now");
  return { ...conversation, task: texts[0] ?? "", step, news, text: texts.join("\n"), wantsNotes, signal };
}

/** A throw from `decide` is answered with a 400 that holds its message, so the run ends at once and shows it. */
export async function startFakeModel(
  provider: Provider,
  decide: (view: View) => Decision | Promise<Decision>,
  account: Account = {},
) {
  const dialect: Dialect<unknown> = DIALECTS[provider];
  const requests: FakeRequest[] = [];
  /** The size of each start of a request that has been seen, and which of those starts were whole requests. */
  const sizes = new Map<string, number>();
  const cache = new Set<string>();
  let previous: string | undefined;

  /** Like the real caches, this one matches a request's start against whole earlier requests. */
  function useCache(body: unknown) {
    let [hash, chars, cachedChars, edited] = ["", 0, 0, previous !== undefined];
    for (const item of dialect.listItems(body)) {
      hash = sign(hash, item);
      chars = sizes.get(hash) ?? chars + JSON.stringify(item ?? "").replace(IMAGE_DATA, "$1").length;
      sizes.set(hash, chars);
      if (cache.has(hash)) cachedChars = chars;
      if (hash === previous) edited = false;
    }
    cache.add(hash);
    previous = hash;
    const cached = Math.floor(cachedChars / 4);
    return { edited, counts: { fresh: Math.floor(chars / 4) - cached, cached, ...OUTPUT } };
  }

  function fail(failure: Failure, headers?: Record<string, string>, key = ""): Response {
    const { status, body } = dialect.failures[failure];
    return Response.json(JSON.parse(JSON.stringify(body).replace(": KEY.", `: ${key}.`)), { status, headers });
  }

  async function answer(request: Request): Promise<Response> {
    const { headers, signal } = request;
    if (!dialect.path.test(new URL(request.url).pathname)) return new Response("Not Found", { status: 404 });
    if (account.gatewayToken && headers.get("cf-aig-authorization") !== `Bearer ${account.gatewayToken}`) {
      return Response.json({ success: false, error: [{ code: 2009, message: "Unauthorized" }] }, { status: 401 });
    }
    if (dialect.readKey(headers) !== KEY) return fail("auth", {}, dialect.readKey(headers) ?? "");
    const text = await request.text();
    const body = JSON.parse(text);
    const { edited, counts } = useCache(body);
    const record: FakeRequest = { body, headers, edited, bytes: Buffer.byteLength(text.replace(IMAGE_DATA, "$1")) };
    requests.push(record);
    try {
      const hasLoneSurrogate = /\\ud/i.test(text) && LONE_SURROGATE.test(text);
      refuseUnless(!hasLoneSurrogate, "The request body is not valid JSON: no low surrogate in string");
      refuseUnless(
        !account.workspaceId || headers.get("anthropic-workspace-id") === account.workspaceId,
        "anthropic-workspace-id is required when authenticating with an identity-linked API key",
      );
      refuseUnless(!body.stream, "This fake does not stream.");
      record.view = toView(dialect.read(body, headers, isSigned), signal);
      const decision = await decide(record.view);
      if (decision instanceof Response) return decision;
      if ("fail" in decision) return fail(decision.fail, decision.headers);
      if (!("status" in decision)) return Response.json(dialect.write(decision, body, counts));
      return Response.json(dialect.wrapError(decision.status, decision.message ?? "Something went wrong."), decision);
    } catch (error) {
      const message = error instanceof Error ? error.message : String(error);
      if (error instanceof Refused) record.refused = message;
      return Response.json(dialect.wrapError(400, message), { status: 400 });
    }
  }

  const server = serve({ fetch: answer, hostname: "127.0.0.1", port: 0, overrideGlobalObjects: false }) as Server;
  // A connection that the server closes as it is reused would show as a retry.
  server.keepAliveTimeout = 0;
  await once(server, "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return {
    url,
    settings: { [`${dialect.prefix}_API_KEY`]: KEY, [`${dialect.prefix}_BASE_URL`]: url + dialect.basePath },
    model: `${provider}/${dialect.model}`,
    /** Empty it now and then in a long measurement: it holds every body. */
    requests,
    async stop(): Promise<void> {
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
    },
  };
}

export type FakeModel = Awaited<ReturnType<typeof startFakeModel>>;
