// Runs in the page's own world. It stands in for the dialogs by which a page prints, shares, saves or asks for a file,
// none of which a remote browser can show. The isolated world does the work.
import { type Messages, on, onNode, send } from "../channel.ts";

type Call = (...args: unknown[]) => unknown;

interface PickerOptions {
  suggestedName?: string;
  types?: { accept?: Record<string, string | string[]> }[];
  excludeAcceptAllOption?: boolean;
  multiple?: boolean;
  mode?: string;
}

function replace<Self, Args extends unknown[]>(
  owner: object,
  key: string,
  apply: (work: Call, self: Self, args: Args) => unknown,
): void {
  const work = Reflect.get(owner, key);
  if (typeof work === "function") Reflect.set(owner, key, new Proxy(work, { apply }));
}

function standInForPrinting(): void {
  let state: "idle" | "wanted" | "printing" = "idle";
  function printNow(): void {
    state = "printing";
    dispatchEvent(new Event("beforeprint"));
    send("print", {});
    dispatchEvent(new Event("afterprint"));
    state = "idle";
  }
  const catchUp = () => state === "wanted" && printNow();
  /** As in Chrome, a page that has yet to arrive is printed once it has. */
  function print(): void {
    if (state === "printing") return;
    const [arrival] = performance.getEntriesByType("navigation");
    const isArriving = document.readyState === "loading" && Object(arrival).domInteractive === 0;
    const isBlank = location.href === "about:blank" && !document.body?.hasChildNodes();
    state = "wanted";
    if (isArriving || isBlank) addEventListener("load", catchUp);
    else printNow();
  }
  replace(window, "print", print);
  replace(Document.prototype, "execCommand", (work, self: Document, args) => {
    if (String(args[0]).toLowerCase() !== "print") return Reflect.apply(work, self, args);
    self.defaultView?.print();
    return true;
  });
  replace(window, "close", (work, self, args) => {
    catchUp();
    return Reflect.apply(work, self, args);
  });
}

function standInForPickers(): void {
  const waiting = new Map<number, (answer: Messages["picked"]) => void>();
  on("picked", (answer) => waiting.get(answer.id)?.(answer));
  async function pick(kind: Messages["pick"]["kind"], options: PickerOptions = {}) {
    const id = Math.random();
    const accept = [...(options.types ?? [])].flatMap((type) => Object.entries(type.accept ?? {}).flat(2));
    const name = String(options.suggestedName || "download");
    const { handles } = await new Promise<Messages["picked"]>((resolve) => {
      waiting.set(id, resolve);
      send("pick", {
        ...{ id, kind, multiple: kind === "folder" || Boolean(options.multiple), writes: options.mode === "readwrite" },
        name: name.includes(".") ? name : name + (accept.find((type) => type.startsWith(".")) ?? ""),
        accept: options.excludeAcceptAllOption ? accept.join() : "",
      });
    });
    waiting.delete(id);
    if (handles.length === 0) throw new DOMException("The user aborted a request.", "AbortError");
    return kind === "open" ? handles : handles[0];
  }
  const kinds = { showSaveFilePicker: "save", showOpenFilePicker: "open", showDirectoryPicker: "folder" } as const;
  for (const [key, kind] of Object.entries(kinds)) {
    replace(window, key, (_work, _self, [options]: [PickerOptions?]) => pick(kind, options));
  }
}

/** Chrome on Linux cannot share. What is shared without a file is kept as text. */
function standInForSharing(): void {
  const listFiles = ({ files = [], title, text, url }: ShareData = {}) => {
    const lines = [title, text, url].filter(Boolean);
    return files.length > 0 || lines.length === 0 ? [...files] : [new File([lines.join("\n")], "shared.txt")];
  };
  Object.assign(Navigator.prototype, {
    canShare: (data?: ShareData) => listFiles(data).length > 0,
    async share(data?: ShareData) {
      const files = listFiles(data);
      if (files.length === 0) throw new TypeError("No known share data fields supplied.");
      send("share", { files });
    },
  } satisfies Partial<Navigator>);
}

/** Chrome gives a path, an entry and a handle only to a file from its disk, and many drop zones ignore one without. */
function standInForDisk(): void {
  replace(DataTransferItem.prototype, "webkitGetAsEntry", (_work, item: DataTransferItem) => {
    const given = item.getAsFile();
    if (!given) return null;
    const file = (take: (file: File) => void) => void setTimeout(() => take(given));
    return { isFile: true, isDirectory: false, name: given.name, fullPath: `/${given.name}`, file };
  });
  replace(DataTransferItem.prototype, "getAsFileSystemHandle", async (_work, item: DataTransferItem) => {
    const given = item.getAsFile();
    const grant = async () => "granted";
    const rights = { queryPermission: grant, requestPermission: grant };
    return given && { kind: "file", name: given.name, getFile: async () => given, ...rights };
  });
  onNode("folder", (input) => {
    for (const file of input instanceof HTMLInputElement ? (input.files ?? []) : []) {
      Object.defineProperty(file, "webkitRelativePath", { value: `files/${file.name}`, configurable: true });
    }
  });
}

export function standInForFileDialogs(): void {
  standInForPrinting();
  standInForPickers();
  if (isSecureContext) standInForSharing();
  standInForDisk();
}
