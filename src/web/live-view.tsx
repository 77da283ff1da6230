import type { Child } from "hono/jsx";

const HISTORY = { back: ["Back", "←"], forward: ["Forward", "→"], reload: ["Reload", "↻"] };

/** app/takeover.entry.ts brings this to life. */
export function LiveView({ picture }: { picture?: string }) {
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
        {Object.entries(HISTORY).map(([action, [label, sign]]) => (
          <button type="button" data-history={action} aria-label={label}>
            {sign}
          </button>
        ))}
        {["Keyboard", "Paste", "Copy"].map((label) => (
          <button type="button" id={label.toLowerCase()}>
            {label}
          </button>
        ))}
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
        {/* It lies over the picture, since a picture that moves would take the next tap elsewhere. */}
        <label id="picking" class="live-picker card" hidden>
          Pick a value <input id="picker" />
        </label>
      </div>
      <p class="hint live-help">
        <span class="for-touch">Tap to click, swipe to scroll, hold and move to drag.</span>
        <span class="for-mouse">Click the page to type in it, and press Escape twice to leave it.</span> Passwords and
        card numbers that you type stay hidden from the agent and its logs.
      </p>
      <Dialog id="dialog" title="The site says">
        <p id="dialog-message" class="prose" />
        <input id="dialog-text" aria-label="Your reply" autocomplete="off" />
      </Dialog>
      <Dialog id="login" title="The site asks you to sign in">
        <p id="login-site" class="address" />
        <label class="field">
          User name <input id="login-name" autocomplete="off" autocapitalize="off" />
        </label>
        <label class="field">
          Password <input id="login-password" type="password" autocomplete="off" />
        </label>
      </Dialog>
      <Dialog id="chooser" title="The site asks for a file" onlyCancels>
        <input id="files" type="file" multiple aria-label="Files for the site" />
      </Dialog>
      <Dialog id="clipboard" title="Clipboard">
        <textarea id="clipboard-text" rows={3} aria-labelledby="clipboard-title" spellcheck={false} />
      </Dialog>
    </section>
  );
}

function Dialog(props: { id: string; title: string; onlyCancels?: boolean; children: Child }) {
  const { id } = props;
  return (
    <dialog id={id} class="card" aria-labelledby={`${id}-title`}>
      <form method="dialog">
        <h2 id={`${id}-title`}>{props.title}</h2>
        {props.children}
        <div class="actions">
          {!props.onlyCancels && (
            <button type="submit" class="primary" value="accept">
              OK
            </button>
          )}
          <button type="submit" id={`${id}-dismiss`} value="">
            Cancel
          </button>
        </div>
      </form>
    </dialog>
  );
}
