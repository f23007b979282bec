import { may } from "../core/api.js";
import { fill, h, markCurrent } from "../core/dom.js";
import { day, moment, sentence } from "../core/format.js";
import { t, told } from "../core/language.js";
import { go, note } from "../core/router.js";
import { ask, rehearse } from "../parts/dialogs.js";
import { announceDecision, change, edit, evidence, factTitle, outcome, reachOf, slotName, subjectName } from "../parts/facts.js";
import { icon } from "../parts/icons.js";
import { load, loaded, paged, pagesOf } from "../parts/loading.js";
import { leftovers } from "../parts/receipts.js";
import { badge, button, checkbox, empty, field, meter, pairs, searchBox, select, status, toast } from "../parts/widgets.js";

export async function facts(view) {
  const { user, query } = view;
  const [results, detail] = [h(".stack.master"), h("aside.aside.detail")];
  const panes = h(".split.even", results, detail);
  const asked = { q: query.q ?? "", status: query.status ?? "active" };
  let known = await view.all("facts", { status: "all" });
  const cameFrom = history.state?.fact;
  let chosen = query.fact;

  /** Reads the facts again after a change, and shows the one that came of it. */
  async function changed(fact) {
    known = await view.all("facts", { status: "all" });
    announceDecision();
    await list({});
    choose(fact?.id);
  }

  function choose(id, { quietly } = {}) {
    const fact = known.find((one) => one.id === id);
    chosen = fact?.id;
    // On a narrow screen a fact takes the list's place, so Back must lead to the list.
    if (fact && !quietly && !panes.classList.contains("chosen")) {
      history.replaceState({ fact: id }, "");
      history.pushState(null, "");
    }
    if (!quietly) note({ fact: chosen });
    panes.classList.toggle("chosen", Boolean(fact) && !quietly);
    const rows = [...results.querySelectorAll("[data-fact]")];
    markCurrent(rows, rows.find((row) => row.dataset.fact === id));
    fill(detail, fact && described(view, fact, known, { choose, changed }));
    if (!quietly) (detail.querySelector("h2") ?? rows[0])?.focus();
  }

  async function list(changes) {
    Object.assign(asked, changes);
    note(changes);
    const holds = (fact) => [factTitle(fact), fact.slot, fact.value, fact.text].join(" ").toLowerCase().includes(asked.q.toLowerCase());
    const shown = known.filter((fact) => [fact.status, "all"].includes(asked.status) && holds(fact));
    await load(results, () => rows(shown, chosen, choose));
    return shown;
  }

  async function narrow(changes) {
    if ((await list(changes)).some(({ id }) => id === chosen)) return;
    note({ fact: null });
    choose(undefined, { quietly: true });
  }

  async function add() {
    const fact = await remember(view);
    if (!fact) return;
    toast(outcome(fact));
    go({ user, page: "facts", fact: fact.id });
  }

  fill(view.actions, may.write() && button(t("Add a fact"), add, { symbol: "plus" }));
  if (!known.length) return empty("facts", t("No facts yet"), t("Facts are learned from what the user says, such as “I live in Leeds”."));
  await list({});
  panes.classList.toggle("chosen", Boolean(chosen));
  choose(chosen ?? cameFrom ?? results.querySelector("[data-fact]")?.dataset.fact, { quietly: !chosen });
  if (cameFrom) results.querySelector("[aria-current=true]")?.setAttribute("data-focus", "");
  const statuses = [["active", t("Current")], ["superseded", t("Replaced")], ["all", t("All statuses")]];
  return [
    h(".toolbar",
      searchBox(t("Search facts"), asked.q, (q) => narrow({ q })),
      select({ "aria-label": t("Status"), onchange: ({ target }) => narrow({ status: target.value }) }, statuses, asked.status),
    ),
    panes,
  ];
}

/** By subject, the user first. */
async function rows(shown, chosen, choose) {
  const subjects = Map.groupBy(shown, (fact) => fact.subject);
  const ordered = [...subjects].sort(([a], [b]) => (b === "user") - (a === "user")).flatMap(([, some]) => some);
  const list = h("ul.card.flush.rows");
  const draw = (fact) => h("li",
    subjects.get(fact.subject)[0] === fact && h("h2.group", h("bdi", subjectName(fact.subject))),
    h("button.fact", { onclick: () => choose(fact.id), "data-fact": fact.id, "aria-current": String(fact.id === chosen) },
      h("span.soft", slotName(fact.slot)),
      h("span.row", h("bdi", fact.value), fact.pinned && badge([icon("pin"), t("Pinned")], "accent"), fact.status !== "active" && status(fact.status)),
      meter(fact.confidence),
    ),
  );
  const { size, more } = await paged(list, pagesOf(ordered), draw);
  return size ? [list, more] : empty("search", t("No fact matches"));
}

