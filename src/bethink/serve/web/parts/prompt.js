// Explains one prompt: where its tokens went, its exact text, what was recalled and what was left out.

import { me } from "../core/api.js";
import { h } from "../core/dom.js";
import { moment, number, percent, sentence, textOf } from "../core/format.js";
import { t, told } from "../core/language.js";
import { link } from "../core/router.js";
import { loaded } from "./loading.js";
import { excerpt, placeOf, speaker } from "./messages.js";
import { button, card, meter, notice, toast } from "./widgets.js";

const NEAR_MISSES = 3;
const OPEN_HITS = 2;
const SHOWN_HITS = 5;

export function tokenBar({ tokens, report }) {
  const names = {
    system: t("System text"), tools: t("Tools"), facts: t("Facts"), summaries: t("Summaries"),
    recent: t("Recent turns"), memory: t("Recalled"), question: t("Question"), template: t("Chat template"),
  };
  const limit = report.window - report.reserve;
  const spent = Object.entries(report.sections).filter(([, size]) => size > 0);
  const about = t("{tokens} of {limit} tokens. The window is {window}, and {reserve} are kept for the reply.", { tokens, limit, ...report });
  return card(t("Where the tokens went"), about,
    h(".bar", { "aria-hidden": "true" }, spent.map(([name, size]) => h(`i.${name}`, { vars: { size }, title: names[name] }))),
    h("ul.legend", spent.map(([name, size]) =>
      h("li", h(`i.${name}`), names[name] ?? name, h("strong", number(size)), h("span.soft", percent(size / tokens))))),
    report.counter === "estimate" && h("p.soft.small", t("These are estimates, because the server has no tokenizer for this model.")),
    report.degraded && notice(told(report.degraded)),
  );
}

export function exactPrompt({ messages }) {
  async function copy() {
    await navigator.clipboard.writeText(JSON.stringify(messages, null, 2));
    toast(t("Copied"));
  }
  const shown = card(t("The exact prompt"), t("{n} message, as the model gets it.|{n} messages, as the model gets them.", { n: messages.length }),
    h(".prompt", { tabindex: 0, role: "group", "aria-label": t("The exact prompt") },
      messages.map((message) => h(".turn", h("code", message.role), h("pre", textOf(message))))),
  );
  // A browser offers the clipboard only over TLS or on loopback.
  if (navigator.clipboard) shown.firstChild.append(button(t("Copy as JSON"), copy));
  return shown;
}

export function recalled({ user }, { report: { hits, facts } }) {
  const drawn = hits.map((one, at) => hit(user, one, at < OPEN_HITS));
  const rest = drawn.slice(SHOWN_HITS);
  return card(t("Recalled"), hits.length ? t("Best first. A signal is what it added to the odds, beside an average candidate.") : t("Nothing was recalled for this question."),
    drawn.slice(0, SHOWN_HITS),
    rest.length > 0 && h("details", h("summary", t("{n} more", { n: rest.length })), h(".stack", rest)),
    facts.length > 0 && h("p.small", h("a", { href: link({ user, page: "facts", only: facts.join(" ") }) },
      t("The prompt also states {n} fact or case.|The prompt also states {n} facts or cases.", { n: facts.length }))),
  );
}

export function leftOut(view, context, question) {
  const { dropped } = context.report;
  return card(t("Left out"), !dropped.length && t("Nothing was left out."),
    dropped.length > 0 && h("ul.dropped", dropped.map(({ what, why, count }) =>
      h("li", h("strong", number(count)), h("div", sentence(told(what)), h("p.soft.small", sentence(told(why))))))),
    dropped.some(({ what }) => what === "passages") && loaded(() => nearMisses(view, context, question)),
  );
}

export function hit(user, found, open) {
  const signals = Object.entries(found.signals).sort((a, b) => b[1] - a[1]);
  const largest = Math.max(...signals.map(([, value]) => Math.abs(value)), 1);
  const signal = ([name, value]) =>
    h("li", sentence(told(name)), h(`i.${value < 0 ? "minus" : ""}`, { vars: { share: Math.abs(value) / largest } }),
      h("span", number(value, { signDisplay: "always", minimumFractionDigits: 2, maximumFractionDigits: 2 })));
  return h("article.hit",
    h("header.row.small", speaker(found.role, found.name), h("span.soft", moment(found.at)), placeOf(user, found), meter(found.score)),
    excerpt(found.text, [], 200),
    found.remark && h("p.soft.small", found.remark.split("; ").map(told).join(" · ")),
    h("details", { open }, h("summary", sentence(found.why.split("; ").map(told).join(" · "))), h("ul.signals", signals.map(signal))),
  );
}

async function nearMisses({ user, call }, context, query) {
  const { hits } = await call("recall", { query, budget: 3 * me.recall_tokens + 1000, threshold: 0 });
  const taken = new Set(context.report.hits.map(({ id }) => id));
  const verbatim = context.messages.map(textOf);
  const missed = hits.filter(({ id, text }) => !taken.has(id) && !verbatim.some((shown) => shown.includes(text))).slice(0, NEAR_MISSES);
  return missed.length > 0 && [h("h3", t("The nearest misses")), missed.map((one) => hit(user, one, false))];
}
