import { existsSync, readdirSync, readFileSync } from "node:fs";

const TICK_MS = 10;

function readProcess(pid: string) {
  try {
    // The fields of proc(5) after the program's name, which may hold spaces.
    const fields = readFileSync(`/proc/${pid}/stat`, "utf8")
      .replace(/^.*\) /s, "")
      .split(" ")
      .map(Number);
    return { pid: Number(pid), parent: fields[1], ticks: fields.slice(11, 15).reduce((sum, ticks) => sum + ticks) };
  } catch {
    // It has just ended.
    return [];
  }
}

/** The CPU time of these processes and of all their descendants, ended ones included. NaN except on Linux. */
export function readCpuMs(pids: number[]): number {
  if (!existsSync("/proc/self/stat")) return Number.NaN;
  const all = readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name))
    .flatMap(readProcess);
  const sum = (some: typeof all): number =>
    some.reduce((total, { pid, ticks }) => total + ticks + sum(all.filter(({ parent }) => parent === pid)), 0);
  return sum(all.filter(({ pid }) => pids.includes(pid))) * TICK_MS;
}
