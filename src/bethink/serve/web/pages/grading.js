import { may } from "../core/api.js";
import { fill, h, shortcuts } from "../core/dom.js";
import { moment, textOf } from "../core/format.js";
import { t } from "../core/language.js";
import { go, link } from "../core/router.js";
import { load } from "../parts/loading.js";
import { bubble, placeOf, quotation } from "../parts/messages.js";
import { badge, button, card, checkbox, empty, notice, searchBox, select, status, toast } from "../parts/widgets.js";

const BATCH = 50;
const MOST_FOUND = 6;

export async function grading(view) {
  const { user, call, download, query: { only = "ungraded" } } = view;
  const kinds = [["ungraded", t("Not graded yet")], ["missed", t("Likely misses")], ["negative", t("Negative feedback")], ["graded", t("Graded")]];
  fill(view.actions,
    select({ "aria-label": t("Which turns"), onchange: ({ target }) => go({ user, page: "grading", only: target.value }) }, kinds, only),
    button(t("Export as a recall set"), () => download("export_graded", {}, "graded.jsonl"), { symbol: "download" }),
  );
  const turns = await call("turns", { only, count: BATCH });
  if (!turns.length) return empty("grading", t("No turns to show"), t("A turn can be graded once its prompt was built and its question is stored."));
  const stage = h(".stack");

  function show(at) {
    if (at < turns.length) fill(stage, sheet(view, turns[at], t("Turn {n} of {all}", { n: at + 1, all: turns.length }), () => show(at + 1)));
    else fill(stage, empty("check", t("That was the last of this sample"), t("Export the graded turns, and “bethink eval” recommends settings from them."), button(t("Take another sample"), () => go({ user, page: "grading", only }))));
    stage.querySelector("[tabindex='-1']")?.focus();
  }

  const press = (key) => [key, () => stage.querySelector(`[aria-keyshortcuts="${key}"]`)?.click()];
  shortcuts(view.signal, Object.fromEntries(["1", "2", "3", "s"].map(press)));
  show(0);
  return [!may.decide() && notice(t("This key can read turns, but cannot grade them.")), stage];
}

function sheet({ call }, turn, position, next) {
  const { user, question, reply } = turn;
  const whose = { user, namespace: turn.namespace || undefined };
  const needed = new Set(turn.grade?.needed);
  const found = h(".stack");

  function candidate(message) {
    const id = message.message_id;
    const onchange = ({ target }) => needed[target.checked ? "add" : "delete"](id);
    return quotation(user, message, { extra: may.decide() && h("span.end", checkbox(t("Needed"), { checked: needed.has(id), onchange })) });
  }

  async function search(query) {
    if (!query) return null;
    const { hits } = await call("memory/recall", { ...whose, query, until: question.at });
    const passages = hits.filter((one) => one.session).slice(0, MOST_FOUND);
    return passages.length ? passages.map((one) => candidate({ ...one, body: { ...one, content: one.text } })) : h("p.soft", t("Nothing earlier matches."));
  }

  async function grade(verdict) {
    const marked = verdict === "unneeded" ? [] : [...needed];
    await call("memory/grade", { ...whose, turn: turn.id, verdict, needed: marked });
    toast(verdict === "unneeded" || marked.length ? t("Graded") : t("Graded. With no message marked as needed, it stays out of the recall set."));
    next();
  }

  const group = (title, messages, open) => messages.length > 0 && h("details", { open }, h("summary", `${title} (${messages.length})`), h(".stack", messages.map(candidate)));
  const thumbs = { up: badge(t("Thumbs up"), "good"), down: badge(t("Thumbs down"), "bad") };
  return h(".split.even",
    h("section.card.aside",
      h("header", h("h2", { tabindex: -1 }, position),
        h("p.row.small", h("a", { href: link({ user, page: "sessions" }) }, h("bdi", user)), placeOf(user, question), h("span.soft", moment(turn.at)), thumbs[turn.thumbs], turn.grade && status(turn.grade.verdict))),
      h(".transcript", bubble(question.body), reply ? bubble(reply.body) : h("p.soft", t("No reply was stored."))),
      h("h3", t("Did the prompt hold what this question needed?")),
      h("footer",
        may.decide() && [
          button(t("Yes"), () => grade("present"), { kind: "primary", key: "1" }),
          button(t("No"), () => grade("missing"), { key: "2" }),
          button(t("It needed no memory"), () => grade("unneeded"), { key: "3" }),
        ],
        button(t("Skip"), next, { kind: "quiet", key: "s" }),
      ),
    ),
    card(t("What did it need?"), t("Mark each earlier message that the answer depends on."),
      group(t("Mentioned in the reply, but not in the prompt"), turn.missed, true),
      group(t("Recalled into the prompt"), turn.recalled, true),
      group(t("Recent turns"), turn.recent, !turn.recalled.length),
      !turn.recalled.length && !turn.recent.length && h("p", t("The prompt held no earlier message.")),
      searchBox(t("Find another earlier message"), "", (query) => load(found, () => search(query))),
      found,
      h("a.small", { href: link({ ...whose, page: "inspector", q: textOf(question.body).slice(0, 1000) }) }, t("Ask it again in the inspector")),
    ),
  );
}
