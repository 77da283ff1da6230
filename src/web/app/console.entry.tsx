import { render, useEffect, useState } from "hono/jsx/dom";
import { Belay } from "../../client/belay.ts";
import { readAddress } from "./address.tsx";
import { Home } from "./home.tsx";
import { Keys } from "./keys.tsx";
import { BatchList } from "./routines/batch-list.tsx";
import { BatchView } from "./routines/batch-view.tsx";
import { RoutineList } from "./routines/routine-list.tsx";
import { RoutineView } from "./routines/routine-view.tsx";
import { SaveRoutine } from "./routines/save-routine.tsx";
import { Schedules } from "./routines/schedules.tsx";
import { Secrets } from "./routines/secrets.tsx";
import { keepScrollPositions } from "./scroll.ts";
import { SessionView } from "./session/session-view.tsx";
import { onSignOut, readKey, SignIn, signOut } from "./sign-in.tsx";

const mount = document.getElementById("console") ?? document.body;
const url = new URL(mount.dataset.root ?? "./", location.href).href;
/** A problem shows at once, and the views try again by themselves. */
const impatient = { url, retrySeconds: 0 };

const SECTIONS = {
  "": "Runs",
  routines: "Routines",
  batches: "Batches",
  schedules: "Schedules",
  secrets: "Secrets",
  keys: "Keys",
};

function choosePage(belay: Belay, [section, id, part]: string[], query: URLSearchParams) {
  const props = { belay, query };
  if (section === "sessions" && id) {
    return part === "save" ? <SaveRoutine belay={belay} id={id} /> : <SessionView belay={belay} id={id} />;
  }
  if (section === "routines") return id ? <RoutineView {...props} name={id} /> : <RoutineList belay={belay} />;
  if (section === "batches") return id ? <BatchView {...props} id={id} /> : <BatchList {...props} />;
  if (section === "schedules") return <Schedules belay={belay} />;
  if (section === "keys") return <Keys belay={belay} />;
  return section === "secrets" ? <Secrets belay={belay} /> : <Home {...props} />;
}

function Console() {
  const [key, setKey] = useState(readKey);
  const [{ path, query }, setAddress] = useState(readAddress);
  useEffect(() => addEventListener("hashchange", () => setAddress(readAddress())), []);
  useEffect(() => onSignOut(() => setKey(null)), []);
  if (!key) return <SignIn url={url} onKey={setKey} />;

  const belay = new Belay({ ...impatient, key });
  const parts = path.split("/").slice(1);
  const section = parts[0] === "sessions" ? "" : parts[0];
  return (
    <div>
      <header class="top">
        <div>
          <a class="brand" href="#/">
            Belay
          </a>
          <nav class="views" aria-label="Sections">
            {Object.entries(SECTIONS).map(([name, label]) => (
              <a href={`#/${name}`} aria-current={name === section ? "page" : undefined}>
                {label}
              </a>
            ))}
          </nav>
          <button type="button" class="small" onClick={signOut}>
            Sign out
          </button>
        </div>
      </header>
      <div key={path}>{choosePage(belay, parts, query)}</div>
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

keepScrollPositions();
render(mount.dataset.root === "../" ? <Watch /> : <Console />, mount);
