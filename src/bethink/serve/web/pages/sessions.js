import { h } from "../core/dom.js";
import { t } from "../core/language.js";
import { link, note } from "../core/router.js";
import { load, loaded, paged, pagesOf } from "../parts/loading.js";
import { quotation } from "../parts/messages.js";
import { badge, card, empty, searchBox, when } from "../parts/widgets.js";

export function sessions(view) {
  const results = h(".stack");
  let known;

  function search(q) {
    note({ q });
    load(results, async () => {
      // Imported sessions were stored late and held long ago, so the store's own order will not do.
      known ??= (await view.all("sessions")).reverse().sort((a, b) => Date.parse(b.updated) - Date.parse(a.updated));
      return [await listing(view, known, q), q && loaded(() => matches(view, q))];
    });
  }

  search(view.query.q);
  return [h(".toolbar", searchBox(t("Search messages, titles and session names"), view.query.q, search)), results];
}

export function gist({ problem, solution, entities, keywords }) {
  return [
    problem && h("p.said", problem),
    solution && h("p.said.soft", "→ ", solution),
    h(".row.tags", [...new Set([...entities, ...keywords])].slice(0, 8).map((word) => badge(word))),
  ];
}

/** The messages that hold some words, the latest first. */
export async function matches({ user, call }, words, session) {
  const list = h(".stack");
  const draw = (message) => quotation(user, message, { marks: words.split(/\s+/) });
  const { size, more } = await paged(list, (page) => call("messages", { words, session, nested: !session, newest_first: true, ...page }), draw);
  if (size) return card(t("Messages"), null, list, more);
  return empty("search", t("No message has these words"), t("Search looks for whole words. The inspector also searches by meaning."));
}

async function listing({ user }, known, containing = "") {
  const list = h("ul.card.flush.rows");
  const draw = ({ session, title, namespace, messages, updated, summary }) =>
    h("li.session",
      h(".row",
        h("a", { href: link({ user, page: "conversation", session, namespace }) }, h("bdi", title ?? session)),
        namespace && badge(namespace, "accent"),
        h("span.soft.small.end", t("{n} message|{n} messages", { n: messages }), " · ", when(updated)),
      ),
      summary ? gist(summary) : h("p.soft", t("No summary")),
    );
  const found = known.filter(({ session, title }) => [session, title].some((name) => name?.toLowerCase().includes(containing.toLowerCase())));
  const { size, more } = await paged(list, pagesOf(found), draw);
  if (size) return [list, more];
  return !containing && empty("sessions", t("No sessions"), t("Nothing has been said here yet, or it was erased or reset."),
    h(".row", h("a.button", { href: link({ user, page: "chat" }) }, t("Start a chat")), h("a.button", { href: link({ user, page: "data" }) }, t("Import"))));
}
