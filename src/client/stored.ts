// What an owner keeps at the service.
import type { KeyInput, KeyList, NewKey } from "../protocol/keys.ts";
import type { Routine, RoutineInput, RoutineList, RoutineVersionList } from "../protocol/routines.ts";
import type { Schedule, ScheduleInput, ScheduleList } from "../protocol/schedules.ts";
import type { SecretBody, SecretInfo } from "../protocol/secrets.ts";
import { toSegment } from "./calls.ts";
import type { RequestOptions, Transport } from "./transport.ts";

export class Routines {
  readonly #transport: Transport;

  constructor(transport: Transport) {
    this.#transport = transport;
  }

  /** Makes the routine, or a new version of it if the definition differs from the current one. */
  async put(name: string, definition: RoutineInput, options?: RequestOptions): Promise<Routine> {
    return this.#transport.json("PUT", `/v1/routines/${toSegment(name)}`, { ...options, json: definition });
  }

  /** Gives the current version, or for "name@3" that one. */
  async get(name: string, options?: RequestOptions): Promise<Routine> {
    return this.#transport.json("GET", `/v1/routines/${toSegment(name)}`, options);
  }

  async list(options?: RequestOptions): Promise<RoutineList["routines"]> {
    return (await this.#transport.json<RoutineList>("GET", "/v1/routines", options)).routines;
  }

  /** Oldest first, each with its code. */
  async versions(name: string, options?: RequestOptions): Promise<RoutineVersionList["versions"]> {
    const path = `/v1/routines/${toSegment(name)}/versions`;
    return (await this.#transport.json<RoutineVersionList>("GET", path, options)).versions;
  }

  /** Makes a version the current one. This also accepts a version that awaits review. */
  async use(name: string, version: number, options?: RequestOptions): Promise<Routine> {
    const path = `/v1/routines/${toSegment(name)}/versions/${toSegment(String(version))}/use`;
    return this.#transport.json("POST", path, options);
  }

  async delete(name: string, options?: RequestOptions): Promise<void> {
    return this.#transport.delete(`/v1/routines/${toSegment(name)}`, options);
  }
}

export class Schedules {
  readonly #transport: Transport;

  constructor(transport: Transport) {
    this.#transport = transport;
  }

  async put(name: string, schedule: ScheduleInput, options?: RequestOptions): Promise<Schedule> {
    return this.#transport.json("PUT", `/v1/schedules/${toSegment(name)}`, { ...options, json: schedule });
  }

  async get(name: string, options?: RequestOptions): Promise<Schedule> {
    return this.#transport.json("GET", `/v1/schedules/${toSegment(name)}`, options);
  }

  async list(options?: RequestOptions): Promise<Schedule[]> {
    return (await this.#transport.json<ScheduleList>("GET", "/v1/schedules", options)).schedules;
  }

  async delete(name: string, options?: RequestOptions): Promise<void> {
    return this.#transport.delete(`/v1/schedules/${toSegment(name)}`, options);
  }
}

/** No method gives a value back. A request uses one as `secrets: {NAME: {stored: "NAME"}}`. */
export class Secrets {
  readonly #transport: Transport;

  constructor(transport: Transport) {
    this.#transport = transport;
  }

  async put(name: string, secret: SecretBody, options?: RequestOptions): Promise<SecretInfo> {
    return this.#transport.json("PUT", `/v1/secrets/${toSegment(name)}`, { ...options, json: secret });
  }

  async list(options?: RequestOptions): Promise<SecretInfo[]> {
    return (await this.#transport.json<{ secrets: SecretInfo[] }>("GET", "/v1/secrets", options)).secrets;
  }

  async delete(name: string, options?: RequestOptions): Promise<void> {
    return this.#transport.delete(`/v1/secrets/${toSegment(name)}`, options);
  }
}

export class Keys {
  readonly #transport: Transport;

  constructor(transport: Transport) {
    this.#transport = transport;
  }

  /** Only this reply has the key's value. It is tried once by default, since a repeat would make a second key. */
  async create(request: KeyInput, options?: RequestOptions): Promise<NewKey> {
    return this.#transport.json("POST", "/v1/keys", { retrySeconds: 0, ...options, json: request });
  }

  async list(options?: RequestOptions): Promise<KeyList["keys"]> {
    return (await this.#transport.json<KeyList>("GET", "/v1/keys", options)).keys;
  }

  async delete(id: string, options?: RequestOptions): Promise<void> {
    return this.#transport.delete(`/v1/keys/${toSegment(id)}`, options);
  }
}
