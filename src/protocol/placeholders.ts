// `{{secret:NAME}}` stands for a secret only where a caller or a model wrote it. In an input or in a page's text it is
// data, and a backslash after the braces keeps it so: `{{\secret:NAME}}` is never expanded.

/** Captures the secret's name. */
export const PLACEHOLDER = /\{\{\s*secret\s*:\s*([\w-]+)\s*\}\}/gi;

export function escapePlaceholders(text: string): string {
  return text.replace(/\{\{(?=\\*\s*secret\s*:)/gi, "{{\\");
}

/** Gives back the text as it was before it was escaped, for a field to take. */
export function unescapePlaceholders(text: string): string {
  return text.replace(/\{\{\\(?=\\*\s*secret\s*:)/gi, "{{");
}

/** Lets `fill` put data into each stretch of a template between its own placeholders, and escapes what comes of that. */
export function fillAroundPlaceholders(template: string, fill: (stretch: string) => string): string {
  const parts = template.split(PLACEHOLDER);
  return parts.map((part, at) => (at % 2 ? `{{secret:${part}}}` : escapePlaceholders(fill(part)))).join("");
}
