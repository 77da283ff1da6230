// Whether a control only signs in. Signing in is not asked about, so a form that may do more does not count.
import type { Field } from "./fields.ts";
import { joinPieces, readPieces } from "./pieces.ts";
import { BUTTONS, listTitles } from "./records.ts";
import { is, isShown, readOwn } from "./tree.ts";
import { fold } from "./wording.ts";

const SIGN_IN =
  /\b(?:(?:sign|log)[ _-]?(?:me )?(?:in|on)|anmeld|einloggen|connexion|se connecter|inicia?r? sesion|entrar|accedi|inloggen|logga in|zaloguj)|войти|вход|登录|登入|ログイン|로그인/;
const SIGN_IN_PATH = /\b(?:sessions?|o?auth|authenticate|sso)\b/;
const SECOND_STEP =
  /two[ _-]?(?:factor|step)|2-step|\b(?:2fa|mfa|t?otp)\b|authenticat|verify (?:your identity|it's you)/;
const OTHER_ENDS =
  /\b(?:pay(?:ment|ing)?|purchase|buy|order|check ?out|transfer|withdraw|charge|donat|delet|remov|eras|deactivat|disabl|enabl|revok|close (?:\w+ )?account|sign[ _-]?up|regist|creat|add|new (?:user|account|member|password)|invit|join|reset|recover|forgot|(?:un)?subscri|newsletter|chang|updat|save|set up|authori[sz]|approv|loschen|bezahl|kaufen|supprim|payer|elimin|pagar)(?:e|es|ed|ing|ion|er|ration|be|ption|y)?\b/;
const USER = /user|e-?mail|login|identifi|account|phone|mobile|benutzer|usuario|utilisateur|courriel|correo/;
const CODE = /one-time-code|\b(?:t?otp|2fa|mfa|passcode|code|token)\b|digit|_code|otp_/;
const OTHER_CODE = /promo|coupon|discount|voucher|gift|post|zip|card|cv[vc]|cc-|referr|invit|api/;
const NEW_PASSWORD = /new|confirm|repeat|again|retype|choose|password2/;
const REMEMBER =
  /remember|keep me|stay |trust|(?:signed|logged) in|show password|ask again|angemeldet|souvenir|recordar/;

type Part = "user" | "password" | "code" | "remember" | "other";

function classify({ element, kind }: Field, label: string): Part {
  const marks = ["name", "id", "autocomplete", "type"].map((name) => element.getAttribute(name) ?? "");
  const words = fold([label, ...marks].join(" "));
  if (kind === "toggle") return REMEMBER.test(words) ? "remember" : "other";
  if (!(element instanceof HTMLInputElement) || element.type === "file" || kind !== "text") return "other";
  if (OTHER_CODE.test(words)) return "other";
  if (element.maxLength === 1 || CODE.test(words)) return "code";
  if (element.type === "password" || /password/.test(words)) return NEW_PASSWORD.test(words) ? "other" : "password";
  return USER.test(words) ? "user" : "other";
}

interface Form {
  scope: Element;
  fields: Field[];
  labelOf(field: Field): string;
  hasAmounts: boolean;
}

export function isSignIn(control: Element, name: string, { scope, fields, labelOf, hasAmounts }: Form): boolean {
  if (fields.length > 20) return false;
  // A sign-in in steps shows the name that was given, and may carry it in a hidden input.
  const shown = fields.filter(({ element, kind }) => isShown(element) || kind === "toggle" || kind === "choice");
  const parts = shown.map((field) => classify(field, labelOf(field)));
  const count = (part: Part) => parts.filter((other) => other === part).length;
  const [users, passwords, codes] = [count("user"), count("password"), count("code")];
  if (count("other") > 0 || users > 1 || passwords > 1 || users + passwords + codes === 0) return false;

  const isField = shown.some(({ element }) => element === control);
  const pressed = isField ? "" : fold(name);
  if (OTHER_ENDS.test(pressed)) return false;
  const action =
    scope instanceof HTMLFormElement ? (readOwn(scope, "attributes").getNamedItem("action")?.value ?? "") : "";
  const path = fold(URL.parse(control.getAttribute("formaction") ?? action, location.href)?.pathname ?? "").replaceAll(
    "_",
    " ",
  );
  const heading = fold(listTitles(control).find(({ text }) => text)?.text ?? "");
  if (SIGN_IN.test(pressed)) return SIGN_IN.test(heading) || passwords > 0 || !OTHER_ENDS.test(heading);

  // Links and other buttons offer other things to do, such as "Forgot your password?".
  const skip = (element: Element) => is(element, `a, nav, footer, ${BUTTONS}`);
  const text = fold(joinPieces(readPieces([scope], { chars: 1000, nodes: 300, skip }))).replace(
    /[^.!?]*\?/g,
    (question) => (/forgot|account\?|new /.test(question) && !/delet|clos|remov/.test(question) ? "" : question),
  );
  if (hasAmounts || OTHER_ENDS.test(`${heading} ${text} ${path}`)) return false;
  const said = `${heading} ${text} ${path} ${passwords + codes > 0 || !heading ? fold(document.title) : ""}`;
  if (SIGN_IN.test(said) || (codes > 0 && SECOND_STEP.test(said))) return true;
  const isCurrent = shown.some(({ element }) => is(element, "[autocomplete~=current-password]"));
  return users > 0 && passwords > 0 && (isCurrent || SIGN_IN_PATH.test(path));
}
