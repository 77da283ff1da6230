import { isOnDomains } from "../../../protocol/addresses.ts";
import { PLACEHOLDER } from "../../../protocol/placeholders.ts";
import type { Settings } from "../../../protocol/settings.ts";
import type { Records } from "../../records.ts";
import type { Cached, Caches } from "../storage/caches.ts";
import type { Kinds } from "../storage/state.ts";
import { createRedactor } from "./redaction.ts";

/** A local model's server takes any key, and one such as "ollama" is an ordinary word. */
const REAL_KEY_CHARS = 12;

export function placeholderOf(name: string): string {
  return `{{secret:${name}}}`;
}

/** A session's secrets: filled on their own domains, and masked everywhere. */
export class Secrets {
  readonly #records: Records<Kinds>;
  readonly #keys: string[];
  readonly #redactor: Cached<(text: string) => string>;

  constructor(records: Records<Kinds>, settings: Settings, caches: Caches) {
    this.#records = records;
    this.#redactor = caches.create(() => this.#createRedactor());
    const { ANTHROPIC_API_KEY, OPENAI_API_KEY, GEMINI_API_KEY, COMPATIBLE_API_KEY } = settings;
    this.#keys = [ANTHROPIC_API_KEY, OPENAI_API_KEY, GEMINI_API_KEY, COMPATIBLE_API_KEY].flatMap((key) =>
      key && key.length >= REAL_KEY_CHARS ? [key] : [],
    );
  }

  list(): Kinds["secrets"] {
    return this.#records.get("secrets") ?? [];
  }

  /** It takes the place of an earlier one of that name, whose value stays masked. */
  add(secret: Kinds["secrets"][number]): void {
    this.#records.put("secrets", 0, [...this.list(), secret]);
    this.#redactor.forget();
  }

  reveal(text: string, hostname: string): string {
    return text.replace(PLACEHOLDER, (_, name: string) => {
      const secrets = this.list();
      const secret = secrets.findLast((secret) => secret.name === name);
      if (!secret) {
        const names = [...new Set(secrets.map((secret) => secret.name))].join(", ") || "none";
        throw new Error(`There is no secret named ${name} (known: ${names}). ask_human can ask for one.`);
      }
      if (secret.value && isOnDomains(hostname, secret.domains)) return secret.value;
      const allowed = secret.domains.join(", ") || "no site";
      throw new Error(`The secret ${name} may be filled on ${allowed}, and this field is on ${hostname || "no site"}.`);
    });
  }

  redact(text: string): string {
    return this.#redactor.get()(text);
  }

  #createRedactor() {
    return createRedactor([
      ...this.list().flatMap(({ name, value }) => (value ? { value, mask: placeholderOf(name) } : [])),
      ...this.#keys.map((value) => ({ value, mask: "[provider key]" })),
    ]);
  }

  /** Redacts every string inside a JSON value. */
  redactAll<T>(value: T): T {
    const text = JSON.stringify(value, (_, part) => (typeof part === "string" ? this.redact(part) : part));
    return text === undefined ? value : JSON.parse(text);
  }
}
