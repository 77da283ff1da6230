// Bytes become text by the encoding that is stated. Nothing is guessed, since a wrong guess garbles without a sign.

const MARKS = { "utf-8": [0xef, 0xbb, 0xbf], "utf-16le": [0xff, 0xfe], "utf-16be": [0xfe, 0xff] };
const ADVICE = 'Give `encoding`, such as "windows-1252" for Western Europe, "shift_jis", "gbk" or "utf-16le".';

function createDecoder(encoding: string) {
  try {
    return new TextDecoder(encoding, { fatal: true, ignoreBOM: false });
  } catch {
    throw new Error(`No encoding is named ${JSON.stringify(encoding)}. ${ADVICE}`);
  }
}

/** A byte-order mark wins over `stated`. The function that this gives takes each chunk, and nothing at the end. */
export function startDecoding(start: Uint8Array, stated: string | undefined): (chunk?: Uint8Array) => string {
  const marked = Object.entries(MARKS).find(([, mark]) => mark.every((byte, at) => start[at] === byte))?.[0];
  const decoder = createDecoder(marked ?? stated ?? "utf-8");
  if (!decoder.encoding.startsWith("utf-16") && start.subarray(0, 1000).includes(0)) {
    throw new Error(
      'This is not text, an image, a PDF, an xlsx, a docx or a zip, so it cannot be read here. The caller still gets it. If it is text after all, give `encoding: "utf-16le"`.',
    );
  }
  return (chunk) => {
    try {
      return decoder.decode(chunk, { stream: chunk !== undefined });
    } catch {
      throw new Error(`The text is not valid ${decoder.encoding}. ${ADVICE}`);
    }
  };
}
