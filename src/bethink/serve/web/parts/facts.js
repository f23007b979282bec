// What the pages about facts share: their wording, their evidence, and editing one.

import { h } from "../core/dom.js";
import { sentence } from "../core/format.js";
import { t, told } from "../core/language.js";
import { ask } from "./dialogs.js";
import { quotation } from "./messages.js";
import { field } from "./widgets.js";

const MOST_QUOTED = 5;

export const slotName = (slot) => sentence(told(slot).replaceAll("_", " "));
export const factTitle = (fact) => `${subjectName(fact.subject)} · ${slotName(fact.slot)}`;

/** "user.sister" is a sister whose name is not known. */
export function subjectName(subject) {
  if (subject === "user") return t("The user");
  return subject.startsWith("user.") ? t("The user's {relation}", { relation: told(subject.slice("user.".length)) }) : subject;
}

/** The latest messages behind a fact, with its words marked. */
export async function evidence({ user, call }, fact) {
  const { items } = await call("messages", { ids: fact.sources.slice(-MOST_QUOTED), retracted: true });
  const earlier = fact.sources.length - MOST_QUOTED;
  // A fact can be inherited from a namespace whose messages are out of reach.
  if (!items.length) return h("figure.quotation", h("blockquote", h("p.said", fact.text)));
  return [
    items.map((message) => quotation(user, message, { marks: [fact.value] })),
    earlier > 0 && h("p.soft.small", t("And {n} earlier message.|And {n} earlier messages.", { n: earlier })),
  ];
}

/** Resolves to the new fact, unless the dialog is dismissed. */
export function edit({ call }, fact) {
  return ask({
    title: t("Edit this fact"),
    body: field(factTitle(fact), h("input", { name: "value", value: fact.value, required: true }), t("The old value is kept in the history.")),
    confirm: t("Save"),
    action: ({ value }) => call("update", { id: fact.id, value }),
  });
}

export function announceDecision() {
  dispatchEvent(new Event("decided"));
}
