import { hashJson, randomId } from "../../../crypto/ids.ts";
import type { CreateRequest } from "../../../protocol/requests.ts";
import { showSecrets } from "../../../protocol/secrets.ts";
import type { Env } from "../../env.ts";
import { routinesOf } from "../../routines-stub.ts";
import { slotsOf } from "../../stubs.ts";
import { type FirstRecords, firstState, needOf, type Spec } from "../storage/state.ts";
import { Store } from "../storage/store.ts";
import { makeWhole, refuseBeyondBudget } from "./bind.ts";
import { checkRequest } from "./check-request.ts";

export interface Creation {
  id: string;
  owner: string;
  origin: string;
  request: CreateRequest;
  /** The scoped key whose policy binds it. */
  keyId?: string;
  /** Only a batch sets this, for one of its rows. */
  batch?: Spec["batch"];
  /** What earlier rows of the batch were approved for with `always`. */
  standingGrants?: FirstRecords["standingGrants"];
}

/** Checks the request, and wins a place in the queue. A refusal leaves nothing stored. */
export async function admitSession(env: Env, creation: Creation): Promise<FirstRecords> {
  const { id, owner, origin, batch, standingGrants, request: given } = creation;
  const { request: whole, routine, key } = await makeWhole(env, owner, given, creation.keyId);
  const { secrets: named, files, ...request } = whole;
  const { model, limits, inputFiles, secrets } = await checkRequest(env, owner, whole);

  const spec = {
    ...{ id, owner, origin, model, request, inputFiles, batch, routine, key },
    givenSecrets: showSecrets(named),
    createdAt: new Date().toISOString(),
    nonce: randomId("n"),
    salt: randomId("s"),
    // Of the request as it came, so that a repeat is still the same request after the routine has changed.
    digest: hashJson(given),
  };
  await refuseBeyondBudget(env, spec);
  const state = firstState(limits);
  await slotsOf(env).admit({ ...needOf(spec, state), version: state.revision });
  await claimUniqueInput(env, spec);
  return { spec, state, standingGrants, secrets };
}

/** This comes last, so that no other refusal uses the input up. */
async function claimUniqueInput(env: Env, { id, owner, routine }: Spec): Promise<void> {
  if (!routine?.uniqueHash) return;
  const claim = { routine: { id: routine.id, name: routine.name }, hash: routine.uniqueHash, session: id };
  try {
    await routinesOf(env, owner).claimUniqueInput(claim);
  } catch (error) {
    await slotsOf(env).release(id);
    throw error;
  }
}

export function storeSession(storage: DurableObjectStorage, env: Env, first: FirstRecords): Store {
  const store = new Store(storage, env, first);
  store.commit(() => {
    store.emit({ type: "state", data: { status: "queued", previous: null, reason: "created" } });
    store.grants.addStanding(first.standingGrants ?? []);
    store.outbox.post("slots");
    store.outbox.post("registry");
    if (first.spec.routine?.uniqueHash) store.outbox.post("routine");
  });
  store.log("created", { owner: first.spec.owner, model: first.spec.model });
  return store;
}

/** The request that would create this session again, with the values of its secrets. No route may return it. */
export function recallRequest({ spec, secrets }: Pick<Store, "spec" | "secrets">): CreateRequest {
  // A secret that a person gave in an answer was for this session alone. Release 0.1.0 did not note which those were.
  const given = secrets.list().flatMap((secret) => {
    const shown = spec.givenSecrets?.[secret.name];
    if (spec.givenSecrets && !shown) return [];
    const { value, totp, domains } = secret;
    return [[secret.name, shown && "stored" in shown ? shown : { value, totp, domains }]];
  });
  const files = spec.inputFiles.map(({ id }) => id);
  // In a routine, it would get the links that its chooser may not have.
  const webhook = spec.key?.hidesLinks ? undefined : spec.request.webhook;
  return { ...spec.request, webhook, files, secrets: Object.fromEntries(given.toReversed()) };
}
