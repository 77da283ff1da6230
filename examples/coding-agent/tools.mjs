import { exec } from "node:child_process";
import { glob, mkdir, readFile, writeFile } from "node:fs/promises";
import { dirname, join, relative, resolve, sep } from "node:path";
import { failed, tool } from "belay-browser/agent";
import { z } from "zod";

const MAX_LINES = 1000;
const SHELL_TIMEOUT_MS = 120_000;

/** Keeps a slip of the model inside the project. It is no sandbox: the shell can reach anything. */
function locate({ root }, path) {
  const full = resolve(root, path);
  if (relative(root, full).split(sep)[0] === "..") throw new Error(`${path} is outside the project.`);
  return full;
}

async function findFiles(project, pattern) {
  const exclude = ["**/node_modules/**", "**/.git/**"];
  const found = await Array.fromAsync(glob(pattern, { cwd: project.root, exclude, withFileTypes: true }));
  const paths = found.filter((it) => it.isFile()).map((it) => locate(project, join(it.parentPath, it.name)));
  return paths.map((path) => relative(project.root, path)).sort();
}

function list(lines) {
  const more = lines.length > MAX_LINES ? [`(${lines.length - MAX_LINES} more lines)`] : [];
  return [...lines.slice(0, MAX_LINES), ...more].join("\n") || "Nothing found.";
}

export const tools = [
  tool({
    name: "shell",
    description: "Runs a shell command in the project, if the user allows it.",
    schema: z.object({ command: z.string() }),
    ephemeral: 3,
    async run({ command }, { root, allow }, signal) {
      if (!(await allow(command))) return failed("The user did not allow this command.");
      return new Promise((done) => {
        const child = exec(command, { cwd: root, signal, timeout: SHELL_TIMEOUT_MS }, (error, stdout, stderr) =>
          done(error ? failed(`${stdout}${stderr}\nEnded with ${error.code ?? error.signal}.`) : stdout + stderr),
        );
        child.stdin.end();
      });
    },
  }),
  tool({
    name: "read",
    description: `Reads up to ${MAX_LINES} numbered lines of a file.`,
    schema: z.object({ path: z.string(), from_line: z.int().min(1).default(1) }),
    ephemeral: 5,
    async run({ path, from_line }, project) {
      const lines = (await readFile(locate(project, path), "utf8")).split("\n");
      return list(lines.map((line, index) => `${index + 1}\t${line}`).slice(from_line - 1));
    },
  }),
  tool({
    name: "write",
    description: "Creates or replaces a file.",
    schema: z.object({ path: z.string(), content: z.string() }),
    async run({ path, content }, project) {
      await mkdir(dirname(locate(project, path)), { recursive: true });
      await writeFile(locate(project, path), content);
      return `Wrote ${path}.`;
    },
  }),
  tool({
    name: "edit",
    description: "Replaces a text that occurs exactly once in a file.",
    schema: z.object({ path: z.string(), old_text: z.string().min(1), new_text: z.string() }),
    async run({ path, old_text, new_text }, project) {
      const parts = (await readFile(locate(project, path), "utf8")).split(old_text);
      if (parts.length !== 2) return failed(`old_text occurs ${parts.length - 1} times in ${path}, not once.`);
      await writeFile(locate(project, path), parts.join(new_text));
      return `Edited ${path}.`;
    },
  }),
  tool({
    name: "glob",
    description: "Lists the files that match a pattern such as src/**/*.ts.",
    schema: z.object({ pattern: z.string() }),
    ephemeral: 2,
    run: async ({ pattern }, project) => list(await findFiles(project, pattern)),
  }),
  tool({
    name: "grep",
    description: "Lists the lines that match a regular expression.",
    schema: z.object({ regex: z.string(), files: z.string().default("**/*") }),
    ephemeral: 2,
    async run({ regex, files }, project) {
      const [pattern, hits] = [new RegExp(regex), []];
      for (const path of await findFiles(project, files)) {
        const lines = (await readFile(locate(project, path), "utf8")).split("\n");
        for (const [at, line] of lines.entries()) if (pattern.test(line)) hits.push(`${path}:${at + 1}: ${line}`);
      }
      return list(hits);
    },
  }),
  tool({
    name: "todos",
    description: "Replaces your to-do list. Without `items`, shows it.",
    schema: z.object({ items: z.array(z.object({ text: z.string(), done: z.boolean() })).optional() }),
    run({ items }, project) {
      project.todos = items ?? project.todos;
      return list(project.todos.map(({ text, done }) => `[${done ? "x" : " "}] ${text}`));
    },
  }),
];
