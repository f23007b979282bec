import { may } from "../core/api.js";
import { fill, h, shortcuts } from "../core/dom.js";
import { Failure } from "../core/errors.js";
import { moment, textOf } from "../core/format.js";
import { t, told } from "../core/language.js";
import { go, link } from "../core/router.js";
import { decisions } from "../parts/decisions.js";
import { load } from "../parts/loading.js";
import { bubble, placeOf, quotation } from "../parts/messages.js";
import { badge, button, card, checkbox, empty, notice, searchBox, select, status } from "../parts/widgets.js";

const BATCH = 50;
const MOST_TURNS = 200;
const MOST_FOUND = 6;

export async function grading(view) {
  const { user, call, query: { only = "ungraded" } } = view;
  const kinds = [["ungraded", t("Not graded yet")], ["missed", t("Likely misses")], ["negative", t("Negative feedback")], ["graded", t("Graded")]];
  fill(view.actions,
    select({ "aria-label": t("Which turns"), onchange: ({ target }) => go({ user, page: "grading", only: target.value }) }, kinds, only),
    button(t("Export as a recall set"), () => exportGraded(view), { symbol: "download" }),
  );
  const stage = h(".stack");
  const { bar, decide } = decisions(stage, show);
  const seen = [];
  let [at, first, shown] = [0, 0, null];

  /** The server's sample is the same each time, so a longer one is asked for, and what was seen is left out. */
  async function sample() {
    const passed = only === "ungraded" ? seen.filter((turn) => !turn.grade) : seen;
    const turns = await call("turns", { only, count: Math.min(passed.length + BATCH, MOST_TURNS) });
    const fresh = turns.filter(({ id }) => !seen.some((turn) => turn.id === id)).slice(0, BATCH);
    first = seen.length;
    seen.push(...fresh);
    return fresh.length > 0;
  }

  async function another() {
    if (await sample()) show();
    else fill(stage, empty("check", t("No other turns to show"), t("Reload the page to see those that you skipped.")));
  }

  async function grade(verdict, needed) {
    const [turn, place, before] = [seen[at], at, seen[at].grade];
    await regrade(call, turn, { verdict, needed });
    at += 1;

    async function undo() {
      await regrade(call, turn, before);
      [at, first] = [place, Math.min(first, place)];
      return { words: t("The grade was taken back.") };
    }

    const isExportable = verdict === "unneeded" || needed.length > 0;
    return { words: isExportable ? t("Graded") : t("Graded. With no message marked as needed, it stays out of the recall set."), undo };
  }

  async function skip() {
    at += 1;
  }

  /** After a failure the same turn stays, with its marks. */
  function show() {
    if (seen[at] === shown) return;
    shown = seen[at];
    const position = t("Turn {n} of {all}", { n: at - first + 1, all: seen.length - first });
    const acts = { grade: (event, ...given) => decide(() => grade(...given), event), skip: (event) => decide(skip, event) };
    if (shown) fill(stage, sheet(view, shown, position, acts));
    else fill(stage, empty("check", t("That was the last of this sample"), t("Export the graded turns, and “bethink eval” recommends settings from them."), button(t("Take another sample"), another)));
    stage.querySelector("[tabindex='-1']")?.focus();
  }

  if (!(await sample())) return empty("grading", t("No turns to show"), t("A turn can be graded once its prompt was built and its question is stored."));
  const press = (key) => [key, () => stage.parentNode.querySelector(`[aria-keyshortcuts="${key}"]`)?.click()];
  shortcuts(view.signal, Object.fromEntries(["1", "2", "3", "s", "u"].map(press)));
  show();
  return [!may.decide() && notice(t("This key can read turns, but cannot grade them.")), bar, stage];
}

/** Gives a turn a grade, or with none takes its grade away, unless somebody else has graded it since it was read. */
async function regrade(call, turn, grade) {
  const whose = { user: turn.user, namespace: turn.namespace || undefined };
  const until = new Date(Date.parse(turn.at) + 1).toISOString();
  const now = (await call("memory/turns", { ...whose, only: "all", since: turn.at, until })).find(({ id }) => id === turn.id);
  const essence = (one) => JSON.stringify(one && [one.verdict, one.needed]);
  if (now && essence(now.grade) !== essence(turn.grade) && essence(now.grade) !== essence(grade)) {
    turn.grade = now.grade;
    const verdict = now.grade ? told(now.grade.verdict) : t("Not graded yet");
    throw new Failure(t("This turn's grade has changed since it was shown, so nothing was done. It is now: {verdict}. Grade it again to overrule that.", { verdict }));
  }
  if (!grade) await call("memory/ungrade", { ...whose, turn: turn.id });
  turn.grade = grade && (await call("memory/grade", { ...whose, turn: turn.id, verdict: grade.verdict, needed: grade.needed }));
}

