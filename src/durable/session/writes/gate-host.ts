import type { Actor } from "../../../browser/gate/decide.ts";
import type { GateHost } from "../../../browser/gate/gate.ts";
import { browserSourceOf } from "../../env.ts";
import { CODE_EXECUTION } from "../program/programs.ts";
import { placesOf } from "../routine/places.ts";
import type { Store } from "../storage/store.ts";

type Session = Pick<
  Store,
  "env" | "spec" | "settings" | "secrets" | "writes" | "grants" | "records" | "commit" | "state"
>;

/** Joins one browser's gate to the session. `readActor` gives nothing once that browser is no longer the session's. */
export function makeGateHost(store: Session, readActor: () => Actor | undefined): GateHost {
  const { spec, settings, secrets, writes, grants, records } = store;
  const { allowed_domains, approve, allow = [], on_doubt } = spec.request;
  const rules = [...approve, ...allow];
  const noted = new Set<unknown>();
  const whileOurs = <T>(change: () => T): T => {
    if (!readActor()) throw new Error("the browser is closing");
    return store.commit(change);
  };
  return {
    policy: {
      ...{ allowedDomains: allowed_domains, allowPrivate: settings.ALLOW_PRIVATE_HOSTS },
      hasGuardrails: browserSourceOf(store.env).hasGuardrails,
      ...{ writes: spec.request.writes ?? "allow", approve, allow, onDoubt: on_doubt },
    },
    salt: spec.salt ?? spec.nonce,
    actor: () => readActor() ?? "nobody",
    earlier: (hash, identity) => writes.earlier(hash, identity),
    grants: () => grants.list(),
    standing: () => grants.listStanding(),
    isBeyondTrial(request, { execution }) {
      const known = spec.routine?.trial;
      // What the code has set off can still write after the model has taken over.
      if (!known || (store.state.usedModel && execution !== CODE_EXECUTION)) return false;
      const write = { ...request, url: secrets.redact(request.url) };
      return !placesOf(write, spec.request.input).some((place) => known.includes(place));
    },
    record: (write) =>
      whileOurs(() => {
        const ids = writes.record(write, readActor() === "person" ? "person" : "agent");
        if (write.grantId) grants.use(write.grantId, ids.id);
        return ids;
      }),
    keepBack: (action, request, reason) => whileOurs(() => writes.keepBack(action, request, reason)),
    settle(id, outcome, inDoubt) {
      if (!readActor()) return;
      store.commit(() => {
        writes.settle(id, outcome, inDoubt);
        grants.settle(id, outcome !== "unsent");
      });
    },
    noteMatches(matched) {
      if (!readActor() || matched.every((rule) => noted.has(rule))) return;
      const all = new Set([...(records.get("matchedRules") ?? []), ...matched.map((rule) => rules.indexOf(rule))]);
      records.put("matchedRules", 0, [...all]);
      for (const rule of matched) noted.add(rule);
    },
    told: () => void (readActor() && writes.markTold()),
    redact: (text) => secrets.redact(text),
    maskCodes: (text) => secrets.maskCodes(text),
  };
}
