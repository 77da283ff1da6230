import { render, useEffect, useState } from "hono/jsx/dom";
import { Belay } from "../../client/belay.ts";
import { Home } from "./home.tsx";
import { SessionView } from "./session-view.tsx";
import { forgetKey, readKey, SignIn } from "./sign-in.tsx";

const mount = document.getElementById("console") ?? document.body;
const url = new URL(mount.dataset.root ?? "./", location.href).href;
/** A problem shows at once, and the views try again by themselves. */
const impatient = { url, retrySeconds: 0 };

function Console() {
  const [key, setKey] = useState(readKey);
  const [route, setRoute] = useState(location.hash);
  useEffect(() => addEventListener("hashchange", () => setRoute(location.hash)), []);
  if (!key) return <SignIn url={url} onKey={setKey} />;

  const belay = new Belay({ ...impatient, key });
  const id = /^#\/sessions\/([\w-]+)$/.exec(route)?.[1];
  function signOut() {
    forgetKey();
    setKey(null);
  }
  return (
    <div>
      <header class="top">
        <div>
          <a class="brand" href="#/">
            Belay
          </a>
          <button type="button" class="small" onClick={signOut}>
            Sign out
          </button>
        </div>
      </header>
      {id ? <SessionView key={id} belay={belay} id={id} /> : <Home belay={belay} route={route} />}
    </div>
  );
}

/** Below a watch link, the service serves one session's read routes with no key. */
function Watch() {
  const belay = new Belay({
    ...impatient,
    key: "none",
    fetch: (address, init) => {
      const headers = new Headers(init.headers);
      headers.delete("authorization");
      return fetch(address.replace(`${url}v1/sessions/watched`, `${location.pathname}/session`), { ...init, headers });
    },
  });
  return (
    <div>
      <header class="top">
        <div>
          <span class="brand">Belay</span>
          <span class="badge plain">Read-only</span>
        </div>
      </header>
      <SessionView belay={belay} id="watched" readOnly />
    </div>
  );
}

render(mount.dataset.root === "../" ? <Watch /> : <Console />, mount);
