import { CHECKPOINT_LIMITS, type Database } from "../checkpoint/shape.ts";
import { decode, encode } from "./checkpoint-codec.ts";

type Store = Database["stores"][number];

interface Budget {
  chars: number;
  isComplete: boolean;
}

function finish<T>(request: IDBRequest<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

function describeKeyPath({ keyPath }: IDBObjectStore | IDBIndex): Pick<Store, "keyPath" | "keyPathArray"> {
  return Array.isArray(keyPath) ? { keyPathArray: keyPath } : { keyPath: keyPath ?? undefined };
}

/** A database that does not fit is left out whole, since a site can refill a missing one but not mend half of one. */
export async function readDatabases(): Promise<{ databases: Database[]; isComplete: boolean }> {
  const budget = { chars: CHECKPOINT_LIMITS.indexedDb, isComplete: true };
  const databases: Database[] = [];
  for (const name of (await indexedDB.databases()).map((info) => info.name ?? "").sort()) {
    const before = budget.chars;
    const database = await readDatabase(name, budget);
    if (budget.chars >= 0) databases.push(database);
    else Object.assign(budget, { chars: before, isComplete: false });
  }
  return { databases, isComplete: budget.isComplete };
}

async function readDatabase(name: string, budget: Budget): Promise<Database> {
  const opening = indexedDB.open(name);
  // The page has deleted it meanwhile, and opening must not make it anew.
  opening.onupgradeneeded = () => opening.transaction?.abort();
  const database = await finish(opening);
  try {
    const names = [...database.objectStoreNames];
    const transaction = names.length > 0 ? database.transaction(names) : undefined;
    const stores = transaction ? names.map((store) => readStore(transaction.objectStore(store), budget)) : [];
    return { name, version: database.version, stores: await Promise.all(stores) };
  } finally {
    database.close();
  }
}

async function readStore(store: IDBObjectStore, budget: Budget): Promise<Store> {
  const indexes = [...store.indexNames].map((name) => {
    const index = store.index(name);
    return { name, ...describeKeyPath(index), multiEntry: index.multiEntry, unique: index.unique };
  });
  const records: Store["records"] = [];
  const request = store.openCursor();
  for (let cursor = await finish(request); cursor && budget.chars >= 0; cursor = await finish(request)) {
    try {
      const keyEncoded = store.keyPath === null ? encode(cursor.key) : undefined;
      records.push({ keyEncoded, valueEncoded: encode(cursor.value) });
      budget.chars -= JSON.stringify(records.at(-1)).length;
    } catch {
      budget.isComplete = false;
    }
    cursor.continue();
  }
  return { name: store.name, autoIncrement: store.autoIncrement, ...describeKeyPath(store), records, indexes };
}

export async function writeDatabase({ name, version, stores }: Database): Promise<void> {
  const opening = indexedDB.open(name, version);
  opening.onupgradeneeded = () => {
    for (const { name, autoIncrement, keyPath, keyPathArray, indexes, records } of stores) {
      const store = opening.result.createObjectStore(name, { autoIncrement, keyPath: keyPathArray ?? keyPath });
      for (const index of indexes) store.createIndex(index.name, index.keyPathArray ?? index.keyPath ?? "", index);
      for (const record of records) {
        const key = record.key ?? decode(record.keyEncoded);
        // The store checks the key, and a bad one fails the whole database.
        store.put("value" in record ? record.value : decode(record.valueEncoded), key as IDBValidKey | undefined);
      }
    }
  };
  (await finish(opening)).close();
}
