// Tells the driver what a page prints, shares, saves or asks for.
import { OFFER_ADDRESS, type Offer } from "../../files/offer.ts";
import { on } from "../channel.ts";
import { expectDownload, keepBlob } from "./downloads.ts";
import { copyForPrint } from "./print-copy.ts";

/** With its base64, it has to fit in one message of the connection. */
const PRINT_BYTES = 12 * 1024 * 1024;

/**
 * A page may close as soon as it has printed, so the news must leave at once. Network reports a request before `send`
 * returns, even one that the page's policy forbids, and one for a data: address goes nowhere.
 */
export function tell(offer: Offer): void {
  const encode = (value: Offer) => new TextEncoder().encode(JSON.stringify(value));
  const whole = encode(offer);
  const isTooLarge = offer.is === "print" && whole.length > PRINT_BYTES;
  const bytes = isTooLarge ? encode({ ...offer, html: "", fault: "too_large" }) : whole;
  const request = new XMLHttpRequest();
  request.open("GET", OFFER_ADDRESS + bytes.toBase64());
  request.send();
  request.abort();
}

export function offerFile(file: File): void {
  const url = URL.createObjectURL(file);
  keepBlob(url, file);
  tell({ is: "file", name: file.name, url });
}

export function listenForOffers(): void {
  on("print", () => {
    // A PDF was stored when it was shown.
    if (document.contentType === "application/pdf") return;
    expectDownload();
    tell({ is: "print", title: document.title, ...copyForPrint() });
  });
  on("share", ({ files }) => {
    expectDownload();
    files.forEach(offerFile);
  });
}
