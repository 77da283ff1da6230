import { Buffer } from "node:buffer";
import { listCredentials } from "../../../agent/index.ts";
import { isOnDomains } from "../../../protocol/domains.ts";
import { LIMITS } from "../../../protocol/limits.ts";
import { PLACEHOLDER } from "../../../protocol/placeholders.ts";
import type { SecretBody } from "../../../protocol/secrets.ts";
import type { Settings } from "../../../protocol/settings.ts";
import { readTotp, type Totp } from "../../../protocol/totp.ts";
import type { Visitor } from "../../../protocol/visitor.ts";
import type { Records } from "../../records.ts";
import type { Cached, Caches } from "../storage/caches.ts";
import type { Kinds } from "../storage/state.ts";
import { createCodeRedactor, createRedactor } from "./redaction.ts";

/** A local model's server takes any key, and one such as "ollama" is an ordinary word. */
const REAL_KEY_CHARS = 12;

/** A card's check digits are this many. */
const TYPED_CHARS = 3;
const MAX_TYPED = 200;

export function placeholderOf(name: string): string {
  return `{{secret:${name}}}`;
}

function totpOf({ totp: typed }: SecretBody): Totp | undefined {
  const totp = typed === undefined ? undefined : readTotp(typed);
  return totp && "seed" in totp ? totp : undefined;
}

/** A session's secrets: filled on their own domains, and masked everywhere. */
export class Secrets {
  readonly #records: Records<Kinds>;
  readonly #keys: string[];
  readonly #redactor: Cached<(text: string) => string>;
  readonly #codeRedactor: Cached<(text: string) => string>;

  constructor(records: Records<Kinds>, settings: Settings, caches: Caches, findLogin: () => Visitor["http_auth"]) {
    this.#records = records;
    this.#redactor = caches.create(() => this.#createRedactor(findLogin()));
    this.#codeRedactor = caches.create(() =>
      createCodeRedactor((records.get("codes") ?? []).map(({ name, code }) => ({ code, mask: placeholderOf(name) }))),
    );
    this.#keys = listCredentials(settings).filter((key) => key.length >= REAL_KEY_CHARS);
  }

  list(): Kinds["secrets"] {
    return this.#records.get("secrets") ?? [];
  }

  /** It takes the place of an earlier one of that name, whose value stays masked. */
  add(secret: Kinds["secrets"][number]): void {
    this.#records.put("secrets", 0, [...this.list(), secret]);
    this.#redactor.forget();
  }

  /**
   * Gives an answer as it may be shown. One that holds a secret becomes a secret itself, since a placeholder within it
   * would be filled in the secret's spelling and not in the person's.
   */
  shield(field: string, answer: string, host: string | null): string {
    const redacted = this.redact(answer);
    if (redacted === answer) return answer;
    const within = this.list().filter(({ name }) => redacted.includes(placeholderOf(name)));
    const name = `answer${this.list().length}-${field}`.slice(0, 64);
    this.add({ name, value: answer, domains: host ? [host] : within.flatMap(({ domains }) => domains) });
    return placeholderOf(name);
  }

  /** It is masked from now on, and can never be filled. */
  hide(typed: string): void {
    const known = this.#records.get("typed") ?? [];
    if (typed.length < TYPED_CHARS || known.includes(typed) || this.list().some(({ value }) => value === typed)) return;
    this.#records.put("typed", 0, [...known, typed.slice(0, LIMITS.secret_chars)].slice(-MAX_TYPED));
    this.#redactor.forget();
  }

  /** Without a host, the value goes to no site and no site's file. */
  reveal(text: string, hostname: string | null, holder = "field"): string {
    return text.replace(PLACEHOLDER, (_, name: string) => {
      const { value } = this.#findFor(name, hostname, holder);
      if (value === undefined) throw new Error(`The secret ${name} is a one-time code, which only fill can enter.`);
      return value;
    });
  }

  /** Replaces the placeholders of one-time codes, and leaves the others. Each code is masked before it is given out. */
  async revealCodes(text: string, hostname: string, take: (totp: Totp) => Promise<string>): Promise<string> {
    // All are checked first, so that a fill that cannot be made uses up no code.
    const named = new Set([...text.matchAll(PLACEHOLDER)].map(([, name = ""]) => name));
    const codes = new Map<string, string>();
    for (const secret of [...named].map((name) => this.#findFor(name, hostname))) {
      const totp = totpOf(secret);
      if (!totp) continue;
      const made = { name: secret.name, code: await take(totp) };
      this.#records.put("codes", 0, [...(this.#records.get("codes") ?? []), made]);
      this.#codeRedactor.forget();
      codes.set(made.name, made.code);
    }
    return text.replace(PLACEHOLDER, (placeholder, name: string) => codes.get(name) ?? placeholder);
  }

  redact(text: string): string {
    // In this order, a code is found also where it was typed straight after a password that ends in a digit.
    return this.maskCodes(this.#redactor.get()(text));
  }

  maskCodes(text: string): string {
    return this.#codeRedactor.get()(text);
  }

  #findFor(name: string, hostname: string | null, holder = "field"): Kinds["secrets"][number] {
    const secrets = this.list();
    const secret = secrets.findLast((secret) => secret.name === name);
    if (!secret) {
      const names = [...new Set(secrets.map((secret) => secret.name))].join(", ") || "none";
      throw new Error(`There is no secret named ${name} (known: ${names}). ask_human can ask for one.`);
    }
    if (hostname === null || isOnDomains(hostname, secret.domains)) return secret;
    const allowed = secret.domains.join(", ") || "no site";
    throw new Error(
      `The secret ${name} may be filled on ${allowed}, and this ${holder} is on ${hostname || "no site"}.`,
    );
  }

  #createRedactor(login: Visitor["http_auth"]) {
    // A page that echoes its request's headers shows the login in base64.
    const header = login && Buffer.from(this.reveal(`${login.username}:${login.password}`, null)).toString("base64");
    const valuesOf = (secret: SecretBody) =>
      [secret.value, secret.totp, totpOf(secret)?.seed].filter((value) => value !== undefined);
    return createRedactor([
      ...this.list().flatMap((secret) =>
        valuesOf(secret).map((value) => ({ value, mask: placeholderOf(secret.name) })),
      ),
      ...(header ? [{ value: header.replace(/=+$/, ""), mask: "[http_auth]" }] : []),
      ...(this.#records.get("typed") ?? []).map((value) => ({ value, mask: "[typed by a person]" })),
      ...this.#keys.map((value) => ({ value, mask: "[provider key]" })),
    ]);
  }

  /** Redacts every string inside a JSON value. */
  redactAll<T>(value: T): T {
    const text = JSON.stringify(value, (_, part) => (typeof part === "string" ? this.redact(part) : part));
    return text === undefined ? value : JSON.parse(text);
  }
}
