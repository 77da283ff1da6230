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
    handle: ({ c }) => c.html(renderConsole("../"), 200, PAGE_HEADERS),
  }),
  define("GET /h/:token", "showInterrupt", "answerLink", "respond_url: the person's page", {
    reply: "text/html",
    explainRefusal,
    async handle({ c, session, safePointId, token }) {
      const asked = await session.asked(safePointId);
      if (asked.state === "open") return c.html(renderAsked(token, asked), 200, PAGE_HEADERS);
      return c.html(renderNotice(asked.state), asked.state === "answered" ? 200 : 410, PAGE_HEADERS);
    },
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
    const page = asked.state === "open" ? renderAsked(token, asked, attempt) : renderNotice(asked.state);
    return c.html(page, status, PAGE_HEADERS);
  }
  // A reload then repeats no POST.
  return c.body(null, 303, { ...PAGE_HEADERS, location: `./${encodeURIComponent(token)}` });
}

async function explainRefusal(c: Context, { data: { code } }: Refusal): Promise<Response> {
  return c.html(renderNotice(NOTICE_OF[code] ?? "failed"), ERROR_STATUS[code], PAGE_HEADERS);
}
