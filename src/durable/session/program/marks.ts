// Keeps a program's own placeholders apart from those in its data. Before the code runs, each `{{secret:NAME}}` in its
// source gets a mark that no input or page can know. On the way out only marked ones become placeholders again.
import { hashJson } from "../../../crypto/ids.ts";
import { escapePlaceholders, PLACEHOLDER } from "../../../protocol/placeholders.ts";
import { placeholderOf } from "../secrets/secrets.ts";

const MARKED = /\{\{marked:([\w-]+):([\w-]+)\}\}/g;
const MARK_CHARS = 24;

/** The arguments in which a tool looks for placeholders. Every tool's target is one too. */
const EXPANDED: Record<string, string> = { fill: "value", keys: "text", dialog: "text" };

export class Marks {
  readonly #key: string;

  constructor(key: string) {
    this.#key = key;
  }

  mark(text: string): string {
    return text.replace(PLACEHOLDER, (_, name: string) => `{{marked:${name}:${this.#sign(name)}}}`);
  }

  /** No mark ever leaves, since a page that had seen one could show it back. */
  unmark(text: string): string {
    return text.replace(MARKED, (whole, name: string, mark) =>
      mark === this.#sign(name) ? placeholderOf(name) : whole,
    );
  }

  /** A call's arguments as its tool gets them. */
  readArgs(tool: string, json: string): unknown {
    const [marked, args] = [JSON.parse(json), JSON.parse(this.unmark(json))];
    // `fill` takes a list or a number as its JSON, so that is the text to look at.
    const protect = (value: unknown) => {
      const text = typeof value === "string" ? value : JSON.stringify(value);
      const escaped = escapePlaceholders(text);
      return escaped === text ? undefined : this.unmark(escaped);
    };
    const field = EXPANDED[tool];
    if (field && marked?.[field]) args[field] = protect(marked[field]) ?? args[field];
    for (const target of ["on", "ref", "to", "to_ref"]) {
      if (marked?.[target]?.in) args[target].in = protect(marked[target].in) ?? args[target].in;
    }
    return args;
  }

  /** Only the answers to fields of the type `secret` are placeholders. What a person typed into another is data. */
  markAnswer(answer: unknown, { fields }: { fields?: { name: string; type?: string }[] }): unknown {
    const isSecret = (name: string) => fields?.some((field) => field.name.trim() === name && field.type === "secret");
    const entries = Object.entries(Object(answer));
    return Object.fromEntries(
      entries.map(([name, value]) => [name, isSecret(name) ? this.mark(String(value)) : value]),
    );
  }

  #sign(name: string): string {
    return hashJson([this.#key, name]).slice(0, MARK_CHARS);
  }
}
