import { getEventListeners } from "node:events";
import { afterEach, beforeEach, expect, it, vi } from "vitest";
import { sleep, within } from "../../src/agent/operation.ts";

const NEVER = new Promise<never>(() => {});
const watched = { listeners: new Set<() => void>() };
let abort = new AbortController();

beforeEach(() => {
  vi.useFakeTimers();
  abort = new AbortController();
});

afterEach(() => {
  const left = [vi.getTimerCount(), getEventListeners(abort.signal, "abort").length, watched.listeners.size];
  vi.useRealTimers();
  expect(left).toEqual([0, 0, 0]);
});

const obey = (signal: AbortSignal) =>
  new Promise((_, reject) => signal.addEventListener("abort", () => reject(signal.reason)));

it("leaves no timer and no listener behind work that ends in time", async () => {
  const operation = within(1000, abort.signal);
  expect(await operation.race(Promise.resolve(1))).toBe(1);
  await expect(operation.run(() => Promise.reject(new Error("own")))).rejects.toThrow("own");
  expect(await operation.until(watched, () => false, Promise.resolve())).toBe(false);
  let isMet = false;
  const waiting = operation.until(watched, () => isMet);
  isMet = true;
  for (const listener of watched.listeners) listener();
  expect(await waiting).toBe(true);
});

it("ends all of its waits at one deadline", async () => {
  const operation = within(1000, abort.signal);
  const first = operation.race(NEVER);
  vi.advanceTimersByTime(600);
  const waits = Promise.all([first, operation.until(watched, () => false), operation.run(obey).catch(String)]);
  vi.advanceTimersByTime(400);
  expect(await waits).toEqual([undefined, false, "Error: no answer in 1 s"]);
});

it("rejects with the reason of an abort, whether it comes before or during the wait", async () => {
  const operation = within(1000, abort.signal);
  const start = () => [
    operation.race(NEVER),
    operation.run(obey),
    operation.until(watched, () => false),
    sleep(1000, abort.signal),
  ];
  const during = start();
  abort.abort("stop");
  expect(await Promise.allSettled([...during, ...start()])).toEqual(
    Array(8).fill({ status: "rejected", reason: "stop" }),
  );
});
