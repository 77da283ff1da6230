// What a person reads before approving. The person's page renders it on the server, and the console in the browser.
import type { Child } from "hono/jsx";
import { DOUBT_MEANS, OUTCOME_WORDS, splitValues, TOTAL, wordAction } from "../protocol/action-words.ts";
import type { Action, AskedAction, Change } from "../protocol/actions.ts";
import type { HeldRequest, Interrupt } from "../protocol/session.ts";
import { formatCount, shorten, toHost } from "./format.ts";
import { Address } from "./interrupt.tsx";

/** More changes and earlier actions than these go behind a fold, so that a phone still shows the buttons. */
const SHOWN_CHANGES = 5;
const SHOWN_EARLIER = 3;
const SHOWN_FIELDS = 6;
const SHOWN_CHARS = 120;

const OUTCOME_TONES: Record<Action["outcome"], string> = {
  sent: "good",
  confirmed: "good",
  in_doubt: "warn",
  held: "warn",
  refused: "bad",
  blocked: "bad",
  denied: "plain",
};

/** An invisible character that overrides the direction of text could make 900 read as 009. */
function inOrder(text: string): string {
  return text.replace(/[\u202a-\u202e\u2066-\u2069]/g, "\ufffd");
}

function ActionWords({ action }: { action: Pick<AskedAction, "tool" | "control" | "answer"> }) {
  return (
    <>
      {wordAction(action, (text) => (
        <bdi class="quoted">“{inOrder(text)}”</bdi>
      ))}
    </>
  );
}

export function ActionLine({ action }: { action: Action }) {
  return (
    <>
      <span class="grow">
        <ActionWords action={action} />
      </span>
      <span class={`badge ${OUTCOME_TONES[action.outcome]}`}>{OUTCOME_WORDS[action.outcome]}</span>
    </>
  );
}

/** All that bears on the decision, with what is unusual first. `ApprovalDetails` has the rest. */
export function ApprovalSummary({ interrupt }: { interrupt: Interrupt }) {
  const { action, request, earlier = [], url } = interrupt;
  const differences = [
    ...(action?.differences ?? []),
    ...(request?.changed.map(({ name, ...change }) => ({ label: name, ...change })) ?? []),
  ];
  if (!action && !request && earlier.length === 0) return null;
  const hosts = new Set([toHost(url), toHost(request?.url ?? null)].filter(Boolean));
  return (
    <section class="held" aria-label="What will be sent">
      {action && (
        <div>
          <h2 class="deed">
            <ActionWords action={action} />
          </h2>
          {hosts.size > 0 && <p class="muted">on {[...hosts].join(", which sends it to ")}</p>}
        </div>
      )}
      {action?.in_doubt && (
        <p class="notice warn">
          <strong>In doubt.</strong> {DOUBT_MEANS}
        </p>
      )}
      {differences.length > 0 && (
        <div class="notice warn">
          <strong>This differs from what was approved before</strong>
          <ul>{differences.slice(0, SHOWN_CHANGES).map(renderDifference)}</ul>
          {differences.length > SHOWN_CHANGES && (
            <Fold title={formatCount(differences.length - SHOWN_CHANGES, "more difference")}>
              <ul>{differences.slice(SHOWN_CHANGES).map(renderDifference)}</ul>
            </Fold>
          )}
        </div>
      )}
      {action && <View action={action} />}
      {request && leadsWithRequest(interrupt) && <RequestView request={request} isBrief />}
      <Earlier actions={earlier} explainsDoubt={!action?.in_doubt} />
    </section>
  );
}

export function ApprovalDetails({ interrupt }: { interrupt: Interrupt }) {
  const { action, request } = interrupt;
  if (!action) return null;
  const { others } = splitValues(action);
  return (
    <div>
      {others.length > 0 && (
        <Fold title={`${formatCount(others.length, "other value")} on the page`}>
          <Pairs pairs={others} />
        </Fold>
      )}
      {request && !leadsWithRequest(interrupt) && (
        <Fold title="The request">
          <RequestView request={request} />
        </Fold>
      )}
    </div>
  );
}

/** Where nothing was pressed, only the request says what will happen. */
function leadsWithRequest({ action }: Interrupt): boolean {
  return !action?.control;
}

function renderDifference({ label, was, now }: Change) {
  return (
    <li>
      <bdi>{inOrder(label)}</bdi>: {was === null ? "was not there" : ["was ", <del>{renderValue(was)}</del>]},{" "}
      {now === null ? "now left out" : ["now ", <ins>{renderValue(now)}</ins>]}
    </li>
  );
}

function renderValue(value: string) {
  return inOrder(value) || <span class="muted">empty</span>;
}

