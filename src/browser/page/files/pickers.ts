// Answers showSaveFilePicker, showOpenFilePicker and showDirectoryPicker with real handles, to a folder in the site's
// private file system. Whatever the page or its workers write there is a download.
import { type Messages, on, send } from "../channel.ts";
import { expectDownload } from "./downloads.ts";
import { offerFile, tell } from "./offers.ts";

type Picker = Messages["pick"];

declare const FileSystemObserver: new (
  hear: (records: { changedHandle: FileSystemHandle | null }[]) => void,
) => { observe(folder: FileSystemHandle, options: { recursive: boolean }): Promise<void> };

const EXPECTED_MS = 10_000;
let expectedUntil = 0;
let open: Picker | undefined;
/** One that nothing holds would be collected. */
const observers: object[] = [];

const toVersion = ({ name, size, lastModified }: File) => `${name} ${size} ${lastModified}`;

async function fillFolder(files: File[]) {
  const root = await navigator.storage.getDirectory();
  const parent = await root.getDirectoryHandle(`.belay-${crypto.randomUUID()}`, { create: true });
  const folder = await parent.getDirectoryHandle("files", { create: true });
  const known = new Set<string>();
  const store = async (file: File) => {
    const handle = await folder.getFileHandle(file.name.replace(/[/\\]/g, "_"), { create: true });
    if (file.size > 0) await file.stream().pipeTo(await handle.createWritable());
    known.add(toVersion(await handle.getFile()));
    return handle;
  };
  const handles = await Promise.all(files.map(store));
  const observer = new FileSystemObserver(async (records) => {
    for (const { changedHandle: handle } of records) {
      const file = handle instanceof FileSystemFileHandle ? await handle.getFile().catch(() => undefined) : undefined;
      // A file is empty from when it is made until its writer is closed.
      if (!file?.size || known.has(toVersion(file))) continue;
      known.add(toVersion(file));
      offerFile(file);
    }
  });
  observers.push(observer);
  await observer.observe(folder, { recursive: true });
  return { folder, handles };
}

export async function answerPicker({ id, kind }: Picker, files: File[]): Promise<void> {
  const { folder, handles } = await fillFolder(files);
  send("picked", { id, handles: kind === "folder" ? [folder] : handles });
}

export function cancelPicker({ id }: Picker): void {
  send("picked", { id, handles: [] });
}

/** Only a picker that `upload` opens stays open. Any other would keep its page waiting for good. */
export function expectPicker(): void {
  expectedUntil = performance.now() + EXPECTED_MS;
}

export function takePicker(): Picker | undefined {
  const picker = open;
  [open, expectedUntil] = [undefined, 0];
  return picker;
}

export function listenForPickers(): void {
  on("pick", (picker) => {
    const isExpected = picker.kind !== "save" && performance.now() < expectedUntil;
    const earlier = takePicker();
    if (earlier) cancelPicker(earlier);
    const isForWriting = !isExpected && (picker.kind === "save" || (picker.kind === "folder" && picker.writes));
    if (picker.kind !== "save") tell({ is: "picker", gotEmptyFolder: isForWriting });
    if (isExpected) open = picker;
    else if (isForWriting) {
      expectDownload();
      answerPicker(picker, picker.kind === "save" ? [new File([], picker.name)] : []).catch(() => cancelPicker(picker));
    } else cancelPicker(picker);
  });
}
