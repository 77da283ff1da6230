import { beforeAll, expect, it } from "vitest";
import { useRig } from "../support/rig.ts";

const rig = useRig({ blank: true });
const SCOPES = ["run", "read", "approve", "profiles", "admin"];

/** Every operation that takes a key, by the scopes that open it. */
const TABLE = {
  run: `POST /v1/sessions, DELETE /v1/sessions/{id}, POST /v1/sessions/{id}/pause, POST /v1/sessions/{id}/messages,
    POST /v1/sessions/{id}/cancel, POST /tasks, POST /v1/files, DELETE /v1/files/{id}, POST /v1/batches,
    POST /v1/batches/{id}/retry, POST /v1/batches/{id}/cancel, DELETE /v1/batches/{id}`,
  "run approve": "POST /v1/sessions/{id}/respond, POST /v1/sessions/{id}/resume",
  read: `GET /v1/sessions, GET /v1/sessions/{id}, GET /v1/sessions/{id}/events, GET /v1/sessions/{id}/safe-points,
    GET /v1/sessions/{id}/writes, GET /v1/sessions/{id}/actions, GET /v1/sessions/{id}/replay,
    GET /v1/sessions/{id}/screenshots/{name}, GET /v1/sessions/{id}/assignment, GET /v1/sessions/{id}/deliveries,
    GET /tasks/{id}, GET /v1/files/{id}, GET /v1/batches, GET /v1/batches/{id}, GET /v1/batches/{id}/rows`,
  "read admin": "GET /v1/routines, GET /v1/routines/{name}",
  profiles: "GET /v1/profiles, GET /v1/profiles/{name}, PUT /v1/profiles/{name}, DELETE /v1/profiles/{name}",
  admin: `POST /v1/keys, GET /v1/keys, DELETE /v1/keys/{id}, GET /v1/secrets, PUT /v1/secrets/{name},
    DELETE /v1/secrets/{name}, PUT /v1/routines/{name}, DELETE /v1/routines/{name}, GET /v1/routines/{name}/versions,
    POST /v1/routines/{name}/versions/{n}/use, PUT /v1/schedules/{name}, GET /v1/schedules, GET /v1/schedules/{name},
    DELETE /v1/schedules/{name}, POST /v1/doctor`,
  [SCOPES.join(" ")]: "GET /v1/slots, POST /mcp",
};
const ROWS = Object.entries(TABLE).flatMap(([scopes, routes]) =>
  routes.split(/,\s+/).map((route) => [route, scopes.split(" ")]),
);
const keys = {};

beforeAll(async () => {
  for (const scope of SCOPES) {
    const request = { name: scope, scopes: [scope], policy: { routines: ["*"] } };
    keys[scope] = (await rig.api("POST", "/v1/keys", request)).body.key;
  }
});

it("has a row for every operation that takes a key, as the OpenAPI document states it", async () => {
  const { paths } = (await rig.api("GET", "/openapi.json")).body;
  const stated = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods)
      .filter(([, { security }]) => security.length > 0)
      .map(([method, { security }]) => [
        `${method.toUpperCase()} ${path}`,
        new Set(security.flatMap(({ key }) => key)),
      ]),
  );
  expect(new Map(stated)).toEqual(new Map(ROWS.map(([route, scopes]) => [route, new Set(scopes)])));
});

it.each(ROWS)("opens %s to %s alone", async (route, scopes) => {
  const [method, path] = route.replace(/\{\w+\}/g, "1").split(" ");
  const opened = [];
  for (const scope of SCOPES) {
    const { status, body } = await rig.api(method, path, undefined, { key: keys[scope] });
    if (status === 403) expect(body.error.code).toBe("scope_required");
    else opened.push(scope);
    expect(status).not.toBe(401);
  }
  expect(opened).toEqual(scopes);
});
