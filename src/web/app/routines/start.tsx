import { useRef, useState } from "hono/jsx/dom";
import type { Belay } from "../../../client/belay.ts";
import { BelayError } from "../../../client/error.ts";
import { LIMITS } from "../../../protocol/limits.ts";
import type { RoutineVersion } from "../../../protocol/routines.ts";
import { Submit, TextField } from "../forms.tsx";
import { useAction, useOneStart } from "../hooks.ts";
import { InputFields, listInputs, readInput } from "./input-fields.tsx";

interface Props {
  belay: Belay;
  name: string;
  routine: RoutineVersion;
}

export function StartRun({ belay, name, routine }: Props) {
  const { submit, ...state } = useAction();
  const once = useOneStart("Runs");
  const [earlier, setEarlier] = useState("");
  const start = submit(async (typed) => {
    setEarlier("");
    const request = { routine: name, input: readInput(routine, typed), writes: typed.dry && "none" };
    const { id, duplicate } = await once.send((options) => belay.create(request, options));
    once.renew();
    if (duplicate) setEarlier(id);
    else location.hash = `/sessions/${id}`;
  });
  return (
    <form class="card" aria-label="Run once" onSubmit={start}>
      <h2>Run version {routine.version} once</h2>
      <InputFields routine={routine} />
      <label class="option">
        <input type="checkbox" name="dry" /> Dry run: only read
      </label>
      {earlier && (
        <p class="notice warn" role="alert">
          Nothing new was started, since this input has <a href={`#/sessions/${earlier}`}>a run already</a>.
        </p>
      )}
      <Submit label="Run" {...state} />
    </form>
  );
}

export function StartBatch({ belay, name, routine }: Props) {
  const { submit, ...state } = useAction();
  const once = useOneStart("Batches");
  // A repeat has to name the same upload, or it would be another request.
  const uploaded = useRef<{ file: File; id: string }>(null);
  const picker = useRef<HTMLInputElement>(null);

  /** The batch keeps its own copy of the rows. A file that was mended since has to be chosen again. */
  async function dropUpload() {
    const id = uploaded.current?.id;
    uploaded.current = null;
    if (picker.current) picker.current.value = "";
    if (id) await belay.deleteFile(id).catch(() => {});
  }

  async function upload(file: File): Promise<string> {
    if (uploaded.current?.file === file) return uploaded.current.id;
    if (file.size > LIMITS.batch_bytes)
      throw new Error(`The file is over ${LIMITS.batch_bytes / 2 ** 20} MB. Split it.`);
    const bytes = await file.arrayBuffer().catch(async () => {
      await dropUpload();
      throw new Error("The file has changed since you chose it. Choose it again.");
    });
    const { id } = await belay.uploadFile("rows.csv", new Uint8Array(bytes));
    uploaded.current = { file, id };
    return id;
  }

  const start = submit(async ({ concurrency }) => {
    const file = picker.current?.files?.[0];
    if (!file) throw new Error("Choose a CSV file.");
    const request = { routine: name, file: await upload(file), concurrency: Number(concurrency) };
    const { id } = await once
      .send((options) => belay.batches.create(request, options))
      .catch(async (error) => {
        if (error instanceof BelayError && error.code === "invalid_request") await dropUpload();
        throw error;
      });
    await dropUpload();
    location.hash = `/batches/${id}`;
  });
  const columns = listInputs(routine).map(({ name, required }) => (required ? name : `${name} (optional)`));
  return (
    <form class="card" aria-label="Run a batch" onSubmit={start}>
      <h2>Run it for each row of a file</h2>
      <TextField
        label="CSV file"
        type="file"
        accept=".csv,.tsv,.txt,text/csv"
        ref={picker}
        required
        hint={`Its first row names the columns${columns.length > 0 ? `: ${columns.join(", ")}` : ""}. Every row is checked before any starts.`}
      />
      <TextField
        name="concurrency"
        label="Rows at once"
        type="number"
        value="1"
        min={1}
        max={LIMITS.batch_concurrency}
        required
        hint="Keep 1 if the rows share a cart or a draft."
      />
      <Submit label="Start batch" {...state} />
    </form>
  );
}
