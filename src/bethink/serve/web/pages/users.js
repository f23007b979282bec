import { may, ROOT } from "../core/api.js";
import { h } from "../core/dom.js";
import { number } from "../core/format.js";
import { t } from "../core/language.js";
import { go, link, note } from "../core/router.js";
import { load, paged } from "../parts/loading.js";
import { avatar, badge, card, checkbox, empty, field, form, searchBox, submit, table, when } from "../parts/widgets.js";

export function users({ call, query }) {
  if (!may.admin()) return byName();
  const results = h(".stack");
  const asked = { q: query.q, review: query.review };

  function update(changes) {
    note(Object.assign(asked, changes));
    load(results, () => listing(call, { containing: asked.q || undefined, in_review: Boolean(asked.review) }));
  }

  update({});
  return [
    h(".toolbar",
      searchBox(t("Search users"), query.q, (q) => update({ q })),
      checkbox(t("Only those with facts to review"), { checked: Boolean(query.review), onchange: ({ target }) => update({ review: target.checked }) }),
    ),
    results,
  ];
}

async function listing(call, asked) {
  const list = table(t("User"), t("Stored messages"), t("Last active"), t("To review"));
  const draw = ({ user, stored, active, review }) => list.row(
    h("a.who", { href: link({ user, page: "sessions" }) }, avatar(user), h("bdi", user)),
    number(stored),
    active && when(active),
    review > 0 && h("a", { href: link({ user, page: "review" }) }, badge(t("{n} fact|{n} facts", { n: review }), "warn")),
  );
  const { size, more } = await paged(list.body, (page) => call("directory", { ...asked, ...page, newest_first: true }), draw);
  if (size) return [h(".card.flush", list.table), more];
  if (asked.containing || asked.in_review) return empty("search", t("No user matches"));
  const example = `curl ${ROOT}v1/memory/add \\\n  -H "Authorization: Bearer $BETHINK_KEY" \\\n  -d '{"user": "mei", "messages": "${t("I live in Leeds.")}"}'`;
  return empty("users", t("No users yet"), t("A user appears with their first message. Send one, or import some chats."),
    opening("chat", t("Start a chat")),
    h("pre.command", example),
    h("a.button", { href: link({ page: "system" }) }, t("Import")),
  );
}

function byName() {
  return card(t("Open a user"), t("Only a key with the admin right can list users. This one can open any by name."),
    opening("sessions", t("Open")),
  );
}

function opening(page, label) {
  const name = h("input", { name: "user", required: true, pattern: ".*\\S.*" });
  return form("toolbar", ({ user }) => go({ user: user.trim(), page }), field(t("User"), name), submit(label));
}
