import { structuredPatch } from "diff";
import { useMemo } from "hono/jsx/dom";

/** Characters that show as nothing, turn the text around, or end a comment where the reader sees no line end. */
const UNSEEN = /(?!\t)[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;
/** Two long texts with nothing in common would keep the page busy for minutes. */
const MOST_CHANGED_LINES = 2000;

const TAGS: Record<string, "ins" | "del" | "mark"> = { "+": "ins", "-": "del", "!": "mark" };

const toLines = (text: string) => (text.trim() ? text.trimEnd().split(/\r?\n/) : []);

function Line({ number, sign = " ", text }: { number?: number; sign?: string; text: string }) {
  const Tag = TAGS[sign] ?? "span";
  return (
    <Tag class={sign === "+" ? "good" : "bad"} data-line={number} data-sign={sign}>
      <code>{text.replace(UNSEEN, (unseen) => `\\u{${unseen.codePointAt(0)?.toString(16)}}`) || "\n"}</code>
    </Tag>
  );
}

export function Listing({ text, failedLine }: { text: string; failedLine?: number }) {
  return (
    <pre class="listing">
      {toLines(text).map((line, index) => (
        <Line number={index + 1} sign={index + 1 === failedLine ? "!" : " "} text={line} />
      ))}
    </pre>
  );
}

/** The lines that differ, with a few around them. Lines are numbered as they stand in `after`. */
export function Changes({ title, before, after }: { title: string; before: string; after: string }) {
  const hunks = useMemo(() => {
    const [was = "", now = ""] = [before, after].map((text) =>
      toLines(text)
        .map((line) => `${line}\n`)
        .join(""),
    );
    return structuredPatch("", "", was, now, "", "", { context: 3, maxEditLength: MOST_CHANGED_LINES })?.hunks;
  }, [before, after]);
  if (!hunks?.length)
    return (
      <p class="muted">
        {title}: {hunks ? "no change" : "too many changes to mark"}.
      </p>
    );
  return (
    <>
      <h3>{title}</h3>
      {hunks.map(({ newStart, lines }) => {
        let number = newStart;
        return (
          <pre class="listing">
            {lines.map((line) => (
              <Line number={line[0] === "-" ? undefined : number++} sign={line[0]} text={line.slice(1)} />
            ))}
          </pre>
        );
      })}
    </>
  );
}
