import type { Rule } from "../../protocol/rules.ts";
import { matchesGlob, matchesPattern, withoutQuery } from "../gate/url-pattern.ts";
import type { Outgoing } from "../requests/request.ts";
import { type Action, isPassive } from "./action.ts";

export interface Subject {
  request: Outgoing;
  /** The address of the page as the request leaves. */
  page: string;
  /** None for the page's own request. */
  action?: Action;
}

function fold(text: string): string {
  return text.toLowerCase().replace(/\s+/g, " ").trim();
}

/** Icons, arrows and an ellipsis around a name are not part of it. */
function isNamed(pattern: string, name: string): boolean {
  const bare = name.replace(/^[^\p{L}\p{N}]+|[^\p{L}\p{N}]+$/gu, "");
  return [name, bare].some((spelling) => matchesGlob(fold(pattern), fold(spelling)));
}

/** "Pay" is in "Pay now", and not in "Repay". */
function hasWords(pattern: string, name: string): boolean {
  const toWords = (text: string) => ` ${fold(text.replace(/[^\p{L}\p{N}*]+/gu, " "))} `;
  return /[\p{L}\p{N}]/u.test(pattern) && matchesGlob(`*${toWords(pattern)}*`, toWords(name));
}

function matchesPlace(
  { method, url, page }: Rule,
  request: Pick<Outgoing, "method" | "url">,
  pages: string[],
): boolean {
  return (
    (method === undefined || method === request.method.toUpperCase()) &&
    (url === undefined || matchesPattern(url, request.url)) &&
    (page === undefined || pages.some((address) => matchesPattern(page, address)))
  );
}

/** Where an approval rule is unsure, it matches: what has no control to judge by could have pressed any. */
export function matchesApproval(rule: Rule, subject: Subject): boolean {
  const { action, request } = subject;
  const { action: name, operation } = rule;
  if (!action && (name !== undefined || (rule.url ?? operation) === undefined)) return false;
  const pressed = [action?.control, action?.answer].flatMap((control) => control?.name || []);
  const isPressed = (pattern: string) => pressed.some((own) => isNamed(pattern, own) || hasWords(pattern, own));
  return (
    matchesPlace(rule, request, [action?.page ?? subject.page, subject.page]) &&
    (name === undefined || (pressed.length === 0 ? !(action && isPassive(action)) : isPressed(name))) &&
    (operation === undefined || (request.operation?.split(",") ?? []).some((own) => isNamed(operation, own)))
  );
}

/** Where an allow rule is unsure, it does not match. It must name the last thing pressed, and every operation. */
export function matchesAllowance(rule: Rule, subject: Subject): boolean {
  const { action, request } = subject;
  const { action: name, operation } = rule;
  const pressed = action?.answer ?? action?.control;
  // A query counts only for a pattern that speaks of one, or "/search" would allow "/pay?next=/search".
  const url = /[?=]/.test(rule.url ?? "") ? request.url : withoutQuery(request.url);
  return (
    matchesPlace(rule, { method: request.method, url }, [action?.page ?? subject.page]) &&
    (name === undefined || (pressed ? isNamed(name, pressed.name) : false)) &&
    (operation === undefined || (request.operation?.split(",").every((own) => isNamed(operation, own)) ?? false))
  );
}
