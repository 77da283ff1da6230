// Browser Run's binding. Puppeteer's own launcher drops the status and headers of a refusal, so this speaks to it itself.
import { z } from "zod";
import { within } from "../../agent/index.ts";
import { ignore } from "./cdp.ts";
import { LAUNCH_MS, LaunchError } from "./launch-error.ts";

export type Binding = Pick<Fetcher, "fetch">;

const BROWSER_RUN = "https://fake.host/v1";
const QUESTION_MS = 5000;
const DEFAULT_RETRY_MS = 1000;
/** With the waits between them, half a minute for a fault, and about 7 minutes when Browser Run asks for patience. */
const RETRIES = { fault: 5, busy: 12 };

const Listed = z.object({
  sessionId: z.string(),
  startTime: z.number().nullish(),
  connectionId: z.string().nullish(),
  closeReasonText: z.string().nullish(),
});

export async function acquire(binding: Binding, allowedDomains?: string[]): Promise<string> {
  const response = await call(binding, "/devtools/browser", LAUNCH_MS, {
    method: "POST",
    ...(allowedDomains && {
      headers: { "content-type": "application/json" },
      body: JSON.stringify({ guardrails: { allowedDomains } }),
    }),
  });
  if (!response.ok) throw await explainRefusal(binding, response);
  return z.object({ sessionId: z.string() }).parse(await response.json()).sessionId;
}

export async function connect(binding: Binding, id: string): Promise<WebSocket> {
  const response = await call(binding, `/devtools/browser/${id}`, LAUNCH_MS, { headers: { Upgrade: "websocket" } });
  if (!response.webSocket) throw await explainRefusal(binding, response);
  response.webSocket.accept();
  return response.webSocket;
}

export async function release(binding: Binding, id: string): Promise<void> {
  try {
    await (await call(binding, `/devtools/browser/${id}`, QUESTION_MS, { method: "DELETE" })).body?.cancel();
  } catch {
    // Browser Run closes a browser by itself after a minute without a command.
  }
}

/** The account's open browsers, those of its other Workers too. */
export async function listBrowsers(binding: Binding) {
  return (await ask(binding, "/sessions", z.object({ sessions: z.array(Listed) })))?.sessions ?? [];
}

/** In Browser Run's own words, if its history has them yet. */
export async function askCloseReason(binding: Binding, id: string): Promise<string | undefined> {
  const reply = await ask(binding, "/history", z.object({ history: z.array(Listed) }));
  return reply?.history.find(({ sessionId }) => sessionId === id)?.closeReasonText?.slice(0, 100) || undefined;
}

function call(binding: Binding, path: string, timeoutMs: number, init: RequestInit = {}): Promise<Response> {
  return within(timeoutMs).run((signal) => binding.fetch(BROWSER_RUN + path, { ...init, signal }));
}

/** Undefined if there is no such answer, since Belay can go on without any of them. */
function ask<Reply>(binding: Binding, path: string, schema: z.ZodType<Reply>): Promise<Reply | undefined> {
  return call(binding, path, QUESTION_MS)
    .then(async (response) => schema.parse(await response.json()))
    .catch(ignore);
}

async function explainRefusal(binding: Binding, response: Response): Promise<Error> {
  const { status, headers } = response;
  const text = (await response.text()).trim().slice(0, 200);
  const said = `Browser Run answered ${status}: ${text}`;
  if (status === 429 && /time limit|today/i.test(text)) {
    return new LaunchError(`${said}. The day's browser time is used up: wait until 00:00 UTC, or use the paid plan.`);
  }
  if (status >= 500 && status !== 503) {
    const advice = "If that lasts, see cloudflarestatus.com or, locally, check that Chromium starts.";
    return new LaunchError(`${said}. ${advice}`, DEFAULT_RETRY_MS, RETRIES.fault);
  }
  // 410 is a browser that a platform release closed between its launch and the handshake.
  if (![410, 429, 503].includes(status)) return new Error(said);
  const waitMs = Number(headers.get("retry-after")) * 1000 || (await askTimeToLaunch(binding));
  return new LaunchError(said, Math.max(waitMs, DEFAULT_RETRY_MS), RETRIES.busy);
}

async function askTimeToLaunch(binding: Binding): Promise<number> {
  const limits = await ask(binding, "/limits", z.object({ timeUntilNextAllowedBrowserAcquisition: z.number() }));
  return limits?.timeUntilNextAllowedBrowserAcquisition ?? 0;
}
