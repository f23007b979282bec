// What the pages about facts share: their wording, their evidence, and editing one.

import { once } from "../core/api.js";
import { h } from "../core/dom.js";
import { Failure } from "../core/errors.js";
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
  if (subject === "story") return t("A story");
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

/** Runs an operation on a fact, unless it has changed since it was shown. Resolves to the fact that comes of it. */
export async function change({ all, call }, fact, name, body = {}, headers = once()) {
  const now = (await all("facts", { status: "all", slot: fact.slot })).find(({ id }) => id === fact.id);
  const standing = (one) => JSON.stringify([one.status, one.pinned, one.rivals]);
  if (now && standing(now) === standing(fact)) return call(name, { id: fact.id, ...body }, headers);
  const words = now ? t("This fact has changed since it was shown, so nothing was done. {outcome}", { outcome: outcome(now) }) : t("This fact is gone, so nothing was done.");
  throw new Failure(words, { code: "changed" });
}

/** Says how a fact stands, and why if it does not hold. */
export function outcome({ value, status, reason }) {
  if (status === "active") return t("“{value}” now holds.", { value });
  return t("“{value}” does not hold ({status}): {reason}.", { value, status: told(status), reason: told(reason) });
}

/** Resolves to the new fact, unless the dialog is dismissed. */
export function edit(view, fact) {
  return ask(view, {
    title: t("Edit this fact"),
    reach: reachOf(fact),
    body: field(factTitle(fact), h("input", { name: "value", value: fact.value, required: true }), t("The old value is kept in the history.")),
    confirm: t("Save"),
    action: ({ value }, headers) => change(view, fact, "update", { value }, headers),
  });
}

export const reachOf = ({ namespace }) => ({ namespace, exact: true });

export function announceDecision() {
  dispatchEvent(new Event("decided"));
}
