const TOKEN = /[cx]srf(middleware)?(token|key|name|value|hash|protection)?$|nonce$|authenticitytoken$/;
const FRAMEWORK_TOKEN = /idempoten(cy|ce)(key|token|id)?$|^(requestverificationtoken|form(token|key|buildid)|sesskey)$/;

/**
 * Whether a field's value changes from one load to the next without changing what the request means. Only the name
 * says so, since a payee's id looks random too. `ignored` are the caller's own such names: `csrf` covers `?csrf`,
 * `meta.csrf`, `form[csrf]` and all below them.
 */
export function isToken(name: string, ignored: readonly string[] = []): boolean {
  const path = toPath(name);
  if (ignored.some((field) => path.includes(toPath(field)))) return true;
  const last = path.split(".").at(-2) ?? "";
  const letters = last.replace(/[^a-z]/g, "");
  // A payment's nonce stands for a card.
  if (/payment|card|source/.test(letters)) return false;
  return last === "_token" || TOKEN.test(letters) || FRAMEWORK_TOKEN.test(letters);
}

function toPath(name: string): string {
  return `.${name
    .toLowerCase()
    .replace(/^\?|\]/g, "")
    .replaceAll("[", ".")}.`;
}