function View({ action }: { action: AskedAction }) {
  const { changes } = action;
  const { dialogs, amounts, moreAmounts } = splitValues(action);
  const isLong = ({ was, now }: Change) => Math.max(was?.length ?? 0, now?.length ?? 0) > SHOWN_CHARS;
  return (
    <>
      {dialogs.map((text) => (
        <p>
          The page asked <q>{inOrder(text)}</q>, and the agent said yes.
        </p>
      ))}
      {amounts.length > 0 && (
        <div class="amounts">
          <Pairs pairs={amounts.map(({ label, value }) => ({ label: shorten(label, SHOWN_CHARS), value }))} />
        </div>
      )}
      {moreAmounts.length > 0 && (
        <Fold title="More amounts on the page">
          <Pairs pairs={moreAmounts} />
        </Fold>
      )}
      {changes.length > 0 && (
        <div>
          <h3>What was entered or changed</h3>
          <Changes changes={changes.slice(0, SHOWN_CHANGES)} chars={SHOWN_CHARS} />
          {(changes.length > SHOWN_CHANGES || changes.some(isLong)) && (
            <Fold title={`Show ${changes.length > 1 ? `all ${changes.length} changes` : "it"} in full`}>
              <Changes changes={changes} chars={Number.POSITIVE_INFINITY} />
            </Fold>
          )}
        </div>
      )}
    </>
  );
}

function Changes({ changes, chars }: { changes: Change[]; chars: number }) {
  return (
    <dl class="pairs">
      {changes.map(({ label, was, now }) => (
        <div>
          <dt>{inOrder(label)}</dt>
          <dd>
            <ins>{now === null ? <span class="muted">removed</span> : renderValue(shorten(now, chars))}</ins>
            {was && (
              <span class="hint was">
                was <del>{inOrder(shorten(was, chars))}</del>
              </span>
            )}
          </dd>
        </div>
      ))}
    </dl>
  );
}

function Earlier({ actions, explainsDoubt }: { actions: Action[]; explainsDoubt: boolean }) {
  if (actions.length === 0) return null;
  const doubted = actions.filter(({ outcome }) => outcome === "in_doubt");
  const settled = actions.filter(({ outcome }) => outcome !== "in_doubt").sort((a, b) => b.step - a.step);
  const list = (listed: Action[]) => (
    <ul class="earlier">
      {listed.map((action) => (
        <li>
          <ActionLine action={action} />
        </li>
      ))}
    </ul>
  );
  return (
    <div>
      <h3>Sent before in this task</h3>
      {list([...doubted, ...settled.slice(0, SHOWN_EARLIER)])}
      {doubted.length > 0 && explainsDoubt && <p class="hint">In doubt: the site may or may not have acted on it.</p>}
      {settled.length > SHOWN_EARLIER && (
        <Fold title={formatCount(settled.length - SHOWN_EARLIER, "older action")}>
          {list(settled.slice(SHOWN_EARLIER))}
        </Fold>
      )}
    </div>
  );
}

export function RequestLine({ method, url, operation }: Pick<HeldRequest, "method" | "url" | "operation">) {
  return (
    <>
      <span class="method">{method}</span> <Address url={url} />
      {operation && <bdi class="hint"> (operation {inOrder(operation)})</bdi>}
    </>
  );
}

function RequestView({ request, isBrief }: { request: HeldRequest; isBrief?: boolean }) {
  const { method, url, operation, body, fields } = request;
  const pairs = fields.map(({ name, value }) => ({ label: name, value }));
  const totalsFirst = [...new Set([...pairs.filter(({ label }) => TOTAL.test(label)), ...pairs])];
  const isLong = isBrief && (pairs.length > SHOWN_FIELDS || pairs.some(({ value }) => value.length > SHOWN_CHARS));
  const leading = totalsFirst
    .slice(0, SHOWN_FIELDS)
    .map((pair) => ({ ...pair, value: shorten(pair.value, SHOWN_CHARS) }));
  return (
    <div class="held">
      <p>
        <RequestLine method={method} url={url} operation={operation} />
      </p>
      {pairs.length > 0 && <Pairs pairs={isLong ? leading : pairs} />}
      {isLong && (
        <Fold title={`All ${formatCount(pairs.length, "field")} in full`}>
          <Pairs pairs={pairs} />
        </Fold>
      )}
      {body && (
        <Fold title="Exact contents" open={fields.length === 0 && body.length <= SHOWN_FIELDS * SHOWN_CHARS}>
          <pre>{inOrder(body)}</pre>
        </Fold>
      )}
    </div>
  );
}

function Pairs({ pairs }: { pairs: { label: string; value: string }[] }) {
  return (
    <dl class="pairs">
      {pairs.map(({ label, value }) => (
        <div>
          <dt>{inOrder(label)}</dt>
          <dd>{renderValue(value)}</dd>
        </div>
      ))}
    </dl>
  );
}

function Fold({ title, open, children }: { title: string; open?: boolean; children?: Child }) {
  return (
    <details open={open}>
      <summary>{title}</summary>
      {children}
    </details>
  );
}
