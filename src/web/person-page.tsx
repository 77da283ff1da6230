import { toHeadline } from "../protocol/action-words.ts";
import type { Interrupt } from "../protocol/session.ts";
import { ApprovalDetails, ApprovalSummary } from "./approval.tsx";
import { Document } from "./document.tsx";
import { shorten, toHost } from "./format.ts";
import { Address, AnswerControls, type Attempt, TASK_CHARS, TimeLeft, WholeTask } from "./interrupt.tsx";
import { LiveView } from "./live-view.tsx";

interface Asked {
  interrupt: Interrupt;
  task: string | null;
  owner: string;
  screenshot: boolean;
}

export function renderAsked(token: string, { interrupt, task, owner, screenshot }: Asked, attempt?: Attempt) {
  const { kind, action, request } = interrupt;
  const isHeld = Boolean(action ?? request);
  // A blank tab is no site, and a query says nothing to a person.
  const url = toHost(interrupt.url) && interrupt.url?.split("?", 1)[0];
  const picture = screenshot && url ? `./${encodeURIComponent(token)}/screenshot` : undefined;
  const takeover = kind === "takeover";
  const context = (
    <>
      <blockquote class={isHeld ? "prose muted" : "said"}>{interrupt.message}</blockquote>
      <Facts task={task} url={url} until={interrupt.expires_at} />
    </>
  );
  return (
    <Document title={toHeadline(interrupt)} root="../" script={takeover ? "takeover.js" : undefined}>
      <main class={takeover ? "sheet wide" : "sheet"}>
        <p class="brand">Belay</p>
        <h1>{toHeadline(interrupt)}</h1>
        <p class={isHeld ? "hint" : "muted"}>
          An automated agent is using a web browser{" "}
          {owner !== "default" && (
            <>
              for <strong>{owner}</strong>{" "}
            </>
          )}
          and waits for you.
        </p>
        {!isHeld && context}
        {takeover && <LiveView picture={picture} />}
        <div class={kind === "approval" ? "card deciding" : "card"}>
          <ApprovalSummary interrupt={interrupt} />
          <form method="post">
            <AnswerControls interrupt={interrupt} attempt={attempt} />
          </form>
          <ApprovalDetails interrupt={interrupt} />
        </div>
        {isHeld && context}
        {picture && !takeover && (
          <figure>
            <figcaption>What the agent sees</figcaption>
            <a href={picture}>
              <img class="shot" src={picture} alt="Screenshot of the page at which the agent stopped" />
            </a>
          </figure>
        )}
        <p class="hint">Anyone who has this link can answer. If you did not expect it, close this page.</p>
      </main>
    </Document>
  );
}

function Facts({ task, url, until }: { task: string | null; url?: string; until: string }) {
  return (
    <dl class="facts">
      {task && (
        <div>
          <dt>Its task</dt>
          <dd>
            <p class="prose">{shorten(task, TASK_CHARS)}</p>
            <WholeTask task={task} />
          </dd>
        </div>
      )}
      {url && (
        <div>
          <dt>Site</dt>
          <dd>
            <Address url={url} />
          </dd>
        </div>
      )}
      <div>
        <dt>Time left</dt>
        <dd>
          <TimeLeft until={until} />
        </dd>
      </div>
    </dl>
  );
}
