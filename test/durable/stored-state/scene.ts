// The site and the model that a stored state was made with, and is resumed with.
import { serveOnLoopback } from "../../../src/cli/local/loopback.ts";
import { call, findRef, startFakeModel } from "../../support/fake-models.ts";

/** A checkpoint holds its origin, so the port is fixed. It lies below those that the system hands out. */
const PORT = 18_642;

export const SETTINGS = { BELAY_SECRET: "the-secret-of-the-stored-state-0123456789", RETENTION_DAYS: 3650 };

const FORM = `<form method=post action=/send><input aria-label=Name name=name><input aria-label=Pin name=pin><button>Send</button></form>
<script>if (location.search) localStorage.theme = "dark"; document.forms[0].action += "?" + localStorage.theme</script>`;

const STEPS = [
  ({ text }) => call("fill", { ref: findRef(text, '"Name"'), value: "Half a form" }),
  () => call("ask_human", { kind: "question", message: "Go on?" }),
  ({ text }) => call("fill", { ref: findRef(text, '"Pin"'), value: "{{secret:pin}}" }),
  ({ text }) => call("click", { ref: findRef(text, 'button "Send"') }),
  () => call("done", { message: "Sent" }),
  () => call("done", { message: "Still sent" }),
];

export async function startScene() {
  const received = [];
  const site = await serveOnLoopback(async (request) => {
    const { pathname, search } = new URL(request.url);
    const headers = { "content-type": "text/html" };
    if (pathname === "/login")
      return new Response(null, { status: 303, headers: { location: "/?new", "set-cookie": "sid=7; HttpOnly" } });
    if (pathname === "/send") received.push(`${request.headers.get("cookie")} ${search} ${await request.text()}`);
    return new Response(
      pathname === "/send" ? "Thanks" : FORM.replace("</script>", ";history.replaceState(0, '', '/')</script>"),
      { headers },
    );
  }, PORT);
  const model = await startFakeModel("anthropic", (view) => STEPS[view.step](view));
  return {
    url: site.url,
    received,
    settings: { ...SETTINGS, ...model.settings },
    stop: () => Promise.all([site.stop(), model.stop()]),
  };
}
