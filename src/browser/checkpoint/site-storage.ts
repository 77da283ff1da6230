import type { Protocol } from "devtools-protocol";
import { within } from "../../agent/index.ts";
import { ignore } from "../connection/cdp.ts";
import { siteOf } from "../gate/url-pattern.ts";
import type { Tab } from "../tabs/tab.ts";
import { askPage } from "./ask-page.ts";
import { fitItems } from "./fit-items.ts";
import {
  CHECKPOINT_LIMITS,
  type CheckpointApi,
  type Database,
  type Items,
  type Origin,
  type Reading,
  type TabState,
} from "./shape.ts";

const DATABASES_MS = 1500;
const MAX_ORIGINS = 200;
const MAX_UNREACHABLE = 5;
/** Between two checkpoints. A page that writes more is no longer followed, only read. */
const EVENT_CHARS = 5_000_000;

interface Site {
  local: Map<string, string>;
  databases: Database[];
  databaseChars: number;
  /** Rises with each change to its IndexedDB. `databases` is up to date while `readVersion` equals it. */
  version: number;
  readVersion: number;
  lacks: Set<"storage" | "IndexedDB">;
}

interface TabWatch {
  session: Map<string, Map<string, string>>;
  tracked: Set<string>;
  eventChars: number;
}

interface DatabaseRead {
  origin: string;
  /** The site's count of changes when it was asked for. */
  version: number;
  found: Promise<Awaited<ReturnType<CheckpointApi["readDatabases"]>> | undefined>;
}

function toMap(items: Items): Map<string, string> {
  return new Map(items.map(({ name, value }) => [name, value]));
}

function toItems(map: Map<string, string>): Items {
  return [...map.keys()].sort().map((name) => ({ name, value: map.get(name) ?? "" }));
}

function countChars(map: Map<string, string>): number {
  return [...map].reduce((sum, [name, value]) => sum + name.length + value.length, 0);
}

/**
 * What each site has stored. An open page is read. One that has been left cannot be, so its last changes come from
 * events: a login often stores its state just before it leaves for another site.
 */
export class SiteStorage {
  /** The most recently seen come last. */
  readonly #sites = new Map<string, Site>();
  readonly #tabs = new WeakMap<Tab, TabWatch>();
  /** The storages that events have written to since they were last held to the limit, each with its origin. */
  readonly #grown = new Map<Map<string, string>, string>();
  readonly #unreachable = new Set<string>();

