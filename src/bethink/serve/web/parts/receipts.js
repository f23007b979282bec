// What an erasure or a reset will take, or took, and what it leaves.

import { h } from "../core/dom.js";
import { moment, number, sentence, textOf } from "../core/format.js";
import { t, told } from "../core/language.js";
import { badge, pairs } from "./widgets.js";

const MOST_LISTED = 50;
const MOST_SOUGHT = 5;
const LONGEST = 200;

export const hasCounts = (given) => Object.values(given.counts).some(Boolean);

export function counts(entries) {
  const listed = entries.filter(([, count]) => count);
  return listed.length > 0 && h(".counts", listed.map(([name, count]) => h("div", h("strong", number(count)), h("span.soft", name))));
}

export function receipt(given) {
  const match = ({ session, role, text }) => line(session, role, text ?? t("Hidden"));
  return [
    counts(Object.entries(given.counts).map(([kind, count]) => [sentence(told(kind)), count])),
    listing(t("Messages that will go"), given.matches.map(match), given.counts.messages > given.matches.length),
    !given.dry_run && !hasCounts(given) && h("p", t("Nothing matched, so nothing was changed.")),
    pairs(
      !given.dry_run && given.id && [t("Receipt"), h("code", given.id)],
      given.scrub && [t("Removal from the files"), given.scrub === "done" ? t("Done") : t("Under way")],
      given.undo_until && [t("Can be undone until"), moment(given.undo_until)],
    ),
    given.notes.filter((note) => !note.includes("sources=True")).map((note) => h("p.soft.small", told(note))),
  ];
}

/** The sessions of a page's user and namespace. */
export async function sessionsListed({ call }) {
  const { items, next } = await call("sessions", { newest_first: true, limit: MOST_LISTED });
  const draw = ({ session, title, namespace, messages }) =>
    h("li.row", h("bdi", title ?? session), namespace && badge(namespace, "accent"), h("span.soft.end", t("{n} message|{n} messages", { n: messages })));
  return listing(t("Sessions that will go"), items.map(draw), Boolean(next));
}

/** The messages that a dry run leaves, though they hold one of `values` or are among `replies`. */
export async function leftovers({ call }, dry, values, replies = []) {
  // A value of only common words cannot be searched for.
  const none = (error) => (error.code === "invalid_request" ? { items: [] } : Promise.reject(error));
  const holding = (value) => call("messages", { words: value.slice(0, LONGEST), limit: MOST_LISTED }).catch(none);
  const found = (await Promise.all(values.slice(0, MOST_SOUGHT).map(holding))).flatMap(({ items }) => items);
  const staying = new Map([...replies, ...found].map((message) => [message.message_id, message]));
  for (const { message_id: id } of dry.matches) staying.delete(id);
  const lines = [...staying.values()].map(({ session, body }) => line(session, body.role, textOf(body).slice(0, LONGEST)));
  return lines.length > 0 && [
    listing(t("Messages that stay stored"), lines),
    h("p.soft.small", t("They answer it, or have the same words. To erase one too, forget it in its session.")),
  ];
}

function line(session, role, text) {
  return h("li", h("span.soft", sentence(told(role)), role !== "note" && [" · ", h("bdi", session)]), h("p", h("bdi", text)));
}

function listing(title, lines, hasMore) {
  return lines.length > 0 && h("section.listing", h("h3", title),
    h("ul.small", { tabindex: 0, "aria-label": title }, lines.slice(0, MOST_LISTED), (hasMore || lines.length > MOST_LISTED) && h("li.soft", t("And more."))),
  );
}
