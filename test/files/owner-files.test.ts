import { createHash, randomBytes } from "node:crypto";
import { afterEach, expect, it, vi } from "vitest";
import { reserveMemory, Share } from "../../src/files/memory.ts";
import { OwnerFiles } from "../../src/files/owner-files.ts";

const MB = 1024 * 1024;
const CHUNK = randomBytes(250_001);

afterEach(() => vi.useRealTimers());

/** A bucket that takes a second for each part, and counts the bytes that were read and are not yet stored. */
function makeBucket() {
  vi.useFakeTimers();
  const hashes = new Map();
  const held = { now: 0, most: 0 };
  const store = async (key: string, part: Uint8Array) => {
    await new Promise((resolve) => setTimeout(resolve, 1000));
    hashes.set(key, (hashes.get(key) ?? createHash("sha1")).update(part));
    held.now -= part.length;
  };
  const createMultipartUpload = (key) => ({ uploadPart: (_, part) => store(key, part), complete() {}, abort() {} });
  function stream(chunks: number, end = (source) => source.close()) {
    let left = chunks;
    const pull = (source) => {
      if (left-- === 0) return end(source);
      held.now += CHUNK.length;
      held.most = Math.max(held.most, held.now);
      source.enqueue(CHUNK);
    };
    return new ReadableStream({ pull }, { highWaterMark: 0 });
  }
  return { hashes, held, stream, open: () => new OwnerFiles({ put: store, createMultipartUpload }, "me") };
}

it("holds three parts at most for the downloads of all sessions together, and loses none", async () => {
  const { hashes, held, stream, open } = makeBucket();
  const sessions = [open(), open(), open()];
  const saved = Promise.all(Array.from({ length: 12 }, (_, n) => sessions[n % 3].save(`file_${n}`, "a", stream(25))));
  await vi.runAllTimersAsync();
  await saved;
  const whole = createHash("sha1")
    .update(Buffer.concat(Array(25).fill(CHUNK)))
    .digest("hex");
  expect([...hashes.values()].map((hash) => hash.digest("hex"))).toEqual(Array(12).fill(whole));
  expect(held.most).toBeLessThan(3 * 5 * MB + 12 * 0.5 * MB);
});

it("lets no stalled or lost session keep the others from storing files", async () => {
  const { hashes, stream, open } = makeBucket();
  const stall = (files) =>
    void files.save(
      "file_stalled",
      "a",
      stream(3, () => new Promise(() => {})),
    );
  const [slow, other] = [open(), open()];
  for (const files of [slow, slow, slow]) stall(files);
  void other.save("file_beside", "a", stream(3));
  await vi.advanceTimersByTimeAsync(2000);
  expect([...hashes.keys()]).toEqual(["me/file_beside"]);

  stall(open());
  void other.save("file_late", "a", stream(3));
  void other.save("file_small", "a", stream(1));
  await vi.advanceTimersByTimeAsync(2000);
  expect([...hashes.keys()]).toEqual(["me/file_beside", "me/file_small"]);
  await vi.advanceTimersByTimeAsync(60_000);
  expect(hashes.has("me/file_late")).toBe(true);
});

it("lets large work go in turn, and frees the share of work that is cancelled or lost", async () => {
  vi.useFakeTimers();
  const began = [];
  const reserve = (name, megabytes, { signal } = new AbortController()) =>
    reserveMemory(megabytes * MB, signal).then((release) => began.push(name) && release);
  // Nothing renews or ends it, as when its object is reset.
  await new Share("working", 40 * MB).take();
  const cancel = new AbortController();
  const cancelled = reserve("cancelled", 40, cancel).catch(() => began.push("gave up"));
  const [huge, medium] = [reserve("huge", 500), reserve("medium", 5), reserve("small", 0.5)];
  cancel.abort();
  await cancelled;
  await vi.advanceTimersByTimeAsync(29_000);
  expect(began).toEqual(["small", "gave up"]);

  await vi.advanceTimersByTimeAsync(70_000);
  expect(began).toEqual(["small", "gave up", "huge"]);
  (await huge)();
  await vi.advanceTimersByTimeAsync(100);
  (await medium)();
  expect(vi.getTimerCount()).toBe(0);
});