function described(view, fact, known, { choose, changed }) {
  const step = (one) => h("li", { "aria-current": String(one === fact) },
    h(".row", one === fact ? h("strong", h("bdi", one.value)) : button(h("bdi", one.value), () => choose(one.id), { kind: "plain" }), status(one.status)),
    h("p.soft.small", one.until ? `${day(one.since)} – ${day(one.until)}` : t("Since {day}", { day: day(one.since) }), " · ", sentence(told(one.reason))),
  );
  return h("section.card",
    button(t("All facts"), () => choose(), { kind: "back", symbol: "back" }),
    h("header", h("p.soft", h("bdi", factTitle(fact))), h("h2.value", { tabindex: -1 }, h("bdi", fact.value))),
    may.write() && controls(view, fact, changed),
    pairs(
      [t("Status"), status(fact.status)],
      [t("Confidence"), meter(fact.confidence)],
      [t("Source"), h("bdi", [sentence(told(fact.source)), fact.speaker].filter(Boolean).join(" · "))],
      [t("Learned"), moment(fact.learned)],
      fact.on && [t("Day that it names"), day(`${fact.on}T12:00`)],
      fact.expires && [t("Expires"), moment(fact.expires)],
      fact.namespace && [t("Namespace"), h("bdi", fact.namespace)],
    ),
    h("h3", t("Said in")),
    loaded(() => evidence(view, fact)),
    h("h3", t("Timeline")),
    h("ol.timeline", lineage(fact, known).map(step)),
  );
}

/** The facts that replaced it, that it replaced or that conflict with it, and theirs in turn. The latest is first. */
function lineage(fact, known) {
  const same = known.filter((one) => one.subject === fact.subject && one.slot === fact.slot);
  const found = new Set([fact]);
  for (const near of found) {
    for (const one of same) if (one.rivals.includes(near.id) || near.rivals.includes(one.id)) found.add(one);
  }
  return same.filter((one) => found.has(one)).sort((a, b) => Date.parse(a.since) - Date.parse(b.since)).reverse();
}

function controls(view, fact, changed) {
  const { pinned } = fact;
  const live = ["active", "pending", "disputed"].includes(fact.status);
  // A key that is bound to a user can change only what that user stated.
  if (!may.decide() && !["user", "assistant"].includes(fact.source)) return h("p.soft.small", t("The application stated this, so only it can change it."));

  async function finish(result) {
    if (!result) return;
    toast(outcome(result));
    await changed(result);
  }

  async function pin() {
    try {
      const result = await change(view, fact, "pin", { pinned: !pinned });
      toast(result.pinned ? t("Pinned. It is now in every prompt.") : t("Unpinned"));
    } finally {
      await changed(fact);
    }
  }

  return h(".row",
    (fact.status === "active" || (live && may.decide())) && button(t("Edit"), async () => finish(await edit(view, fact)), { symbol: "edit" }),
    fact.status === "active" && button(pinned ? t("Unpin") : t("Pin"), pin, { symbol: "pin" }),
    may.decide() && button(t("Revert"), async () => finish(await revert(view, fact, live)), { symbol: "undo" }),
    button(t("Forget"), async () => (await forget(view, fact)) && changed(), { kind: "danger", symbol: "erase" }),
  );
}

function revert(view, fact, live) {
  let effect = t("The decision to set it aside will be undone.");
  if (fact.status === "superseded") effect = t("It will hold again, and what replaced it will be set aside.");
  else if (fact.reason === "it was approved") effect = t("Its approval will be undone.");
  else if (live) effect = t("It will be set aside, and any value that it replaced will hold again.");
  return ask(view, {
    title: t("Revert this fact"),
    reach: reachOf(fact),
    body: [named(fact), h("p", effect)],
    confirm: t("Revert"),
    action: (_, headers) => change(view, fact, "revert", {}, headers),
  });
}

/** Resolves to whether the fact was forgotten. */
async function forget(view, fact) {
  const about = { title: t("Forget this fact"), reach: reachOf(fact) };
  const body = [named(fact), h("p", t("The fact is erased for good. The messages that said it stay stored, out of recall, unless you erase them too.")), checkbox(t("Erase those messages too"), { name: "sources" })];

  async function preview({ sources }) {
    const dry = await view.preview("forget", { id: fact.id, sources: Boolean(sources) });
    return { dry, listed: [named(fact), await leftovers(view, dry, [fact.value])] };
  }

  const previewed = await ask(view, { ...about, body, confirm: t("Preview"), action: preview });
  return previewed && rehearse(view, previewed.dry, { ...about, listed: previewed.listed, confirm: t("Forget"), warning: t("This cannot be undone."), danger: true });
}

function named(fact) {
  return h("p", h("span.soft", h("bdi", factTitle(fact)), ": "), h("strong", h("bdi", fact.value)));
}

function remember(view) {
  return ask(view, {
    title: t("Add a fact"),
    reach: { exact: true },
    body: [
      field(t("In the user's own words"), h("input", { name: "text", required: true, placeholder: t("I live in Leeds.") })),
      checkbox(t("Pin it, so that it is in every prompt"), { name: "pin" }),
    ],
    confirm: t("Save"),
    action: ({ text, pin }, headers) => view.call("remember", { text, pin: Boolean(pin) }, headers),
  });
}