async function exportGraded({ call, download }) {
  try {
    await download("export_graded", {}, "graded.jsonl");
  } catch (error) {
    if (error.code !== "not_found") throw error;
    const { present, missing } = (await call("quality")).grades;
    if (!(present + missing)) throw new Failure(t("No turn is graded yet."));
    throw new Failure(t("Nothing can be exported. Graded turns: {n}, but none has a message marked as needed. Choose “Graded”, and mark what each one needed.", { n: present + missing }));
  }
}

function sheet({ call }, turn, position, acts) {
  const { user, question, reply } = turn;
  const whose = { user, namespace: turn.namespace || undefined };
  const needed = new Set(turn.grade?.needed);
  const listed = new Set([...turn.missed, ...turn.recalled, ...turn.recent].map(({ message_id: id }) => id));
  const [found, added] = [h(".stack"), h(".stack")];

  function candidate(message) {
    const id = message.message_id;

    function onchange({ target }) {
      needed[target.checked ? "add" : "delete"](id);
      // A search result that is marked must outlast the search.
      if (!listed.has(id)) added.append(candidate(message));
      listed.add(id);
      for (const box of target.closest(".card").querySelectorAll("[type=checkbox]")) box.checked = needed.has(box.value);
    }

    return quotation(user, message, { extra: may.decide() && h("span.end", checkbox(t("Needed"), { value: id, checked: needed.has(id), onchange })) });
  }

  const unlisted = [...needed].filter((id) => !listed.has(id));
  for (const id of unlisted) listed.add(id);
  if (unlisted.length) load(added, async () => (await call("memory/messages", { ...whose, ids: unlisted, retracted: true })).items.map(candidate));

  async function search(query) {
    if (!query) return null;
    const { hits } = await call("memory/recall", { ...whose, query, until: question.at });
    const passages = hits.filter((one) => one.session).slice(0, MOST_FOUND);
    return passages.length ? passages.map((one) => candidate({ ...one, body: { ...one, content: one.text } })) : h("p.soft", t("Nothing earlier matches."));
  }

  const grade = (verdict) => (event) => acts.grade(event, verdict, verdict === "unneeded" ? [] : [...needed]);
  const group = (title, messages, open) => messages.length > 0 && h("details", { open: open || messages.some(({ message_id: id }) => needed.has(id)) }, h("summary", `${title} (${messages.length})`), h(".stack", messages.map(candidate)));
  const thumbs = { up: badge(t("Thumbs up"), "good"), down: badge(t("Thumbs down"), "bad") };
  return h(".split.even",
    h("section.card.aside",
      h("header", h("h2", { tabindex: -1 }, position),
        h("p.row.small", h("a", { href: link({ user, page: "sessions" }) }, h("bdi", user)), placeOf(user, question), h("span.soft", moment(turn.at)), thumbs[turn.thumbs], turn.grade && status(turn.grade.verdict))),
      h(".transcript", bubble(question.body), reply ? bubble(reply.body) : h("p.soft", t("No reply was stored."))),
      h("h3", t("Did the prompt hold what this question needed?")),
      h("footer",
        may.decide() && [
          button(t("Yes"), grade("present"), { kind: "primary", key: "1" }),
          button(t("No"), grade("missing"), { key: "2" }),
          button(t("It needed no memory"), grade("unneeded"), { key: "3" }),
        ],
        button(t("Skip"), acts.skip, { kind: "quiet", key: "s" }),
      ),
    ),
    card(t("What did it need?"), t("Mark each earlier message that the answer depends on."),
      group(t("Mentioned in the reply, but not in the prompt"), turn.missed, true),
      group(t("Recalled into the prompt"), turn.recalled, true),
      group(t("Recent turns"), turn.recent, !turn.recalled.length),
      !turn.recalled.length && !turn.recent.length && h("p", t("The prompt held no earlier message.")),
      added,
      searchBox(t("Find another earlier message"), "", (query) => load(found, () => search(query))),
      found,
      h("a.small", { href: link({ ...whose, page: "inspector", q: textOf(question.body).slice(0, 1000) }) }, t("Ask it again in the inspector")),
    ),
  );
}
