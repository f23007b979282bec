// The small pieces that pages are made of.

import { h } from "../core/dom.js";
import { ago, moment, percent } from "../core/format.js";
import { t, told } from "../core/language.js";
import { icon } from "./icons.js";

const TYPING_MILLISECONDS = 200;
const TOAST_MILLISECONDS = 6000;
const TONES = {
  good: ["active", "approved", "solved", "verified", "recalled", "ok", "present"],
  warn: ["pending", "open", "reopened", "outdated", "outranked", "cut"],
  bad: ["disputed", "failed", "erased", "missing"],
};

/** One that tells of a failure stays until it is closed. */
export function toast(content, tone = "") {
  const close = tone === "bad" && button(t("Dismiss"), () => shown.remove(), { kind: "plain" });
  const shown = h(`.toast.${tone}`, content, close);
  const toasts = document.getElementById("toasts");
  toasts.querySelector(".bad")?.remove();
  toasts.append(shown);
  if (!close) setTimeout(() => shown.remove(), TOAST_MILLISECONDS);
}

/** A failure in the console's words, and then any that it quotes. */
export function problem(error) {
  return h(".problem", notice(error.message, "bad"), quoted(error));
}

export function quoted({ quoted: words }) {
  return words && h("details.quoted", h("summary", t("Technical details")), h("pre", words));
}

/** It ignores clicks while its action runs, and says so if the action fails. `key` names its shortcut. */
export function button(label, action, { kind = "", symbol, key } = {}) {
  async function onclick(event) {
    if (made.ariaBusy) return;
    made.ariaBusy = "true";
    try {
      await action(event);
    } catch (error) {
      toast(problem(error), "bad");
    }
    made.ariaBusy = null;
  }
  const hint = key && h("kbd", { "aria-hidden": "true" }, key);
  const made = h(`button.button.${kind}`, { type: "button", onclick, "aria-keyshortcuts": key }, symbol && icon(symbol), label, hint);
  return made;
}

export const submit = (label, kind = "primary") => h(`button.button.${kind}`, { type: "submit" }, label);
export const badge = (text, tone = "") => h(`span.badge.${tone}`, text);
export const status = (word) => badge(told(word), Object.keys(TONES).find((tone) => TONES[tone].includes(word)));
export const when = (at) => h("time", { datetime: at, title: moment(at) }, ago(at));
export const notice = (text, tone = "warn") => h(`p.notice.${tone}`, icon("alert"), h("span", text));
export const avatar = (name) => h("span.avatar", { "aria-hidden": "true" }, [...name.trim()][0].toUpperCase());

export function meter(share) {
  return h("span.meter", h("span.track", { "aria-hidden": "true", vars: { share } }), percent(share));
}

export function card(title, about, ...body) {
  return h("section.card", h("header", h("h2", title), about && h("p.soft", about)), body);
}

export function tile(label, value, about) {
  return h(".tile", h("span.soft", label), h("strong", value), about && h("span.soft.small", about));
}

export function empty(symbol, title, advice, ...more) {
  return h(".empty", icon(symbol), h("h2", title), advice && h("p.soft", advice), more);
}

export function pairs(...rows) {
  return h("dl.pairs", rows.filter(Boolean).map(([name, value]) => h("div", h("dt", name), h("dd", value))));
}

/** Returns the table, and its body to add rows to. A narrow screen shows each heading beside its cell. */
export function table(...headings) {
  const body = h("tbody");
  const row = (...cells) => h("tr", cells.map((cell, at) => h("td", { "data-label": headings[at] }, h("div", cell))));
  return { body, row, table: h("table", h("thead", h("tr", headings.map((name) => h("th", { scope: "col" }, name)))), body) };
}

/** `action` gets the fields by name, without those that were left empty. */
export function form(selector, action, ...children) {
  function onsubmit(event) {
    event.preventDefault();
    action(Object.fromEntries([...new FormData(event.target)].filter(([, value]) => value !== "")));
  }
  return h(`form.${selector}`, { onsubmit, autocomplete: "off" }, children);
}

export function field(label, control, hint) {
  return h("label.field", h("span", label), control, hint && h("span.soft.small", hint));
}

export function checkbox(label, properties) {
  return h("label.check", h("input", { type: "checkbox", ...properties }), label);
}

export function select(properties, options, chosen) {
  return h("select", properties, options.map(([value, label]) => h("option", { value, selected: value === chosen }, label)));
}

/** Returns the listeners that tell `changed` an input's text whenever the typing pauses. */
export function typing(changed) {
  let timer;
  function oninput({ target, isComposing }) {
    clearTimeout(timer);
    if (!isComposing) timer = setTimeout(() => target.isConnected && changed(target.value.trim()), TYPING_MILLISECONDS);
  }
  return { oninput, oncompositionend: oninput };
}

export function searchBox(label, value, changed) {
  const named = { placeholder: label, "aria-label": label };
  return h(".search", icon("search"), h("input", { type: "search", value, maxlength: 256, ...typing(changed), ...named }));
}

/** Enter sends its form, and Shift+Enter starts a line. Enter also ends a Chinese word, which sends nothing. */
export function composer(properties, text) {
  function onkeydown(event) {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    event.target.form.requestSubmit();
  }
  return h("textarea", { rows: 1, required: true, onkeydown, ...properties }, text);
}
