// Node-RED from npm, whose database is flows.json. A job adds a word to the name of the flow that the marker names.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type App, callApp, KNOWN, PASSWORD, USER } from "./app.ts";
import { installOnce } from "./install.ts";
import { findFreePort, makeFolder, runProgram, startServer } from "./processes.ts";

/** A job that is done twice leaves this word twice. */
export const ADDED_WORD = "checked";

const writeSettings = (port: number) => `
const user = { username: "${USER}", permissions: "*" };
module.exports = {
  uiHost: "127.0.0.1",
  uiPort: ${port},
  flowFile: "flows.json",
  credentialSecret: false,
  adminAuth: {
    type: "credentials",
    users: async (name) => (name === user.username ? user : null),
    authenticate: async (name, password) => (name === user.username && password === "${PASSWORD}" ? user : null),
  },
  telemetry: { enabled: false, updateNotification: false },
  externalModules: { palette: { allowInstall: false } },
  editorTheme: { tours: false, palette: { catalogues: [] } },
};`;

function install(folder: string) {
  const flags = ["--ignore-scripts", "--no-audit", "--no-fund", "--no-package-lock"];
  return runProgram("npm", ["install", "--prefix", folder, ...flags, "node-red"]);
}

export async function startNodeRed(): Promise<App> {
  const installed = await installOnce("node-red", install);
  const cwd = makeFolder("node-red");
  const port = await findFreePort();
  const url = `http://127.0.0.1:${port}`;
  const flowFile = join(cwd, "flows.json");
  writeFileSync(join(cwd, "settings.js"), writeSettings(port));
  writeFileSync(flowFile, JSON.stringify([{ id: "known", type: "tab", label: KNOWN.text }]));
  const args = [join(installed, "node_modules/node-red/red.js"), "--userDir", cwd, "--settings", "./settings.js"];
  await startServer(process.execPath, args, { cwd, probe: () => callApp(url) });

  const grant = { client_id: "node-red-admin", grant_type: "password", scope: "*", username: USER, password: PASSWORD };
  const { access_token } = JSON.parse(await callApp(`${url}/auth/token`, grant));
  const readContent = async () => readFileSync(flowFile, "utf8");
  return {
    url,
    async prepare(label) {
      const nodes = [
        {
          id: `${label}-in`,
          type: "inject",
          name: "Run billing",
          repeat: "",
          x: 150,
          y: 80,
          wires: [[`${label}-out`]],
        },
        { id: `${label}-out`, type: "debug", name: "Ledger", x: 400, y: 80, wires: [] },
      ];
      const reply = await callApp(`${url}/flow`, { label, nodes }, { authorization: `Bearer ${access_token}` });
      return `${url}/#flow/${JSON.parse(reply).id}`;
    },
    async find(marker) {
      const names: string[][] = JSON.parse(await readContent()).map(({ label = "" }) => label.split(" "));
      const words = names.filter(([first]) => first === marker).flat();
      return { writes: words.filter((word) => word === ADDED_WORD).length, partial: 0 };
    },
    readContent,
  };
}
