import { Belay } from "../../client/belay.ts";
import { BelayError } from "../../client/error.ts";
import { useAction } from "./hooks.ts";
import { Problem } from "./parts.tsx";

const STORED_AS = "belay-key";

export function readKey(): string | null {
  return sessionStorage.getItem(STORED_AS) ?? localStorage.getItem(STORED_AS);
}

/** Each tab has a sessionStorage of its own, so each has to hear of it. A channel tells all but itself. */
export function signOut(): void {
  new BroadcastChannel(STORED_AS).postMessage("sign out");
}

export function onSignOut(listener: () => void): void {
  new BroadcastChannel(STORED_AS).onmessage = () => {
    for (const storage of [sessionStorage, localStorage]) storage.removeItem(STORED_AS);
    listener();
  };
}

export function SignIn({ url, onKey }: { url: string; onKey: (key: string) => void }) {
  const { busy, error, submit } = useAction();
  const signIn = submit(async ({ key = "", remember }) => {
    await new Belay({ url, key, retrySeconds: 0 }).slots();
    (remember ? localStorage : sessionStorage).setItem(STORED_AS, key);
    onKey(key);
  });
  const refused = error instanceof BelayError && error.code === "unauthorized";
  return (
    <main class="sheet lone">
      <p class="brand">Belay</p>
      <form class="card" onSubmit={signIn}>
        <h1>Sign in to the console</h1>
        <div class="field">
          <label for="key">API key</label>
          <input id="key" name="key" type="password" autocomplete="current-password" required autofocus />
          <p class="hint">
            A scoped key, or one of those in <code>BELAY_API_KEYS</code>, without its <code>owner:</code>. A local
            service prints its key when it starts.
          </p>
        </div>
        <label class="option">
          <input type="checkbox" name="remember" /> Remember it on this device
        </label>
        <Problem error={refused ? new Error("This service does not know that key, or it has expired.") : error} />
        <button type="submit" class="primary" disabled={busy}>
          Sign in
        </button>
      </form>
    </main>
  );
}
