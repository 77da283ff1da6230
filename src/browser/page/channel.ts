// The page's own world and Belay's isolated one share the DOM and nothing else, so they talk in events.
// `performance` carries them: document.open() leaves its listeners alone, and an event on it keeps a
// `relatedTarget` that lies within a closed shadow root.

export type NodeHint = "root" | "press" | "hover" | "drop" | "edit" | "folder" | "paste" | "change";

export interface Messages {
  /** The number of the action that is about to begin. */
  action: { number: number };
  blob: { url: string; blob: Blob };
  print: object;
  share: { files: File[] };
  /** A picker opens. `name` is that of the file to save, and `writes` says that the page wants to write to a folder. */
  pick: {
    id: number;
    kind: "save" | "open" | "folder";
    name: string;
    accept: string;
    multiple: boolean;
    writes: boolean;
  };
  /** No handle means that it was cancelled. */
  picked: { id: number; handles: FileSystemHandle[] };
  /** Asks for the timers set after `since` that had not run by `cutoff`. */
  "timers?": { since: number; cutoff: number };
  /** The shortest delay among them, or null. */
  timers: { delay: number | null };
}

// Taken before any script of the page can replace them.
const dispatch = performance.dispatchEvent.bind(performance);
const listen = performance.addEventListener.bind(performance);
const { FocusEvent, CustomEvent } = globalThis;

export function sendNode(hint: NodeHint, node: Node): void {
  dispatch(new FocusEvent(`belay:${hint}`, { relatedTarget: node }));
}

export function onNode(hint: NodeHint, listener: (node: EventTarget) => void): void {
  listen(`belay:${hint}`, (event: Event) => {
    if (event instanceof FocusEvent && event.relatedTarget) listener(event.relatedTarget);
  });
}

export function send<Type extends keyof Messages>(type: Type, detail: Messages[Type]): void {
  dispatch(new CustomEvent(`belay:${type}`, { detail }));
}

export function on<Type extends keyof Messages>(type: Type, listener: (detail: Messages[Type]) => void): void {
  listen(`belay:${type}`, (event: Event) => {
    if (event instanceof CustomEvent && event.detail) listener(event.detail);
  });
}
