import { useState } from "hono/jsx/dom";
import type { RoutineVersionList } from "../../../protocol/routines.ts";
import { formatAge } from "../../format.ts";
import { go } from "../address.tsx";
import { useAction } from "../hooks.ts";
import { Changes, Listing } from "../listing.tsx";
import { Badge, Empty, Problem, Summary, Tabs } from "../parts.tsx";
import { VERSION_LOOKS } from "./routine-list.tsx";

type Version = RoutineVersionList["versions"][number];

interface Props {
  versions: Version[];
  shown: Version;
  onUse: (version: number) => Promise<void>;
}

export function Versions(props: Props) {
  const { versions, shown } = props;
  return (
    <div class="replay versions">
      <Shown key={shown.version} {...props} />
      <ol class="rows steps" aria-label="Versions">
        {versions.toReversed().map(({ version, current, state, made_by, created_at }) => (
          <li key={version}>
            <button
              type="button"
              class="step"
              aria-current={version === shown.version ? "true" : "false"}
              onClick={() => go({ version: `${version}` })}
            >
              <Summary
                title={<strong>Version {version}</strong>}
                facts={[current && "current", made_by === "model" && "by a model", formatAge(created_at)]}
              />
              <Badge look={VERSION_LOOKS[state]} />
            </button>
          </li>
        ))}
      </ol>
    </div>
  );
}

function Shown({ versions, shown, onUse }: Props) {
  const { version, current, state, runs, session_id, based_on } = shown;
  // After a rollback, a model mends the version that ran, which is not the one before its own.
  const base = versions.find((old) => old.version === based_on) ?? versions.findLast((old) => old.version < version);
  const [view, setView] = useState(base && state === "awaiting_review" ? "Changes" : "Code");
  const { busy, error, press } = useAction();
  const inUse = versions.find((other) => other.current) ?? shown;
  const settings = toSettings(shown);
  const code = toCode(shown);
  return (
    <section class="card stage" aria-label="Version">
      <div class="spread">
        <h2>
          Version {version} {current && <span class="muted">(current)</span>}
        </h2>
        <div class="actions">
          {!current && (
            <button type="button" class="small primary" disabled={busy} onClick={press(() => onUse(version))}>
              Use this version
            </button>
          )}
          {state === "awaiting_review" && (
            <button type="button" class="small" disabled={busy} onClick={press(() => onUse(inUse.version))}>
              Keep version {inUse.version}
            </button>
          )}
        </div>
      </div>
      <Problem error={error} />
      {settings !== toSettings(inUse) && (
        <div class="notice warn held">
          <Changes title="Using it also changes these settings" before={toSettings(inUse)} after={settings} />
        </div>
      )}
      <p class="hint">
        {session_id && (
          <>
            {shown.made_by === "model" ? "A model wrote it in " : "It was saved from "}
            <a href={`#/sessions/${session_id}`}>this run</a>.{" "}
          </>
        )}
        Its runs: {runs.succeeded} succeeded without a model, {runs.needed_model} needed one, {runs.failed} failed.
      </p>
      <Tabs
        label="Views of this version"
        names={["Code", ...(base ? ["Changes"] : []), "Settings"]}
        chosen={view}
        onChoose={setView}
      />
      <div class="held">
        {view === "Code" &&
          (code ? (
            <Listing text={code} />
          ) : (
            <Empty title="No code yet">A model does each run until one has written it.</Empty>
          ))}
        {view === "Changes" && base && (
          <>
            <Changes title={`Code, against version ${base.version}`} before={toCode(base)} after={code} />
            <Changes title={`Settings, against version ${base.version}`} before={toSettings(base)} after={settings} />
          </>
        )}
        {view === "Settings" && <Listing text={settings} />}
      </div>
    </section>
  );
}

function toCode({ code, script }: Version): string {
  return code ?? script?.map((step) => JSON.stringify(step)).join("\n") ?? "";
}

/** All that is neither code nor a fact about the version, so that a field which comes later shows by itself. */
function toSettings(shown: Version): string {
  const { code, script, version, current, state, made_by, session_id, based_on, created_at, runs, ...settings } = shown;
  const lines = Object.entries(settings).map(([name, value]) => `${name}: ${JSON.stringify(value)}`);
  return lines
    .filter((line) => !/^\w+: (\{\}|\[\])$/.test(line))
    .sort()
    .join("\n");
}
