// Filters and pages live in the address, so that Back and a bookmark bring them back.

/** Changes the query of the page's address. Another filter starts from the first page again. */
export function go(changes: Record<string, string>): void {
  const { path, query } = readAddress();
  const entries = Object.entries({ ...Object.fromEntries(query), cursor: "", ...changes });
  location.hash = `${path}?${new URLSearchParams(entries.filter(([, value]) => value))}`;
}

export function readAddress() {
  const [path = "", query] = location.hash.slice(1).split(/\?(.*)/);
  return { path: path || "/", query: new URLSearchParams(query) };
}

/** Ties a control to one parameter of the address. */
export function bind(query: URLSearchParams, name: string) {
  return {
    value: query.get(name) ?? "",
    // The `onChange` of Hono's JSX fires at every key, as React's does.
    ref: (control: HTMLInputElement | HTMLSelectElement | null) => {
      if (control) control.onchange = () => go({ [name]: control.value.trim() });
    },
  };
}

/** For a list that has its newest entries first. */
export function Pager({ query, next }: { query: URLSearchParams; next?: string | null }) {
  return (
    <div class="actions">
      {query.has("cursor") && (
        <button type="button" class="small" onClick={() => go({})}>
          Newest
        </button>
      )}
      {next && (
        <button type="button" class="small" onClick={() => go({ cursor: next })}>
          Older
        </button>
      )}
    </div>
  );
}
