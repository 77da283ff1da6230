import type { Interrupt } from "../protocol/session.ts";
import { ApprovalDetails, ApprovalSummary } from "./approval.tsx";
import { Document } from "./document.tsx";
import { shorten, toHost } from "./format.ts";
import { Address, AnswerControls, type Attempt, TASK_CHARS, TimeLeft, toHeadline, WholeTask } from "./interrupt.tsx";

interface Asked {
  interrupt: Interrupt;
  task: string | null;
  owner: string;
  screenshot: boolean;
}

export function renderAsked(token: string, { interrupt, task, owner, screenshot }: Asked, attempt?: Attempt) {
  const { kind, action } = interrupt;
  // A blank tab is no site, and a query says nothing to a person.
  const url = toHost(interrupt.url) && interrupt.url?.split("?", 1)[0];
  const picture = screenshot && url ? `./${encodeURIComponent(token)}/screenshot` : undefined;
  const takeover = kind === "takeover";
  const context = (
    <>
      <blockquote class={action ? "prose muted" : "said"}>{interrupt.message}</blockquote>
      <Facts task={task} url={url} until={interrupt.expires_at} />
    </>
  );
  return (
    <Document title={toHeadline(interrupt)} root="../" script={takeover ? "takeover.js" : undefined}>
      <main class={takeover ? "sheet wide" : "sheet"}>
        <p class="brand">Belay</p>
        <h1>{toHeadline(interrupt)}</h1>
        <p class={action ? "hint" : "muted"}>
          An automated agent is using a web browser{" "}
          {owner !== "default" && (
            <>
              for <strong>{owner}</strong>{" "}
            </>
          )}
          and waits for you.
        </p>
        {!action && context}
        {takeover && <LiveView picture={picture} />}
        <div class="card">
          <ApprovalSummary interrupt={interrupt} />
          <form method="post">
            <AnswerControls interrupt={interrupt} attempt={attempt} />
          </form>
          <ApprovalDetails interrupt={interrupt} />
        </div>
        {action && context}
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

/** app/takeover.entry.ts brings this to life. */
function LiveView({ picture }: { picture?: string }) {
  return (
    <section id="live" class="live" aria-label="The agent's browser" data-state="idle">
      <div class="live-start">
        <button type="button" id="start" class="primary" disabled>
          Take control
        </button>
        <p id="status" role="status">
          Do what is asked in the agent's browser, then hand it back.
        </p>
        <noscript>Taking control needs JavaScript.</noscript>
      </div>
      <nav id="tabs" class="live-tabs" aria-label="Open tabs" />
      <div class="live-bar">
        <button type="button" data-history="back" aria-label="Back">
          ←
        </button>
        <button type="button" data-history="forward" aria-label="Forward">
          →
        </button>
        <button type="button" data-history="reload" aria-label="Reload">
          ↻
        </button>
        <button type="button" id="keyboard">
          Keyboard
        </button>
        <button type="button" id="zoom" aria-pressed="false">
          Zoom
        </button>
        <span id="address" class="address" />
      </div>
      <div class="live-screen">
        <img id="screen" src={picture} alt="The page in the agent's browser" draggable="false" />
        <textarea
          id="keys"
          aria-label="Type into the page. Press Escape twice to leave it."
          autocomplete="off"
          autocapitalize="off"
          autocorrect="off"
          spellcheck={false}
        />
      </div>
      <p class="hint live-help">
        <span class="for-touch">Tap to click, swipe to scroll, hold and move to drag.</span>
        <span class="for-mouse">Click the page to type in it, and press Escape twice to leave it.</span> What you type
        is not logged.
      </p>
      <dialog id="dialog" class="card" aria-labelledby="dialog-title" aria-describedby="dialog-message">
        <form method="dialog">
          <h2 id="dialog-title">The site says</h2>
          <p id="dialog-message" class="prose" />
          <input id="dialog-text" aria-label="Your reply" autocomplete="off" />
          <div class="actions">
            <button type="submit" class="primary" value="accept">
              OK
            </button>
            <button type="submit" id="dialog-dismiss" value="">
              Cancel
            </button>
          </div>
        </form>
      </dialog>
    </section>
  );
}
