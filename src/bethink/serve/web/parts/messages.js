// A message, wherever one is shown.

import { h } from "../core/dom.js";
import { moment, sentence, textOf } from "../core/format.js";
import { t, told } from "../core/language.js";
import { link } from "../core/router.js";
import { badge, button } from "./widgets.js";

const SHORT = 320;
const LONG = 4000;

export const speaker = (role, name) => h("strong", h("bdi", name ?? sentence(told(role))));

/** A link to a message among its neighbours. */
export function placeOf(user, { session, namespace, id }, text = session) {
  return session && h("a", { href: link({ user, page: "conversation", namespace, session, at: id }) }, h("bdi", text));
}

/** A message quoted outside its conversation. `marks` are the texts to pick out. */
export function quotation(user, message, { marks = [], extra } = {}) {
  const { body, at } = message;
  return h("figure.quotation",
    h("figcaption.row.small", speaker(body.role, body.name), h("span.soft", moment(at)), placeOf(user, message), message.retracted && badge(t("Retracted")), extra),
    h("blockquote", excerpt(noted(body), marks, SHORT)),
  );
}

export function bubble(body, ...details) {
  return h(`article.bubble.${body.role === "user" ? "own" : ""}`,
    h("header.row.small", speaker(body.role, body.name), details),
    excerpt(textOf(body), [], LONG),
  );
}

/** At most `most` characters around the first mark, and a button for the rest. */
export function excerpt(text, marks = [], most = SHORT) {
  const literals = marks.filter(Boolean).map((mark) => mark.replace(/[.*+?^${}()|[\]\\]/g, "\\$&"));
  const sought = new RegExp(`(${literals.join("|") || "(?!)"})`, "i");
  const marked = (part) => part.split(sought).map((piece, at) => (at % 2 ? h("mark", piece) : piece));
  if (text.length <= most) return h("p.said", marked(text));
  const found = text.search(sought);
  const start = found > most / 2 ? Math.min(found - Math.round(most / 4), text.length - most) : 0;
  const expand = button(t("Show all"), () => shown.replaceWith(h("p.said", marked(text))), { kind: "plain" });
  const shown = h("p.said", start > 0 && "…", marked(text.slice(start, start + most)), start + most < text.length ? "… " : " ", expand);
  return shown;
}

/** A note that was given as a slot and a value has no words of its own. */
function noted(body) {
  return textOf(body) || [body.slot, body.value].filter(Boolean).join(": ");
}
