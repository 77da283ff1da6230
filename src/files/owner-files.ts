import { Buffer } from "node:buffer";
import { Refusal } from "../protocol/errors.ts";
import { LIMITS } from "../protocol/limits.ts";
import type { FileInfo } from "../protocol/session.ts";
import { Share, SMALL_BYTES } from "./memory.ts";

/** R2 wants all parts but the last of one size, and of 5 MiB at least. */
const PART_BYTES = 5 * 1024 * 1024;
const FILE_ID = /^file_\w{1,100}$/;

export interface FileSource {
  /** As its site or its caller stated it. */
  charset?: string;
  /** Of a download's own address and of its page. */
  hosts?: string[];
}

export interface StoredFile extends FileSource {
  info: FileInfo;
  body: ReadableStream<Uint8Array>;
  /** The caller gave it to the session. */
  isGiven?: boolean;
}

export function readCharset(contentType: string | undefined): string | undefined {
  return /;\s*charset\s*=\s*"?([\w:.-]{1,40})/i.exec(contentType ?? "")?.[1];
}

/** One owner's files in R2, at `OWNER/ID`. */
export class OwnerFiles {
  readonly #bucket: R2Bucket;
  readonly #owner: string;

  constructor(bucket: R2Bucket, owner: string) {
    this.#bucket = bucket;
    this.#owner = owner;
  }

  /** Holds one part in memory at a time, and needs no length beforehand. */
  async save(id: string, name: string, body: ReadableStream<Uint8Array>, source?: FileSource): Promise<FileInfo> {
    const options = {
      customMetadata: { name: encodeURIComponent(name.toWellFormed()), source: JSON.stringify(source ?? {}) },
    };
    const parts: R2UploadedPart[] = [];
    let upload: R2MultipartUpload | undefined;
    let size = 0;
    try {
      await cutIntoParts(body, new Share("arriving", PART_BYTES, this), async (part) => {
        size += part.length;
        refuseLargeFile(size);
        if (size < PART_BYTES) await this.#bucket.put(this.#key(id), part, options);
        else upload ??= await this.#bucket.createMultipartUpload(this.#key(id), options);
        if (upload && part.length > 0) parts.push(await upload.uploadPart(parts.length + 1, part));
      });
      await upload?.complete(parts);
      return { id, name, size };
    } catch (error) {
      await upload?.abort();
      throw error;
    }
  }

  async describe(id: string): Promise<FileInfo | undefined> {
    const object = FILE_ID.test(id) ? await this.#bucket.head(this.#key(id)) : null;
    return object ? toInfo(id, object) : undefined;
  }

  async open(id: string): Promise<StoredFile | undefined> {
    const object = FILE_ID.test(id) ? await this.#bucket.get(this.#key(id)) : null;
    const source: FileSource = JSON.parse(object?.customMetadata?.source ?? "{}");
    return object ? { ...source, info: toInfo(id, object), body: object.body } : undefined;
  }

  async remove(id: string): Promise<void> {
    await this.#bucket.delete(this.#key(id));
  }

  async removeAll(idPrefix: string): Promise<void> {
    for (let more = true; more; ) {
      const page = await this.#bucket.list({ prefix: this.#key(idPrefix) });
      if (page.objects.length > 0) await this.#bucket.delete(page.objects.map(({ key }) => key));
      more = page.truncated;
    }
  }

  #key(id: string): string {
    return `${this.#owner}/${id}`;
  }
}

export function refuseLargeFile(bytes: number): void {
  if (bytes > LIMITS.file_bytes) throw new Refusal("too_large", `A file may be at most ${LIMITS.file_bytes} bytes.`);
}

function toInfo(id: string, object: R2Object): FileInfo {
  return { id, name: decodeURIComponent(object.customMetadata?.name ?? id), size: object.size };
}

/** Stores whole parts, and then the rest, which may be empty. It reads past the start of a part only with a share. */
async function cutIntoParts(
  body: ReadableStream<Uint8Array>,
  share: Share,
  store: (part: Uint8Array) => Promise<void>,
) {
  let part = new Uint8Array(SMALL_BYTES);
  let filled = 0;
  try {
    for await (let chunk of body) {
      while (chunk.length > 0) {
        if (filled >= SMALL_BYTES) await share.take();
        if (filled === part.length) part = Buffer.concat([part], PART_BYTES);
        const piece = chunk.subarray(0, part.length - filled);
        part.set(piece, filled);
        filled += piece.length;
        chunk = chunk.subarray(piece.length);
        if (filled < PART_BYTES) continue;
        await store(part);
        [part, filled] = [new Uint8Array(SMALL_BYTES), 0];
        share.end();
      }
    }
    await store(part.subarray(0, filled));
  } finally {
    share.end();
  }
}
