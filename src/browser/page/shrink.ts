import type { PageApi } from "../page-api.ts";

/** Chrome can scale as it captures, but only by changing the tab's view meanwhile, which a second capture would keep. */
export const shrinkJpeg: PageApi["shrinkJpeg"] = async (base64, { width, height }) => {
  const size = { resizeWidth: width, resizeHeight: height, resizeQuality: "high" } as const;
  const bitmap = await createImageBitmap(new Blob([Uint8Array.fromBase64(base64)]), size);
  // In an SVG or XML document, only this namespace gives a canvas.
  const canvas = document.createElementNS("http://www.w3.org/1999/xhtml", "canvas") as HTMLCanvasElement;
  Object.assign(canvas, { width, height }).getContext("2d")?.drawImage(bitmap, 0, 0);
  bitmap.close();
  return canvas.toDataURL("image/jpeg", 0.8).replace(/^.*?,/, "");
};