  constructor(origins: Origin[]) {
    for (const { origin, localStorage, indexedDB: databases = [] } of origins) {
      const databaseChars = JSON.stringify(databases).length;
      Object.assign(this.#site(origin), { local: toMap(localStorage), databases, databaseChars });
    }
  }

  watch(tab: Tab): TabWatch {
    const known = this.#tabs.get(tab);
    if (known) return known;
    const watch: TabWatch = { session: new Map(), tracked: new Set(), eventChars: 0 };
    this.#tabs.set(tab, watch);
    const apply = (event: { storageId: Protocol.DOMStorage.StorageId; key?: string; newValue?: string }) => {
      if (watch.eventChars > EVENT_CHARS) return;
      watch.eventChars += 100 + (event.key?.length ?? 0) + (event.newValue?.length ?? 0);
      if (watch.eventChars > EVENT_CHARS) tab.cdp.send("DOMStorage.disable").catch(ignore);
      // The key of a cross-site frame's partition goes on after the origin, and a restore cannot reach that storage.
      const origin = /^(https?:\/\/[^/]+)\/$/.exec(event.storageId.storageKey ?? "")?.[1];
      if (!origin) return;
      if (!watch.session.has(origin)) watch.session.set(origin, new Map());
      const items = event.storageId.isLocalStorage ? this.#site(origin).local : watch.session.get(origin);
      if (event.key === undefined) items?.clear();
      else if (event.newValue === undefined) items?.delete(event.key);
      else if (items && items.get(event.key) !== event.newValue) {
        items.set(event.key, event.newValue);
        this.#grown.set(items, origin);
      }
    };
    const markStale = ({ origin }: { origin: string }) => {
      this.#site(origin.replace(/\/$/, "")).version++;
    };
    tab.cdp.on("DOMStorage.domStorageItemAdded", apply).on("DOMStorage.domStorageItemUpdated", apply);
    tab.cdp.on("DOMStorage.domStorageItemRemoved", apply).on("DOMStorage.domStorageItemsCleared", apply);
    tab.cdp.on("Storage.indexedDBContentUpdated", markStale).on("Storage.indexedDBListUpdated", markStale);
    tab.cdp.send("DOMStorage.enable").catch(ignore);
    return watch;
  }

  /** Begins to read the IndexedDB that `update` is likely to need, beside the reading of the page. */
  readAhead(tab: Tab): DatabaseRead | undefined {
    const origin = URL.parse(tab.url)?.origin ?? "";
    return origin.startsWith("http") ? this.#askIfStale(tab, origin) : undefined;
  }

  /** Takes in a reading of a tab's page, and reads its IndexedDB if that has changed. */
  async update(tab: Tab, { origin, storage }: Reading, early?: DatabaseRead): Promise<void> {
    if (!origin.startsWith("http")) return;
    const watch = this.watch(tab);
    if (watch.eventChars > EVENT_CHARS) tab.cdp.send("DOMStorage.enable").catch(ignore);
    watch.eventChars = 0;
    const site = this.#site(origin);
    this.#sites.delete(origin);
    this.#sites.set(origin, site);
    if (storage) {
      // First, so that the reading has the last word on what is lacking.
      this.#fitGrown();
      site.local = toMap(storage.local);
      watch.session.set(origin, toMap(storage.session));
      site.lacks[storage.isComplete ? "delete" : "add"]("storage");
    }
    const read = early?.origin === origin && early.version === site.version ? early : this.#askIfStale(tab, origin);
    if (read) await within(DATABASES_MS + tab.surroundings.lag.ms).race(this.#keepDatabases(site, read));
  }

  /** A frame of the page's own site has no partition, and events tell of its storage. */
  noteUnreachable({ origin, unreachable }: Reading, pageUrl: string): void {
    if (this.#unreachable.size >= MAX_UNREACHABLE || !origin.startsWith("http")) return;
    if (unreachable === "files") this.#unreachable.add(`the private files of ${origin}`);
    if (unreachable === "frame" && siteOf(origin) !== siteOf(pageUrl)) {
      this.#unreachable.add(`the storage of the frame from ${origin}`);
    }
  }

  listSession(tab: Tab): TabState["sessionStorage"] {
    this.#fitGrown();
    const { session } = this.watch(tab);
    return [...session]
      .filter(([, items]) => items.size > 0)
      .map(([origin, items]) => ({ origin, items: toItems(items) }))
      .sort((one, other) => (one.origin < other.origin ? -1 : 1));
  }

  /** Past the limits, the sites seen longest ago are forgotten. */
  list(): { origins: Origin[]; omitted: string[] } {
    this.#fitGrown();
    const origins: Origin[] = [];
    const omitted = [...this.#unreachable];
    let chars = CHECKPOINT_LIMITS.allOrigins;
    for (const [origin, site] of [...this.#sites].reverse()) {
      for (const kind of site.lacks) omitted.push(`part of the ${kind} of ${origin}`);
      if (site.local.size === 0 && site.databases.length === 0) continue;
      const size = countChars(site.local) + site.databaseChars;
      if (size > chars || origins.length >= MAX_ORIGINS) {
        Object.assign(site, { local: new Map(), databases: [], databaseChars: 0 }).lacks.add("storage");
        continue;
      }
      chars -= size;
      const indexedDB = site.databases.length > 0 ? site.databases : undefined;
      origins.push({ origin, localStorage: toItems(site.local), indexedDB });
    }
    return { origins: origins.sort((one, other) => (one.origin < other.origin ? -1 : 1)), omitted: omitted.sort() };
  }

  #fitGrown(): void {
    for (const [items, origin] of this.#grown) {
      const kept = toMap(fitItems(toItems(items)));
      if (kept.size < items.size) this.#site(origin).lacks.add("storage");
      for (const name of items.keys()) if (!kept.has(name)) items.delete(name);
    }
    this.#grown.clear();
  }

  #askIfStale(tab: Tab, origin: string): DatabaseRead | undefined {
    const [site, { tracked }] = [this.#site(origin), this.watch(tab)];
    if (!tracked.has(origin)) {
      tracked.add(origin);
      site.version++;
      tab.cdp.send("Storage.trackIndexedDBForStorageKey", { storageKey: `${origin}/` }).catch(ignore);
    }
    if (site.readVersion === site.version) return undefined;
    const { document } = tab.main;
    const asked = askPage(tab.main, "readDatabases");
    const found = asked.then((read) => (tab.main.document === document ? read : undefined), ignore);
    return { origin, version: site.version, found };
  }

  async #keepDatabases(site: Site, { version, found }: DatabaseRead): Promise<void> {
    // A read that outlasts this checkpoint is not begun again by the next.
    site.readVersion = version;
    const read = await found;
    if (!read) {
      site.version++;
      return;
    }
    site.databases = read.databases;
    site.databaseChars = JSON.stringify(read.databases).length;
    site.lacks[read.isComplete ? "delete" : "add"]("IndexedDB");
  }

  #site(origin: string): Site {
    const site = this.#sites.get(origin) ?? {
      local: new Map(),
      databases: [],
      databaseChars: 0,
      version: 0,
      readVersion: 0,
      lacks: new Set(),
    };
    this.#sites.set(origin, site);
    return site;
  }
}
