import { Document } from "./document.tsx";
import { formatAge, formatTime } from "./format.ts";

const NOTICES = {
  answered: ["good", "Answered", "The answer has been received. You can close this page."],
  approved: ["good", "Approved", "The agent was told to go ahead. You can close this page."],
  sending: ["good", "Approved", "The agent is about to send it. If anything has changed, you are asked again here."],
  changed: ["warn", "Approved, but not sent", "It had changed by then, so the agent asked again."],
  lapsed: ["warn", "Approved, but not sent", "The task ended before it was sent."],
  denied: ["plain", "Denied", "The agent was told not to go ahead. You can close this page."],
  happened: ["good", "Marked as gone through", "It is not sent again. You can close this page."],
  handed_back: ["good", "Handed back", "The agent has the browser again. You can close this page."],
  resumed: ["good", "Resumed", "The task goes on. You can close this page."],
  overtaken: ["warn", "Already answered", "Another answer came first, so the one you just sent was not used."],
  expired: ["warn", "This link has expired", "Its time has run out. Ask whoever sent it to you for a new one."],
  cancelled: ["plain", "This task was cancelled", "No answer is needed any more. You can close this page."],
  ended: ["plain", "This task has ended", "No answer is needed any more. You can close this page."],
  unknown: ["bad", "This link does not work", "Check that you copied all of it, or ask its sender for a new one."],
  locked: ["bad", "Too many attempts", "This link takes no more answers. Tell whoever sent it to you."],
  failed: ["bad", "Something went wrong", "Please go back and try again in a moment."],
} as const;
export type Notice = keyof typeof NOTICES;

/** Says nothing of the task, so that an old or altered link reveals nothing. */
export function renderNotice(notice: Notice, answered?: { at?: string; by: "api" | "link" }) {
  const [tone, title, text] = NOTICES[notice];
  return (
    <Document title={title} root="../">
      <main class="sheet lone">
        <p class="brand">Belay</p>
        <div class={`card outcome ${tone}`}>
          <h1>{title}</h1>
          <p>{text}</p>
          {answered?.at && (
            <p class="muted">
              <time datetime={answered.at}>{`${formatTime(answered.at, "UTC")} UTC`}</time> ({formatAge(answered.at)}),{" "}
              {answered.by === "link" ? "through this link" : "elsewhere, by someone who has a key"}.
            </p>
          )}
        </div>
      </main>
    </Document>
  );
}
