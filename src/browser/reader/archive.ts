// A zip, which is also what holds the XML parts of an xlsx or a docx.
import {
  BlobReader,
  configure,
  ERR_ENCRYPTED,
  ERR_INVALID_PASSWORD,
  type FileEntry,
  ZipReader,
} from "@zip.js/zip.js/lib/zip-core-native.js";
import { Parser } from "htmlparser2";
import { LIMITS } from "../../protocol/limits.ts";
import { describeError } from "./document.ts";

configure({ useWebWorkers: false });

export type Attributes = Record<string, string | undefined>;

/** Names come without their prefixes, which each program chooses for itself. */
export interface XmlListener {
  open?(name: string, attributes: Attributes): void;
  text?(text: string): void;
  close?(name: string): void;
}

const FAULTS: Record<string, string> = {
  [ERR_ENCRYPTED]: "This archive needs a `password`.",
  [ERR_INVALID_PASSWORD]: "That password does not open this archive.",
};

function refuse(error: unknown): never {
  throw new Error(FAULTS[describeError(error)] ?? `This archive cannot be read: ${describeError(error)}.`);
}

function dropPrefix(name: string): string {
  return name.slice(name.indexOf(":") + 1);
}

export class Archive {
  readonly paths: string[];
  readonly #entries: Map<string, FileEntry>;

  static async open(file: Blob, password: string | undefined): Promise<Archive> {
    const entries: FileEntry[] = [];
    const listing = new ZipReader(new BlobReader(file), {
      password,
      checkSignature: true,
      strictness: "tolerant",
    }).getEntriesGenerator();
    for (let next = await listing.next().catch(refuse); !next.done; next = await listing.next().catch(refuse)) {
      // The Finder adds that folder, of its own notes.
      if (!next.value.directory && !next.value.filename.startsWith("__MACOSX/")) entries.push(next.value);
      if (entries.length > LIMITS.archive_files) throw new Error(`It holds more than ${LIMITS.archive_files} files.`);
    }
    return new Archive(entries);
  }

  private constructor(entries: FileEntry[]) {
    this.#entries = new Map(entries.map((entry) => [entry.filename.replaceAll("\\", "/"), entry]));
    this.paths = [...this.#entries.keys()];
  }

  sizeOf(path: string): number {
    return this.#find(path)?.uncompressedSize ?? 0;
  }

  /** The library stops a file that unpacks to more than it states. */
  checkSize(paths: string[]): void {
    const bytes = paths.reduce((sum, path) => sum + this.sizeOf(path), 0);
    if (bytes <= LIMITS.unpacked_bytes) return;
    throw new Error(
      `Unpacked it has ${bytes} bytes, and the limit is ${LIMITS.unpacked_bytes}. The caller still gets it.`,
    );
  }

  async unpack(path: string): Promise<Blob> {
    const chunks: Uint8Array<ArrayBuffer>[] = [];
    await this.#stream(path, (chunk) => chunks.push(chunk));
    return new Blob(chunks);
  }

  async readXml(path: string, { open, text, close }: XmlListener): Promise<void> {
    const onopentag = (name: string, stated: Record<string, string>) => {
      const attributes: Attributes = {};
      for (const key in stated) attributes[dropPrefix(key)] = stated[key];
      open?.(dropPrefix(name), attributes);
    };
    const parser = new Parser(
      { onopentag, ontext: text, onclosetag: (name) => close?.(dropPrefix(name)) },
      { xmlMode: true },
    );
    const decoder = new TextDecoder();
    await this.#stream(path, (chunk) => parser.write(decoder.decode(chunk, { stream: true })));
    parser.end();
  }

  /** The parts that an Office file's part points to. A type is the last word of its address, such as "styles". */
  async listRelations(part: string): Promise<{ id?: string; type?: string; path: string }[]> {
    const relations: { id?: string; type?: string; path: string }[] = [];
    const list = part.replace(/[^/]*$/, "_rels/$&.rels");
    if (!this.#find(list)) return [];
    await this.readXml(list, {
      open(_name, { Id: id, Type: type, Target: target, TargetMode: mode }) {
        const inner = URL.parse(target?.replaceAll("\\", "/") ?? "", `file:///${part}`)?.pathname.slice(1);
        const path = mode === "External" ? target : inner && decodeURIComponent(inner);
        if (target && path) relations.push({ id, type: type?.split("/").at(-1), path });
      },
    });
    return relations;
  }

  async findMainPart(): Promise<string | undefined> {
    return (await this.listRelations("")).find(({ type }) => type === "officeDocument")?.path;
  }

  /** Office files name their parts in any letter case. */
  #find(path: string): FileEntry | undefined {
    return (
      this.#entries.get(path) ??
      this.#entries.get(this.paths.find((own) => own.toLowerCase() === path.toLowerCase()) ?? "")
    );
  }

  async #stream(path: string, write: (chunk: Uint8Array<ArrayBuffer>) => void): Promise<void> {
    const entry = this.#find(path);
    if (!entry) throw new Error(`This file is damaged: it lacks its part ${path}.`);
    this.checkSize([path]);
    await entry.getData(new WritableStream({ write: (chunk) => void write(chunk) })).catch(refuse);
  }
}
