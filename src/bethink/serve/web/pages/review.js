import { may } from "../core/api.js";
import { h, markCurrent, shortcuts } from "../core/dom.js";
import { sentence } from "../core/format.js";
import { t, told } from "../core/language.js";
import { link } from "../core/router.js";
import { decisions } from "../parts/decisions.js";
import { announceDecision, change, edit, evidence, factTitle, outcome } from "../parts/facts.js";
import { load, loaded } from "../parts/loading.js";
import { badge, button, empty, meter, notice } from "../parts/widgets.js";

const MOST_SHOWN = 20;
const MOST_CURRENT = 3;

export function review(view) {
  const queue = h(".stack");
  const cards = () => [...queue.querySelectorAll(".decision")];
  let at = 0;

  function move(step) {
    cards()[at + step]?.focus();
  }

  // One decision can settle other conflicts too, so the queue is read again after each.
  const { bar, decide } = decisions(queue, () => {
    announceDecision();
    return load(queue, draw);
  });

  async function draw() {
    const known = await view.all("facts", { status: "all" });
    const waiting = known.filter((fact) => ["pending", "disputed"].includes(fact.status));
    if (!waiting.length) {
      return empty("check", t("Nothing to review"), t("A fact waits here when it is unsure, or when it conflicts with another."),
        h("a.button", { href: link({ user: view.user, page: "facts" }) }, t("All facts")));
    }
    const drawn = waiting.slice(0, MOST_SHOWN).map((fact) => decision(view, fact, known, decide));
    at = Math.min(at, drawn.length - 1);
    drawn[at].dataset.focus = "";
    markCurrent(drawn, drawn[at]);
    return [
      h("p.row.soft", t("{n} fact waits.|{n} facts wait.", { n: waiting.length }), h("span.end.keys", h("kbd", "j"), h("kbd", "k"), t("to move"))),
      drawn,
    ];
  }

  queue.addEventListener("focusin", ({ target }) => {
    const card = target.closest(".decision");
    if (!card) return;
    at = cards().indexOf(card);
    markCurrent(cards(), card);
  });
  const press = (key) => () => cards()[at]?.querySelector(`[aria-keyshortcuts=${key}]`)?.click();
  shortcuts(view.signal, { j: () => move(1), k: () => move(-1), a: press("a"), r: press("r"), e: press("e"), u: () => bar.querySelector("button")?.click() });
  load(queue, draw);
  return [!may.decide() && notice(t("This key can read the queue, but cannot decide.")), bar, queue];
}

function decision(view, fact, known, decide) {
  const isCurrent = (one) => one.status === "active" && one.subject === fact.subject && one.slot === fact.slot;
  const current = known.filter((one) => fact.rivals.includes(one.id) || (!fact.rivals.length && isCurrent(one)));
  const side = (label, one) => h(".side",
    h("p.soft.small", label, " · ", sentence(told(one.source))),
    h(".row.apart", h("strong.value", h("bdi", one.value)), meter(one.confidence)),
    loaded(() => evidence(view, one)),
  );
  const choice = (label, key, work, more) => button(label, (event) => decide(work, event), { key, ...more });
  return h("article.card.decision", { tabindex: 0, "aria-label": `${factTitle(fact)}: ${fact.value}` },
    h("header",
      h(".row", h("h2", h("bdi", factTitle(fact))), fact.status === "disputed" ? badge(t("Conflict"), "bad") : badge(t("Unsure"), "warn"), fact.namespace && badge(fact.namespace, "accent")),
      h("p.soft", sentence(told(fact.reason))),
    ),
    h(".sides",
      side(t("Proposed"), fact),
      current.slice(-MOST_CURRENT).map((one) => side(t("Believed now"), one)),
      !current.length && h(".side", h("p.soft.small", t("Believed now")), h("p.soft", t("Nothing yet."))),
    ),
    may.decide() && h("footer",
      choice(t("Approve"), "a", () => settle(view, fact, "approve"), { kind: "primary", symbol: "check" }),
      choice(t("Reject"), "r", () => settle(view, fact, "reject"), { symbol: "cross" }),
      choice(t("Edit"), "e", () => reword(view, fact, known), { symbol: "edit" }),
    ),
  );
}

async function settle(view, fact, verb) {
  const result = await change(view, fact, verb);
  const words = verb === "approve" ? t("Approved. {outcome}", { outcome: outcome(result) }) : t("Rejected: {value}", fact);
  return { words, undo: async () => undone(await change(view, result, "revert")) };
}

/** An edit rejects the proposed value and states another, so undoing it reverts both. */
async function reword(view, fact, known) {
  const result = await edit(view, fact);
  if (!result) return null;
  // A value that was held already has only gained a source, and must not be reverted.
  const isNew = !known.some(({ id }) => id === result.id);

  async function undo() {
    if (isNew) await change(view, result, "revert");
    return undone(await change(view, { ...fact, status: "rejected", rivals: [] }, "revert"));
  }

  return { words: t("Edited. {outcome}", { outcome: outcome(result) }), undo };
}

function undone(fact) {
  return { words: t("Undone. {outcome}", { outcome: outcome(fact) }) };
}
