import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { serveStatic } from "@hono/node-server/serve-static";
import { Hono } from "hono";
import type { Task } from "./task.ts";

/** Some tasks grade by distance and never give exactly 1. */
const PASSING_REWARD = 0.9;
const EPISODE_MS = 3_600_000;

/** Starts one seeded episode, hides the score and its ticking clock, and reports the reward when the episode ends. */
function writeHarness(seed: number): string {
  return `<style>#reward-display, #click-canvas { display: none !important }</style><script>
    addEventListener("load", () => setTimeout(() => {
      const { endEpisode } = core;
      core.endEpisode = (...args) => {
        endEpisode(...args);
        const report = new XMLHttpRequest();
        report.open("GET", "/reward?raw=" + WOB_RAW_REWARD_GLOBAL, false);
        report.send();
        document.body.innerHTML = "<h1>The episode is over.</h1>";
      };
      core.EPISODE_MAX_TIME = ${EPISODE_MS};
      core.countdownTimer = () => {};
      Math.seedrandom("${seed}");
      core.startEpisodeReal();
    }));
  </script>`;
}

/** `folder` is a checkout of MiniWoB++, or any folder on the way down to its task pages. */
export function loadMiniwob(folder: string, seed: number): Task[] {
  const root = ["miniwob/html", "html", ".", ".."]
    .map((below) => join(folder, below))
    .find((path) => existsSync(join(path, "core/core.js")) && existsSync(join(path, "miniwob")));
  if (!root) throw new Error(`${folder} is not a checkout of MiniWoB++: it has no miniwob/html/core/core.js.`);
  const pages = readdirSync(join(root, "miniwob")).filter((file) => file.endsWith(".html"));
  return pages.map((file) => ({
    name: file.replace(".html", ""),
    task: "Do what the instruction at the top of the page says. You have one try, and the page says when it is over.",
    path: `/miniwob/${file}`,
    request: { viewport: { width: 500, height: 320 } },
    site: new Hono()
      .get("/reward", (c) => c.text(""))
      .get(`/miniwob/${file}`, (c) => c.html(readFileSync(join(root, "miniwob", file), "utf8") + writeHarness(seed)))
      .use(serveStatic({ root })),
    findFault({ requests }) {
      // Only the first ending counts, so a reload buys no second try.
      const reward = requests.find(({ path }) => path === "/reward")?.query.get("raw");
      if (!reward) return "the episode did not end";
      return Number(reward) >= PASSING_REWARD ? undefined : `reward ${Number(reward).toFixed(2)}`;
    },
  }));
}
