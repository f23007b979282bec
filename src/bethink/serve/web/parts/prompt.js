// Explains one prompt, as the server's inspection gives it: where its tokens went, its exact text, what was recalled and what was left out.

import { me } from "../core/api.js";
import { h } from "../core/dom.js";
import { moment, number, percent, sentence, textOf } from "../core/format.js";
import { t, told } from "../core/language.js";
import { link } from "../core/router.js";
import { loaded } from "./loading.js";
import { excerpt, placeOf, speaker } from "./messages.js";
import { badge, button, card, meter, notice, problem, toast } from "./widgets.js";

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
    report.degraded && problem({ message: t("The embedder or the reranker failed, so this recall is less than a full one. The health checks under “Jobs and storage” say why."), quoted: report.degraded }),
  );
}

export function memoryOff({ decided_by: reason }) {
  return notice(reason === "chore"
    ? t("This is a chat client's own task, such as asking for a title. The proxy sends it on as it is, without memory.")
    : t("Memory is off for this model in the server's settings, so the proxy sends the request on as it is."));
}

export function exactPrompt({ request: { messages } }) {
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

export function stated(view, { report }) {
  return report.stated.length > 0 && card(t("Arrived unasked"), t("Facts, instructions and cases, each with the reason that it is there."), statedLines(view, report.stated));
}

export function statedLines({ user }, lines) {
  const reasons = {
    instruction: t("A standing instruction"),
    pinned: t("Pinned"),
    weighty: t("Weighty enough for every prompt"),
    core: t("A core fact"),
    related: t("The request bears on it"),
  };
  const place = (id) => link(id.startsWith("c") ? { user, page: "cases", case: id } : { user, page: "facts", fact: id });
  const line = ({ id, text, why }) => h("li", h("a.said", { href: place(id) }, text.replace(/^- /, "")), h("p", badge(reasons[why], why === "related" ? "" : "accent")));
  return lines.length > 0 && h("ul.lines", lines.map(line));
}

export function recalled({ user }, { report: { hits } }) {
  const drawn = hits.map((one, at) => hit(user, one, at < OPEN_HITS));
  const rest = drawn.slice(SHOWN_HITS);
  return card(t("Recalled"), hits.length ? t("Best first. A signal is what it added to the odds, beside an average candidate.") : t("Nothing was recalled for this question."),
    drawn.slice(0, SHOWN_HITS),
    rest.length > 0 && h("details", h("summary", t("{n} more", { n: rest.length })), h(".stack", rest)),
  );
}

/** `reach` has the time zone and the knowledge bases of the request. */
export function leftOut(view, context, question, reach) {
  const { dropped } = context.report;
  return card(t("Left out"), !dropped.length && t("Nothing was left out."),
    dropped.length > 0 && h("ul.dropped", dropped.map(({ what, why, count }) =>
      h("li", h("strong", number(count)), h("div", sentence(told(what)), h("p.soft.small", sentence(told(why))))))),
    dropped.some(({ what }) => what === "passages") && loaded(() => nearMisses(view, context, question, reach)),
  );
}

export function hit(user, found, open) {
  const signals = Object.entries(found.signals).sort((a, b) => b[1] - a[1]);
  const largest = Math.max(...signals.map(([, value]) => Math.abs(value)), 1);
  const signal = ([name, value]) =>
    h("li", sentence(told(name)), h(`i.${value < 0 ? "minus" : ""}`, { vars: { share: Math.abs(value) / largest } }),
      h("span", number(value, { signDisplay: "always", minimumFractionDigits: 2, maximumFractionDigits: 2 })));
  const origin = found.source
    ? [h("strong", h("bdi", found.name ?? found.message_id)), badge(t("Knowledge base: {name}", { name: found.source }), "accent")]
    : [speaker(found.role, found.name), h("span.soft", moment(found.at)), placeOf(user, found)];
  return h("article.hit",
    h("header.row.small", origin, meter(found.score)),
    excerpt(found.text, [], 200),
    found.remark && h("p.soft.small", found.remark.split("; ").map(told).join(" · ")),
    h("details", { open }, h("summary", sentence(found.why.split("; ").map(told).join(" · "))), h("ul.signals", signals.map(signal))),
  );
}

async function nearMisses({ user, call }, context, query, reach) {
  const { hits } = await call("recall", { query, budget: 3 * me.recall_tokens + 1000, threshold: 0, ...reach });
  const taken = new Set(context.report.hits.map(({ id }) => id));
  const verbatim = context.request.messages.map(textOf);
  const missed = hits.filter(({ id, text }) => !taken.has(id) && !verbatim.some((shown) => shown.includes(text))).slice(0, NEAR_MISSES);
  return missed.length > 0 && [h("h3", t("The nearest misses")), missed.map((one) => hit(user, one, false))];
}
