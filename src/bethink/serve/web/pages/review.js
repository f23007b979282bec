import { may } from "../core/api.js";
import { h, markCurrent, shortcuts } from "../core/dom.js";
import { sentence } from "../core/format.js";
import { t, told } from "../core/language.js";
import { link } from "../core/router.js";
import { announceDecision, edit, evidence, factTitle } from "../parts/facts.js";
import { load, loaded } from "../parts/loading.js";
import { badge, button, empty, meter, notice, toast } from "../parts/widgets.js";

const MOST_SHOWN = 20;

export function review(view) {
  const queue = h(".stack");
  const cards = () => [...queue.querySelectorAll(".decision")];
  let [at, deciding] = [0, false];

  function move(step) {
    cards()[at + step]?.focus();
  }

  /** One decision can settle other conflicts too, so the queue is read again after each. */
  async function decide(work, words) {
    if (deciding) return;
    deciding = true;
    try {
      if (!(await work())) return;
      toast(words);
      announceDecision();
      await load(queue, draw);
    } finally {
      deciding = false;
    }
  }

  async function draw() {
    const known = await view.all("facts", { status: "all" });
    const waiting = known.filter((fact) => ["pending", "disputed"].includes(fact.status));
    if (!waiting.length) {
      return empty("check", t("Nothing to review"), t("A fact waits here when it is unsure, or when it conflicts with another."),
        h("a.button", { href: link({ user: view.user, page: "facts" }) }, t("All facts")));
    }
    const drawn = waiting.slice(0, MOST_SHOWN).map((fact) => decision(view, fact, known.filter(({ id }) => fact.rivals.includes(id)), decide));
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
  shortcuts(view.signal, { j: () => move(1), k: () => move(-1), a: press("a"), r: press("r"), e: press("e") });
  load(queue, draw);
  return [!may.decide() && notice(t("This key can read the queue, but cannot decide.")), queue];
}

function decision(view, fact, rivals, decide) {
  const side = (label, one) => h(".side",
    h("p.soft.small", label, " · ", sentence(told(one.source))),
    h(".row.apart", h("strong.value", h("bdi", one.value)), meter(one.confidence)),
    loaded(() => evidence(view, one)),
  );
  const choice = (label, key, work, words, more) => button(label, () => decide(work, words), { key, ...more });
  const { id, value } = fact;
  return h("article.card.decision", { tabindex: 0, "aria-label": `${factTitle(fact)}: ${value}` },
    h("header",
      h(".row", h("h2", h("bdi", factTitle(fact))), fact.status === "disputed" ? badge(t("Conflict"), "bad") : badge(t("Unsure"), "warn")),
      h("p.soft", sentence(told(fact.reason))),
    ),
    h(".sides", side(t("Proposed"), fact), rivals.map((rival) => side(t("Believed now"), rival))),
    may.decide() && h("footer",
      choice(t("Approve"), "a", () => view.call("approve", { id }), t("Approved: {value}", { value }), { kind: "primary", symbol: "check" }),
      choice(t("Reject"), "r", () => view.call("reject", { id }), t("Rejected: {value}", { value }), { symbol: "cross" }),
      choice(t("Edit"), "e", () => edit(view, fact), t("Saved"), { symbol: "edit" }),
    ),
  );
}
