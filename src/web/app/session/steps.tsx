import { useEffect, useRef, useState } from "hono/jsx/dom";
import type { Belay } from "../../../client/belay.ts";
import { hasEnded, type Status } from "../../../protocol/lifecycle.ts";
import type { ReplayStep } from "../../../protocol/replies.ts";
import { formatCost, formatCount } from "../../format.ts";
import { Address } from "../../interrupt.tsx";
import { Clock, Empty } from "../parts.tsx";
import { CallDetails, groupCalls, showResult } from "./calls.tsx";
import { WriteLine } from "./logs.tsx";

interface Props {
  belay: Belay;
  id: string;
  steps: ReplayStep[];
  status: Status;
}

/** Shows the latest step as the run goes on, until the reader picks an earlier one. */
export function Steps({ belay, id, steps, status }: Props) {
  const [picked, setPicked] = useState<number | undefined>(undefined);
  const list = useRef<HTMLOListElement>(null);
  const last = steps.length - 1;
  const index = picked ?? last;
  const step = steps[index];
  const pick = (wanted: number) => setPicked(wanted >= last ? undefined : wanted);
  // A step that leaves the page as it was has no screenshot of its own.
  const pictured = steps.slice(0, index + 1).findLast(({ screenshot }) => screenshot);
  const picture = useScreenshot(belay, id, pictured?.screenshot);
  useEffect(() => {
    const row = list.current?.children[index];
    if (row instanceof HTMLElement) list.current?.scrollTo({ top: row.offsetTop - list.current.clientHeight / 2 });
  }, [index]);

  if (!step) {
    if (hasEnded(status)) return <Empty title="No steps">This run ended before its first step.</Empty>;
    return (
      <Empty title="No steps yet">
        {status === "queued" ? "The run is waiting for a slot." : "The agent is starting."}
      </Empty>
    );
  }
  return (
    <div class="replay">
      <section class="card stage" aria-label="Step">
        <div class="spread">
          <h2>
            Step {step.step} <span class="muted">of {steps[last]?.step}</span>
          </h2>
          <div class="actions">
            <button
              type="button"
              class="small"
              aria-label="Previous step"
              disabled={index === 0}
              onClick={() => pick(index - 1)}
            >
              ←
            </button>
            <button
              type="button"
              class="small"
              aria-label="Next step"
              disabled={index === last}
              onClick={() => pick(index + 1)}
            >
              →
            </button>
            <button type="button" class="small" disabled={index === last} onClick={() => pick(last)}>
              Latest
            </button>
          </div>
        </div>
        {picture && pictured && (
          <figure>
            <img class="shot" src={picture} alt={`The page after step ${pictured.step}`} />
            {pictured !== step && <figcaption>As it was after step {pictured.step}</figcaption>}
          </figure>
        )}
        <StepDetails key={step.step} step={step} />
      </section>
      <ol class="rows steps" aria-label="Steps" ref={list}>
        {steps.map((each, at) => (
          <li key={each.step}>
            <button type="button" class="step" aria-current={at === index ? "true" : "false"} onClick={() => pick(at)}>
              <StepLine step={each} />
            </button>
          </li>
        ))}
      </ol>
    </div>
  );
}

function StepLine({ step }: { step: ReplayStep }) {
  // A program may catch the failure of one of its calls.
  const calls = groupCalls(step.calls).map(({ call }) => call);
  return (
    <>
      <span class="muted">{step.step}</span>
      <span class="clip">
        <strong>{calls.map(({ tool }) => tool).join(", ")}</strong> {summarize(step)}
      </span>
      {calls.some(({ ok, skipped }) => ok === false && !skipped) ? (
        <span class="badge bad">failed</span>
      ) : step.writes.length > 0 ? (
        <span class="badge busy">{formatCount(step.writes.length, "write")}</span>
      ) : (
        calls.some(({ skipped }) => skipped) && <span class="badge plain">skipped</span>
      )}
    </>
  );
}

function summarize({ message, calls: [call] }: ReplayStep): string {
  const said: unknown = message || Object(call?.args).message;
  if (typeof said === "string") return said;
  return (
    showResult(call?.result ?? "…")
      .split("\n", 1)[0]
      ?.replace(/ \[ref=\w+\]/g, "") ?? "…"
  );
}

function StepDetails({ step }: { step: ReplayStep }) {
  const { usage } = step;
  const url = step.safe_points.at(-1)?.url;
  const facts = [
    `${formatCount(usage.input_tokens, "token")} in (${usage.cached_input_tokens.toLocaleString("en")} cached), ${usage.output_tokens.toLocaleString("en")} out`,
    `cost ${formatCost(usage.cost_usd)}`,
    formatCount(step.safe_points.length, "safe point"),
  ];
  return (
    <div class="stack">
      {url && <Address url={url} />}
      {step.message && <p class="prose">{step.message}</p>}
      {groupCalls(step.calls).map((group) => (
        <CallDetails {...group} />
      ))}
      {step.writes.map((write) => (
        <p class="actions">
          <WriteLine write={write} />
        </p>
      ))}
      {step.answers.map(({ answer, answered_by, key_name, key_id }) => (
        <p class="notice plain">
          Answered by {answered_by === "api" ? `key ${key_name ?? key_id ?? ""}`.trim() : "link"}:{" "}
          <code class="prose">{JSON.stringify(answer)}</code>
        </p>
      ))}
      {step.messages.map((text) => (
        <p class="notice busy prose">Then the caller said: {text}</p>
      ))}
      <p class="hint">
        <Clock at={step.at} /> · {facts.join(" · ")}
      </p>
    </div>
  );
}

/** An image element cannot send the key, so the bytes are fetched. The old picture stays until the new one is there. */
function useScreenshot(belay: Belay, id: string, name: string | null | undefined): string | undefined {
  const [url, setUrl] = useState<string | undefined>(undefined);
  useEffect(() => {
    if (!name) return;
    const stop = new AbortController();
    belay.screenshot(id, name, { signal: stop.signal, retrySeconds: 5 }).then(
      (blob) => setUrl(URL.createObjectURL(blob)),
      () => stop.signal.aborted || setUrl(undefined),
    );
    return () => stop.abort();
  }, [name]);
  useEffect(() => () => url && URL.revokeObjectURL(url), [url]);
  return url;
}
