import { type Context, Hono } from "hono";
import { z } from "zod";
import { ERROR_STATUS, type ErrorCode, Refusal } from "../protocol/errors.ts";
import { LIMITS } from "../protocol/limits.ts";
import { RespondRequest } from "../protocol/requests.ts";
import { PAGE_HEADERS } from "../web/document.tsx";
import { readAnswerForm } from "../web/interrupt.tsx";
import { type Notice, renderNotice } from "../web/notice-page.tsx";
import { renderAsked } from "../web/person-page.tsx";
import { type App, parseJson, readText } from "./context.ts";
import { connectLive, openAnswerLink } from "./links.ts";

export const LinkAnswer = RespondRequest.pick({ answer: true });
export const LinkReply = z.object({ answered: z.literal(true), duplicate: z.boolean() });

const NOTICE_OF: Partial<Record<ErrorCode, Notice>> = {
  not_found: "unknown",
  link_expired: "expired",
  safe_point_consumed: "overtaken",
  limit_reached: "locked",
};

/** The person's page. No GET changes anything, since mail scanners open links. */
export const person = new Hono<App>()
  .get("/h/:token", (c) => explainRefusals(c, () => showAsked(c, c.req.param("token"))))
  .post("/h/:token", async (c) => {
    const token = c.req.param("token");
    const body = await readText(c, LIMITS.body_bytes);
    // `curl -d` calls JSON a form, and a real form escapes a leading brace.
    const isForm = /urlencoded/i.test(c.req.header("content-type") ?? "") && !body.trimStart().startsWith("{");
    if (isForm) return explainRefusals(c, () => answerForm(c, token, Object.fromEntries(new URLSearchParams(body))));
    const { session, safePointId } = openAnswerLink(c, token);
    const { duplicate } = await session.answer(safePointId, parseJson(body, LinkAnswer).answer);
    return c.json({ answered: true, duplicate: duplicate === true });
  })
  .get("/h/:token/screenshot", async (c) => {
    const { session, safePointId } = openAnswerLink(c, c.req.param("token"));
    const jpeg = await session.askedScreenshot(safePointId);
    if (!jpeg) throw new Refusal("not_found", "There is no screenshot for this link.");
    return new Response(jpeg, { headers: { ...PAGE_HEADERS, "content-type": "image/jpeg" } });
  })
  .post("/h/:token/takeover", async (c) => {
    const { session, safePointId } = openAnswerLink(c, c.req.param("token"));
    await session.takeOver(safePointId);
    return c.body(null, 204);
  })
  .get("/h/:token/live", (c) => connectLive(c, openAnswerLink(c, c.req.param("token"))));

async function showAsked(c: Context<App>, token: string): Promise<Response> {
  const { session, safePointId } = openAnswerLink(c, token);
  const asked = await session.asked(safePointId);
  if (asked.state === "open") return c.html(renderAsked(token, asked), 200, PAGE_HEADERS);
  return c.html(renderNotice(asked.state), asked.state === "answered" ? 200 : 410, PAGE_HEADERS);
}

async function answerForm(c: Context<App>, token: string, typed: Record<string, string>): Promise<Response> {
  const { session, safePointId } = openAnswerLink(c, token);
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

/** A person gets a page where a program would get JSON. */
export async function explainRefusals(c: Context<App>, respond: () => Promise<Response>): Promise<Response> {
  try {
    return await respond();
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    const { code } = error.data;
    return c.html(renderNotice(NOTICE_OF[code] ?? "failed"), ERROR_STATUS[code], PAGE_HEADERS);
  }
}
