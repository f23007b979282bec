import { h } from "../core/dom.js";
import { moment, sentence } from "../core/format.js";
import { t, told } from "../core/language.js";
import { link } from "../core/router.js";
import { factTitle } from "../parts/facts.js";
import { paged } from "../parts/loading.js";
import { badge, empty, status, table } from "../parts/widgets.js";

export async function audit({ user, call }) {
  const list = table(t("When"), t("What"), t("Record"), t("Namespace"), t("By"), t("Why"));
  const record = ({ record: id, text }) => (text && id?.startsWith("f") ? h("a", { href: link({ user, page: "facts", fact: id }) }, h("bdi", worded(text))) : h("bdi", text));
  const draw = (entry) => list.row(h("time", moment(entry.at)), status(entry.action), record(entry), namespace(entry), h("bdi.actor", told(entry.actor)), h("span.soft", reason(entry)));
  const { size, more } = await paged(list.body, (page) => call("audit", { ...page, newest_first: true }), draw);
  return size ? [h(".card.flush", list.table), more] : empty("audit", t("Nothing has happened yet"), t("Each fact that is learned, changed or erased leaves a line here."));
}

/** A change that was made from the top level, and not to one record, can have reached any namespace. */
function namespace(entry) {
  if (entry.namespace) return badge(entry.namespace, "accent");
  return !entry.record && ["reset", "undone"].includes(entry.action) && h("span.soft", t("All namespaces"));
}

/** An entry gives its fact as "subject slot: value". */
function worded(text) {
  return text.replace(/^(.+?) (\S+): /, (_, subject, slot) => `${factTitle({ subject, slot })}: `);
}

/** A deletion's reason is a list of counts, such as "2 facts, 14 messages". */
function reason(entry) {
  const counted = (part) => part.replace(/ (.+)/, (_, kind) => ` ${told(kind)}`);
  return /^\d/.test(entry.reason) ? entry.reason.split(", ").map(counted).join(", ") : sentence(told(entry.reason)).replace(/`(.+)`/, "“$1”");
}
