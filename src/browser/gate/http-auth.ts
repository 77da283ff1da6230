// Answers a site that asks for HTTP authentication, for which a browser would show a dialog.
import type { Protocol } from "devtools-protocol";
import type { Visitor } from "../../protocol/visitor.ts";
import { type Cdp, ignore, type Wire } from "../connection/cdp.ts";

const MAX_ANSWERED = 1000;

export interface AuthFailure {
  host: string;
  cause: "none_given" | "other_host" | "rejected";
}

export interface Credentials {
  login: Visitor["http_auth"];
  /** Throws if a secret is not for that host. */
  reveal(text: string, hostname: string): string;
}

export type Login = { username: string; password: string };

interface Listeners {
  tell(failure: AuthFailure): void;
  /** Gives nothing unless a person has the browser. */
  askPerson(origin: string): Promise<Login | null> | undefined;
}

export function answerChallenges(wire: Wire, { login, reveal }: Credentials, { tell, askPerson }: Listeners) {
  /** A request that is challenged a second time had the wrong password. More tries would lock the account. */
  const answered = new Set<string>();
  const rejecting = new Set<string>();

  async function answer({
    requestId,
    authChallenge,
  }: Protocol.Fetch.AuthRequiredEvent): Promise<Protocol.Fetch.AuthChallengeResponse> {
    if (authChallenge.source === "Proxy") return { response: "Default" };
    const { host, hostname } = new URL(authChallenge.origin);
    const refuse = async (cause: AuthFailure["cause"]) => {
      const typed = await askPerson(authChallenge.origin);
      if (typed) return { response: "ProvideCredentials", ...typed } as const;
      tell({ host, cause });
      return { response: "CancelAuth" } as const;
    };
    const realm = `${host} ${authChallenge.realm}`;
    if (answered.has(`${requestId} ${realm}`)) rejecting.add(realm);
    if (!login || rejecting.has(realm)) return refuse(login ? "rejected" : "none_given");
    try {
      const [username, password] = [reveal(login.username, hostname), reveal(login.password, hostname)];
      if (answered.size >= MAX_ANSWERED) answered.clear();
      answered.add(`${requestId} ${realm}`);
      return { response: "ProvideCredentials", username, password };
    } catch {
      return refuse("other_host");
    }
  }

  // The connection's events are untyped, and this one is the same as a session's.
  (wire as Cdp).on("Fetch.authRequired", (event) => {
    answer(event)
      .then((authChallengeResponse) =>
        wire.send("Fetch.continueWithAuth", { requestId: event.requestId, authChallengeResponse }),
      )
      .catch(ignore);
  });
}
