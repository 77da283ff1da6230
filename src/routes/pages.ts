// The console and the person's page. No GET changes anything, since mail scanners open links.
import { connectToSession } from "../durable/session-stub.ts";
import { ERROR_STATUS, type ErrorCode, Refusal } from "../protocol/errors.ts";
import { LinkReply } from "../protocol/replies.ts";
import { LinkAnswer } from "../protocol/requests.ts";
import { PAGE_HEADERS, renderConsole } from "../web/document.tsx";
import { readAnswerForm } from "../web/interrupt.tsx";
import { type Notice, renderNotice } from "../web/notice-page.tsx";
import { renderAsked } from "../web/person-page.tsx";
import { type Call, define } from "./operation.ts";
import { type Context, parseJson, readText } from "./request.ts";
import { ANSWER_REFUSALS } from "./sessions.ts";

const NOTICE_OF: Partial<Record<ErrorCode, Notice>> = {
  not_found: "unknown",
  link_expired: "expired",
  safe_point_consumed: "overtaken",
  limit_reached: "locked",
};

export const pages = [
  define("GET /", null, "anyone", "The console, whose script reads the v1 routes with a key", {
    reply: "text/html",
    handle: ({ c }) => c.html(renderConsole("./"), 200, PAGE_HEADERS),
  }),
  define("GET /w/:token", "watch", "watchLink", "links.watch: the console, read-only", {
    reply: "text/html",
    explainRefusal,
    emptyReplies: { 308: "The link had a slash at its end." },
    handle: ({ c, token }) => dropSlash(c, token) ?? c.html(renderConsole("../"), 200, PAGE_HEADERS),
  }),
  define("GET /h/:token", "showInterrupt", "oldAnswerLink", "respond_url: the person's page", {
    reply: "text/html",
    emptyReplies: {
      303: "What was approved has changed, and is asked about again.",
      308: "The link had a slash at its end.",
    },
    explainRefusal,
    handle: (call) => dropSlash(call.c, call.token) ?? showAsked(call),
  }),
  define("POST /h/:token", "respondByLink", "answerLink", "Answer an interrupt through its link", {
    rawBody: [LinkAnswer, "application/x-www-form-urlencoded"],
    reply: LinkReply,
    emptyReplies: { 303: "The form's answer was taken." },
    refusals: ["invalid_answer", "limit_reached", ...ANSWER_REFUSALS],
    explainRefusal: async (c, refusal) => ((await isForm(c)) ? explainRefusal(c, refusal) : undefined),
    async handle(call) {
      const text = await readText(call.c);
      if (await isForm(call.c)) return answerForm(call, Object.fromEntries(new URLSearchParams(text)));
      const { duplicate } = await call.session.answer(call.safePointId, parseJson(text, LinkAnswer).answer);
      return { answered: true as const, duplicate: duplicate === true };
    },
  }),
  define("GET /h/:token/screenshot", "getInterruptScreenshot", "answerLink", "The page at an open interrupt", {
    reply: "image/jpeg",
    async handle({ session, safePointId }) {
      const jpeg = await session.askedScreenshot(safePointId);
      if (!jpeg) throw new Refusal("not_found", "There is no screenshot for this link.");
      return new Response(jpeg, { headers: { ...PAGE_HEADERS, "content-type": "image/jpeg" } });
    },
  }),
  define("POST /h/:token/takeover", null, "answerLink", "Give the browser to the person", {
    handle: ({ session, safePointId }) => session.takeOver(safePointId),
  }),
  define("GET /h/:token/live", null, "answerLink", "A WebSocket for the picture and the person's input", {
    reply: [],
    handle: ({ c, sessionId, safePointId }) => connectToSession(c.env, sessionId, { safePointId }),
  }),
];

const endsInSlash = (c: Context) => new URL(c.req.url).pathname.endsWith("/");

/** The pages' addresses are relative, and a slash would put them one level deeper. */
function dropSlash(c: Context, token: string): Response | undefined {
  const location = `../${encodeURIComponent(token)}`;
  return endsInSlash(c) ? c.body(null, 308, { ...PAGE_HEADERS, location }) : undefined;
}

async function showAsked({ c, session, safePointId, token }: Call<"oldAnswerLink">) {
  const asked = await session.asked(safePointId);
  const { state, answered, isPending, nextPath } = asked;
  if (state === "open") return c.html(renderAsked(token, asked), 200, PAGE_HEADERS);
  if (nextPath) return c.body(null, 303, { ...PAGE_HEADERS, location: `..${nextPath}` });
  if (isPending) c.header("refresh", Date.now() - Date.parse(answered?.at ?? "") < 60_000 ? "1" : "15");
  const isGone = state === "expired" || state === "cancelled" || state === "ended";
  return c.html(renderNotice(isPending ? "sending" : state, answered), isGone ? 410 : 200, PAGE_HEADERS);
}

/** `curl -d` calls JSON a form, and a real form escapes a leading brace. */
async function isForm(c: Context): Promise<boolean> {
  return /urlencoded/i.test(c.req.header("content-type") ?? "") && !(await readText(c)).trimStart().startsWith("{");
}

async function answerForm({ c, session, safePointId, token }: Call<"answerLink">, typed: Record<string, string>) {
  try {
    await session.answer(safePointId, readAnswerForm(typed));
  } catch (error) {
    if (!(error instanceof Refusal) || error.data.code in NOTICE_OF) throw error;
    const asked = await session.asked(safePointId);
    const status = ERROR_STATUS[error.data.code];
    const attempt = { typed, message: error.message, problems: error.data.fields ?? {} };
    const page =
      asked.state === "open" ? renderAsked(token, asked, attempt) : renderNotice(asked.state, asked.answered);
    return c.html(page, status, PAGE_HEADERS);
  }
  // A reload then repeats no POST.
  return c.body(null, 303, {
    ...PAGE_HEADERS,
    location: `${endsInSlash(c) ? ".." : "."}/${encodeURIComponent(token)}`,
  });
}

async function explainRefusal(c: Context, { data: { code } }: Refusal): Promise<Response> {
  return (
    dropSlash(c, c.req.param("token") ?? "") ??
    c.html(renderNotice(NOTICE_OF[code] ?? "failed"), ERROR_STATUS[code], PAGE_HEADERS)
  );
}
