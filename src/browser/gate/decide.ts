import { isOnDomains } from "../../protocol/addresses.ts";
import type { ApprovalRule } from "../../protocol/rules.ts";
import type { HeldRequest } from "../../protocol/session.ts";
import { clipMethod, isSameAddress } from "../addresses.ts";
import { type Grant, isForSameAddress, listChanges } from "./grant.ts";
import type { Graphql } from "./graphql.ts";
import { isPrivateHost } from "./private-address.ts";
import { matchesPattern, withoutQuery } from "./url-pattern.ts";

export interface Policy {
  allowedDomains?: string[];
  allowPrivate: boolean;
  rules: ApprovalRule[];
  onDoubt: "block" | "warn";
}

/** `person`: a takeover. `nobody`: the session waits. `restore`: a checkpoint is being restored. */
export type Driver = "agent" | "person" | "nobody" | "restore";

export interface WriteFacts {
  method: string;
  url: string;
  /** The root fields of a GraphQL mutation, joined by commas. */
  operation: string | null;
}

export interface Outgoing {
  method: string;
  url: string;
  graphql?: Graphql;
  /** What an approval of this request would cover. Needed only if a rule matches. */
  grant?: Grant;
}

/** Functions, since most requests are decided without asking. */
export interface Circumstances {
  policy: Policy;
  driver(): Driver;
  doubts(): (WriteFacts & { id: string })[];
  grants(): (Grant & { id: string })[];
  redact(text: string): string;
}

export type Fence = "scheme" | "allow_list" | "private";

export type Decision =
  | { action: "block"; reason: Fence | "unattended" }
  | { action: "block"; reason: "doubt"; writeId: string }
  | { action: "hold"; changed: HeldRequest["changed"] }
  | { action: "pass" }
  | { action: "record"; grantId?: string; repeats?: string };

export function isRead(method: string): boolean {
  return method === "GET" || method === "HEAD" || method === "OPTIONS";
}

export function findFence(url: string, policy: Policy): Fence | undefined {
  const { protocol, hostname } = URL.parse(url) ?? { protocol: "", hostname: "" };
  if (protocol === "data:" || protocol === "blob:") return undefined;
  if (!/^(http|ws)s?:$/.test(protocol)) return "scheme";
  if (policy.allowedDomains && !isOnDomains(hostname, policy.allowedDomains)) return "allow_list";
  return !policy.allowPrivate && isPrivateHost(hostname) ? "private" : undefined;
}

export function findRules({ method, url, graphql }: Outgoing, policy: Policy): ApprovalRule[] {
  // Anywhere but at a GraphQL endpoint, a body that looks like a query could be a way around the rule.
  const onlyReads =
    isRead(method) || (graphql?.kind === "query" && /\/(graphql|gql)(\.json)?\/?$/i.test(withoutQuery(url)));
  return policy.rules.filter(
    (rule) => (rule.method ? rule.method === method.toUpperCase() : !onlyReads) && matchesPattern(rule.url ?? "*", url),
  );
}

function findDoubt({ method, url, graphql }: Outgoing, { doubts, redact }: Circumstances): string | undefined {
  const repeatsOperation = (operation: string) =>
    !graphql || (graphql.kind === "mutation" && operation.split(",").some((field) => graphql.fields.includes(field)));
  // Writes are stored redacted, and a secret can be added after that. The hash of a cut address may then be of the plain one.
  const addresses = [redact(url), url];
  return doubts().find(
    (write) =>
      clipMethod(write.method) === clipMethod(method) &&
      addresses.some((address) => isSameAddress(redact(write.url), address)) &&
      (write.operation === null || repeatsOperation(write.operation)),
  )?.id;
}

/** The whole of the gate's judgement. It changes nothing. */
export function decide(request: Outgoing, circumstances: Circumstances): Decision {
  const { policy } = circumstances;
  const fence = findFence(request.url, policy);
  if (fence) return { action: "block", reason: fence };

  const rules = findRules(request, policy);
  if (isRead(request.method) && rules.length === 0) return { action: "pass" };

  const repeats = findDoubt(request, circumstances);
  if (repeats && policy.onDoubt === "block") return { action: "block", reason: "doubt", writeId: repeats };

  const driver = circumstances.driver();
  if (rules.length === 0 || driver === "person") {
    return request.graphql?.kind === "query" ? { action: "pass" } : { action: "record", repeats };
  }
  const sent = request.grant;
  if (driver !== "agent" || !sent) return { action: "block", reason: "unattended" };

  // Where rules overlap, a field may differ only if all of them say so.
  const ignored = rules
    .map((rule) => rule.ignore_fields)
    .reduce((all, next) => all.filter((name) => next.includes(name)));
  const [nearest] = circumstances
    .grants()
    .filter((grant) => isForSameAddress(grant, sent))
    .map((grant) => ({ id: grant.id, changed: listChanges(grant, sent, ignored) }))
    .sort((one, other) => one.changed.length - other.changed.length);
  if (nearest?.changed.length === 0) return { action: "record", grantId: nearest.id, repeats };
  return { action: "hold", changed: nearest?.changed ?? [] };
}
