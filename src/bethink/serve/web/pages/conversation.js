import { may } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { moment } from "../core/format.js";
import { t } from "../core/language.js";
import { go, link, note, redraw } from "../core/router.js";
import { rehearse } from "../parts/dialogs.js";
import { load, loaded, paged, pagesOf } from "../parts/loading.js";
import { bubble, placeOf } from "../parts/messages.js";
import { leftovers } from "../parts/receipts.js";
import { badge, button, card, empty, searchBox } from "../parts/widgets.js";
import { gist, matches } from "./sessions.js";

/** The page is about one namespace's session, and not those of the same name in the namespaces within it. */
export function conversation(view) {
  const { user, call, query: { session = "default", q } } = view;
  const results = h(".stack");

  async function erase() {
    const dry = await view.preview("erase", { session, nested: false });
    const words = { title: t("Erase this session"), confirm: t("Erase"), warning: t("This cannot be undone.") };
    if (await rehearse(view, dry, { ...words, danger: true, reach: { session, exact: true } })) go({ user, page: "sessions" });
  }

  function search(words) {
    note({ q: words });
    load(results, () => (words ? matches(view, words, session) : transcript(view, session)));
  }

  async function toLatest() {
    const { items } = await call("messages", { session, nested: false, newest_first: true, limit: 1 });
    go({ user, page: "conversation", session, at: items[0]?.id });
  }

  fill(view.actions,
    button(t("Go to the latest"), toLatest),
    h("a.button", { href: link({ user, page: "inspector", session }) }, t("Inspect its next turn")),
    may.write() && button(t("Erase this session"), erase, { kind: "danger", symbol: "erase" }),
  );
  search(q);
  return [
    h(".toolbar", h("h2", h("bdi", session)), searchBox(t("Search this session"), q, search)),
    h(".split", results, h("aside.aside", loaded(() => summaries(view, session)))),
  ];
}

/** From the start, or outwards from the message that the address names. */
async function transcript(view, session) {
  const list = h(".transcript");
  const fetchPage = (more) => view.call("messages", { session, nested: false, retracted: true, ...more });
  const draw = (message) => line(view, message);
  const [chosen] = view.query.at ? (await fetchPage({ ids: [view.query.at] })).items : [];
  if (chosen) list.append(draw(chosen));
  for (const [name, value] of [["aria-current", "true"], ["tabindex", -1], ["data-focus", ""]]) list.firstChild?.setAttribute(name, value);
  const upwards = { cursor: chosen?.id, upwards: true, label: t("Show earlier messages") };
  const [earlier, later] = await Promise.all([
    chosen && paged(list, (page) => fetchPage({ ...page, newest_first: true }), draw, upwards),
    paged(list, fetchPage, draw, { cursor: chosen?.id, label: t("Show later messages") }),
  ]);
  return list.firstChild ? [earlier?.more, list, later.more] : empty("sessions", t("This session has no messages"));
}

/** Resolves to whether the message was forgotten. */
async function forget(view, { id, message_id: named, session }) {
  const [dry, facts, { items: following }] = await Promise.all([
    view.preview("forget", { id }),
    view.all("facts", { status: "all" }),
    view.call("messages", { session, nested: false, cursor: id, limit: 1 }),
  ]);
  const values = facts.filter(({ sources }) => sources.includes(named)).map(({ value }) => value);
  const listed = await leftovers(view, dry, values, following.filter(({ body }) => body.role === "assistant"));
  const words = { title: t("Forget this message"), confirm: t("Forget"), warning: t("This cannot be undone.") };
  return rehearse(view, dry, { ...words, danger: true, reach: { session, exact: true }, listed });
}

function line(view, message) {
  const { user } = view;

  async function remove() {
    if (!(await forget(view, message))) return;
    // The summaries are written again without it, so the whole page is drawn again, at the same place.
    note({ at: (shown.previousSibling ?? shown.nextSibling)?.dataset.id });
    redraw();
  }

  const shown = bubble(message.body,
    h("span.soft", moment(message.at)),
    message.retracted && badge(t("Retracted"), "warn"),
    h("span.row.end.tools",
      h("a", { href: link({ user, page: "inspector", why: message.id }) }, t("Why not recalled?")),
      may.write() && button(t("Forget"), remove, { kind: "plain" }),
    ),
  );
  shown.dataset.id = message.id;
  return shown;
}

async function summaries({ user, all, query: { namespace = "" } }, session) {
  const own = (await all("summaries", { session })).filter((summary) => summary.namespace === namespace);
  const whole = own.find((summary) => summary.whole);
  const list = h("ol.timeline");
  const draw = (summary) => h("li", placeOf(user, { session, namespace, id: summary.first }, moment(summary.at)), gist(summary));
  const { size, more } = await paged(list, pagesOf(own.filter((summary) => !summary.whole)), draw);
  return card(t("Summary"), !whole && !size && t("No summary"), whole && gist(whole), size > 0 && [h("h3", t("Turn by turn")), list, more]);
}
