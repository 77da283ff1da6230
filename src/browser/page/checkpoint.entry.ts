import { fitItems } from "../checkpoint/fit-items.ts";
import type { CheckpointApi, Items, Reading } from "../checkpoint/shape.ts";
import { readDatabases, writeDatabase } from "./checkpoint-databases.ts";
import { compare, fill, readForms } from "./checkpoint-forms.ts";

let lastStorage = "";

function readItems(storage: Storage): Items {
  const names = Array.from({ length: storage.length }, (_, index) => storage.key(index) ?? "");
  return fitItems(names.map((name) => ({ name, value: storage.getItem(name) ?? "" })));
}

function readChangedStorage(): Reading["storage"] {
  // An error page or a sandboxed one has no origin, and so no storage.
  if (origin === "null") return undefined;
  const [local, session] = [readItems(localStorage), readItems(sessionStorage)];
  const isComplete = local.length === localStorage.length && session.length === sessionStorage.length;
  const storage = { local, session, isComplete };
  const text = JSON.stringify(storage);
  if (text === lastStorage) return undefined;
  lastStorage = text;
  return storage;
}

let usage: Record<string, number> = {};

/** Chrome gives the usage only later, so the answer is that of the reading before. */
function findUnreachable(): Reading["unreachable"] {
  if (origin === "null") return undefined;
  navigator.storage?.estimate().then(
    (estimate) => {
      usage = Object(estimate).usageDetails ?? {};
    },
    () => {},
  );
  if (window === top || [...location.ancestorOrigins].every((above) => above === origin)) {
    return usage.fileSystem ? "files" : undefined;
  }
  try {
    return localStorage.length + sessionStorage.length + (usage.indexedDB ?? 0) > 0 ? "frame" : undefined;
  } catch {
    // Where the browser denies a frame its storage, there is none to lose.
    return undefined;
  }
}

const api: CheckpointApi = {
  read: (withStorage) => ({
    frame: { url: location.href, scroll: [Math.round(scrollX), Math.round(scrollY)], ...readForms() },
    origin,
    unreachable: findUnreachable(),
    storage: withStorage ? readChangedStorage() : undefined,
  }),
  readDatabases,
  async writeStorage(stored, session) {
    if (stored.origin !== origin) return false;
    for (const { name, value } of stored.localStorage) localStorage.setItem(name, value);
    for (const { name, value } of session) sessionStorage.setItem(name, value);
    await Promise.all((stored.indexedDB ?? []).map(writeDatabase));
    return true;
  },
  compare,
  fill,
  scroll(left, top) {
    scrollTo({ left, top, behavior: "instant" });
    return Math.abs(scrollY - top) < 2;
  },
};

Object.assign(globalThis, { belayCheckpoint: api });
