import { useState } from "hono/jsx/dom";
import type { Belay } from "../../../client/belay.ts";
import { BelayError } from "../../../client/error.ts";
import { toHeadline } from "../../../protocol/action-words.ts";
import type { Interrupt, Session } from "../../../protocol/session.ts";
import { ApprovalDetails, ApprovalSummary } from "../../approval.tsx";
import { toHost } from "../../format.ts";
import { Address, AnswerControls, readAnswerForm, TimeLeft } from "../../interrupt.tsx";
import { useAction } from "../hooks.ts";

export interface SessionProps {
  belay: Belay;
  session: Session;
  readOnly?: boolean;
  refresh: () => void;
}

export function Asked({ belay, session, interrupt, readOnly, refresh }: SessionProps & { interrupt: Interrupt }) {
  const { kind, safe_point_id, respond_url, answered, action, request, url } = interrupt;
  const { error, submit } = useAction();
  const [pictured, setPictured] = useState(true);
  const onlyResumes = kind === "pause" || answered;
  const send = submit(async (typed) => {
    const answer = readAnswerForm(typed);
    await (onlyResumes ? belay.resume(session.id, safe_point_id) : belay.respond(session.id, safe_point_id, answer));
    refresh();
  });
  // The form stays in the page, and with it what was typed.
  const attempt = error && {
    typed: {},
    message: error.message,
    problems: (error instanceof BelayError && error.fields) || {},
  };
  return (
    <section class="card outcome warn asked" aria-label="Interrupt">
      <div class="stack">
        <div class="spread">
          <h2>
            {answered
              ? "Answered, and waiting to be resumed"
              : readOnly
                ? "Waiting for a person"
                : toHeadline(interrupt)}
          </h2>
          <span class="hint">
            <TimeLeft until={interrupt.expires_at} /> left
          </span>
        </div>
        {!action && <p class="prose">{interrupt.message}</p>}
        {!request && !action && url && toHost(url) && <Address url={url} />}
        <ApprovalSummary interrupt={interrupt} />
        {respond_url && kind === "takeover" && !answered && (
          <a href={respond_url} target="_blank" rel="noreferrer">
            Open the live browser
          </a>
        )}
        {readOnly ? null : respond_url || onlyResumes || kind !== "approval" ? (
          <form onSubmit={send}>
            <AnswerControls interrupt={onlyResumes ? { ...interrupt, kind: "pause" } : interrupt} attempt={attempt} />
          </form>
        ) : (
          <p class="muted">
            This needs a key with the scope approve. With approvals_by "link", only the link that was sent to the
            webhook can answer it.
          </p>
        )}
        <ApprovalDetails interrupt={interrupt} />
        {action && <p class="prose hint">{interrupt.message}</p>}
        {respond_url && kind !== "takeover" && !answered && (
          <a class="hint" href={respond_url} target="_blank" rel="noreferrer">
            Link for someone else to answer
          </a>
        )}
      </div>
      {respond_url && toHost(url) && pictured && (
        <img
          class="shot"
          // The link's own host is PUBLIC_URL, which need not be the console's.
          src={`h/${respond_url.split("/").at(-1)}/screenshot`}
          alt="The page at which the agent stopped"
          onError={() => setPictured(false)}
        />
      )}
    </section>
  );
}
