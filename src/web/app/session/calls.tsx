import { useState } from "hono/jsx/dom";
import type { ReplayStep } from "../../../protocol/replies.ts";
import { formatCount, formatValues } from "../../format.ts";
import { Listing } from "../listing.tsx";

type Call = ReplayStep["calls"][number];

/** One step can hold a program's ten thousand calls. */
const LATEST_CALLS = 30;

const isByProgram = (call: Call) => call.line !== undefined;

/** The marks around a site's text are for the model. */
export function showResult(text: string): string {
  return text.replace(/^<\/?untrusted>$\n?/gm, "").trimEnd();
}

/** A step's own calls, each with those that its program made. */
export function groupCalls(calls: Call[]): { call: Call; made: Call[] }[] {
  const groups: ReturnType<typeof groupCalls> = [];
  for (const call of calls) {
    const last = groups.at(-1);
    if (last && isByProgram(call)) last.made.push(call);
    else groups.push({ call, made: [] });
  }
  return groups;
}

export function CallDetails({ call: { tool, args, ok, skipped, result: raw }, made }: { call: Call; made: Call[] }) {
  const { code } = Object(args);
  const result = raw && showResult(raw);
  const last = made.at(-1);
  return (
    <div class="call">
      <p>
        <span class="method">{tool}</span> {typeof code !== "string" && <code class="prose">{formatValues(args)}</code>}{" "}
        {skipped ? <span class="badge plain">skipped</span> : ok === false && <span class="badge bad">failed</span>}
      </p>
      {typeof code === "string" && (
        <Listing text={code} failedLine={ok === false && last?.ok === false ? last.line : undefined} />
      )}
      {last && <ProgramCalls calls={made} />}
      {last && result ? (
        <details>
          <summary>The program's report</summary>
          <pre>{result}</pre>
        </details>
      ) : result ? (
        <pre>{result}</pre>
      ) : (
        ok === null && <p class="hint">No result yet.</p>
      )}
    </div>
  );
}

function ProgramCalls({ calls }: { calls: Call[] }) {
  const [count, setCount] = useState(LATEST_CALLS);
  const first = Math.max(0, calls.length - count);
  return (
    <>
      {first > 0 && (
        <button type="button" class="small" onClick={() => setCount(count * 4)}>
          Show more of {formatCount(first, "earlier call")}
        </button>
      )}
      <ol class="rows" aria-label="Calls of the program">
        {calls.slice(first).map(({ tool, args, line, ok, result }, index) => (
          <li key={first + index}>
            <details open={ok === false}>
              <summary class="row">
                <span class="hint">Line {line}</span>
                <code class="grow clip">
                  <strong>{tool}</strong> {formatValues(args)}
                </code>
                {ok === false && <span class="badge bad">failed</span>}
              </summary>
              <pre>{(result && showResult(result)) ?? "No result yet."}</pre>
            </details>
          </li>
        ))}
      </ol>
    </>
  );
}
