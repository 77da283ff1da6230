/** A page, a sheet, or a file of an archive. Belay's own remarks on what is missing stand in its text, in brackets. */
export interface Section {
  heading?: string;
  text: string;
  /** For what the text cannot tell. */
  draw?(): Promise<{ mediaType: string; base64: string }>;
}

/** A section is read only when it is reached. */
export type Sections = (() => Promise<Section>)[];

export function describeError(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
