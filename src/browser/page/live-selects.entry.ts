// A select's own list opens in a window that no screencast shows. This style makes Chrome draw it inside the page.
const sheet = new CSSStyleSheet();
sheet.replaceSync("select:not([multiple], [size]), ::picker(select) { appearance: base-select !important }");
document.adoptedStyleSheets.push(sheet);
addEventListener("belay-live-end", () => sheet.replaceSync(""), { once: true });
