import { may, me, request } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { t } from "../core/language.js";
import { go, note, redraw } from "../core/router.js";
import { ask, rehearse } from "../parts/dialogs.js";
import { load, paged } from "../parts/loading.js";
import { badge, button, card, empty, field, form, meter, notice, pairs, searchBox, select, submit, toast, when } from "../parts/widgets.js";

export async function knowledge(view) {
  const bases = await view.call("knowledge_bases");
  const names = [...new Set([...bases.map(({ name }) => name), ...me.knowledge_write])];
  const base = view.query.base || names[0];
  if (may.admin()) view.actions.append(button(t("New knowledge base"), () => create(view), { symbol: "plus" }));
  if (!base) return empty("knowledge", t("No knowledge bases"), t("A knowledge base holds documents and proven fixes that many users can read."));

  const call = (name, body) => view.call(`knowledge/${name}`, { base, ...body });
  const writable = may.admin() || me.knowledge_write.includes(base);
  const here = { view, base, call, writable };
  const results = h(".stack");

  function search(q) {
    note({ q });
    load(results, async () => (q ? matches(here, q) : [await documents(here), await fixes(here)]));
  }

  const choose = ({ target }) => go({ page: "knowledge", base: target.value });
  const options = [...new Set([...names, base])].map((name) => [name, name]);
  search(view.query.q);
  return [
    h(".toolbar", select({ "aria-label": t("Knowledge base"), onchange: choose }, options, base), searchBox(t("Search this knowledge base"), view.query.q, search)),
    results,
    writable ? h(".grid", adding(here), sharing(here)) : notice(t("This key can read this knowledge base, but cannot change it.")),
  ];
}

async function create(view) {
  const base = await ask(view, {
    title: t("New knowledge base"),
    body: field(t("Name"), h("input", { name: "name", required: true, maxlength: 256 }), t("It exists once something is put into it.")),
    confirm: t("Open"),
    action: ({ name }) => name.trim(),
  });
  if (base) go({ page: "knowledge", base });
}

async function matches({ call }, query) {
  const { hits } = await call("recall", { query });
  if (!hits.length) return empty("search", t("Nothing matches"));
  return card(t("Best matches"), null, hits.map((hit) =>
    h("article.hit", h("header.row.small.apart", h("bdi", hit.name ?? hit.message_id), meter(hit.score)), h("p.said", hit.text))));
}

async function documents(here) {
  const list = h("ul.rows");
  const read = async (id, title) => ask(here.view, { title, body: h("p.said", (await here.call("document", { id })).text) });
  const draw = ({ id, title, passages, updated }) =>
    h("li.row",
      h("strong", h("bdi", title || id)),
      title && title !== id && h("code", id),
      h("span.soft.small.end", t("{n} passage|{n} passages", { n: passages }), " · ", when(updated)),
      button(t("Read"), () => read(id, title || id)),
      removing(here, id, title || id),
    );
  const { size, more } = await paged(list, (page) => here.call("documents", { newest_first: true, ...page }), draw);
  return card(t("Documents"), !size && t("There are none yet."), size > 0 && [list, more]);
}

async function fixes(here) {
  const list = h("ul.rows");
  const draw = (fix) =>
    h("li.stack",
      h(".row", h("strong", h("bdi", fix.text)), record(fix), h("span.soft.small.end", when(fix.updated)), removing(here, fix.id, fix.text)),
      fix.problems.map((problem) => h("p.said.soft", problem)),
    );
  const { size, more } = await paged(list, (page) => here.call("fixes", { newest_first: true, ...page }), draw);
  return card(t("Shared fixes"), !size && t("There are none yet."), size > 0 && [list, more]);
}

function record({ worked, failed }) {
  return [badge(t("Worked for {n}", { n: worked }), "good"), failed > 0 && badge(t("Failed for {n}", { n: failed }), "bad")];
}

function removing({ view, base, writable }, id, name) {
  async function start() {
    const about = { title: t("Remove “{name}”", { name }), confirm: t("Remove"), warning: t("This cannot be undone."), danger: true };
    if (await rehearse(view, await view.preview("knowledge/remove", { base, id }), about)) redraw();
  }
  return writable && button(t("Remove"), start, { kind: "danger", symbol: "erase" });
}

function adding({ base, call }) {
  const [id, text] = [h("input", { maxlength: 256 }), h("textarea", { rows: 6 })];
  const files = h("input", { type: "file", multiple: true, accept: ".md,.markdown,.mdx,.txt,.jsonl" });

  async function add() {
    if (!text.value.trim() && !files.files.length) throw new Error(t("Write a text, or choose a file."));
    if (text.value.trim()) await call("add_document", { text: text.value, id: id.value.trim() || undefined });
    for (const file of files.files) {
      const sent = await request(`knowledge/import?${new URLSearchParams({ base, id: file.name })}`, { body: file });
      const { bad } = await sent.json();
      if (bad) toast(t("{n} record was left out.|{n} records were left out.", { n: bad }), "bad");
    }
    toast(t("Saved"));
    redraw();
  }

  return card(t("Add documents"), t("Markdown or plain text. A document with the same id or file name is replaced."),
    field(t("Document id"), id), field(t("Text"), text), field(t("Or choose files"), files),
    h("footer", button(t("Add"), add, { kind: "primary", symbol: "plus" })),
  );
}

function sharing({ view, base }) {
  const found = h(".stack");

  async function share(user, id, without) {
    const words = without.split(/[,，、]/).map((word) => word.trim()).filter(Boolean);
    const dry = await view.preview("memory/share", { user, id, to: base, without: words });
    const warning = t("Read it through: every user of this knowledge base may be shown it.");
    if (await rehearse(view, dry, { title: t("Share this case"), confirm: t("Share"), warning, describe: shared, matters: () => true })) redraw();
  }

  async function list({ user }) {
    const cases = (await view.all("memory/cases", { user })).filter(({ steps }) => steps.some(({ outcome }) => outcome !== "proposed"));
    if (!cases.length) return h("p.soft", t("This user has no case with a step that worked or failed."));
    const without = h("input");
    return [
      field(t("Further words to take out"), without, t("Divide them with commas.")),
      cases.reverse().map(({ id, problem }) => h(".row.apart", h("bdi", problem), button(t("Preview"), () => share(user, id, without.value)))),
    ];
  }

  return card(t("Share a case"), t("Its problem and steps go in without the person. A preview comes first."),
    form("stack", (values) => load(fill(found), () => list(values)),
      field(t("User"), h("input", { name: "user", required: true })), h("footer", submit(t("Find their cases"), ""))),
    found,
  );
}

function shared({ problem, verified, failed, removed, fixes: counted }) {
  const lines = (texts) => texts.map((text) => h("p.said", text));
  return pairs(
    [t("Problem"), lines([problem])],
    failed.length > 0 && [t("Did not help"), lines(failed)],
    verified.length > 0 && [t("Fix"), lines(verified)],
    removed.length > 0 && [t("Taken out"), h(".row.tags", removed.map((word) => badge(word)))],
    [t("Counts for"), counted.map((fix) => h(".row", h("bdi", fix.text), record(fix)))],
  );
}
