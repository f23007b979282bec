// Numbers, times and messages as a reader expects them.

import { language } from "./language.js";

const NOTHING = "–";
const SPANS = [["year", 31_536_000], ["month", 2_592_000], ["day", 86_400], ["hour", 3600], ["minute", 60]];
const SIZES = ["B", "KB", "MB", "GB", "TB"];

/** The browser's own way with dates, provided that it is in the console's language. */
const locale = () => (navigator.language.startsWith(language) ? navigator.language : language);

export const number = (value, options) => value?.toLocaleString(language, { maximumFractionDigits: 1, ...options }) ?? NOTHING;
export const compact = (value) => number(value, { notation: "compact" });
export const percent = (share) => number(share, { style: "percent", maximumFractionDigits: 0 });
export const day = (at) => new Date(at).toLocaleDateString(locale(), { dateStyle: "medium" });
export const moment = (at) => new Date(at).toLocaleString(locale(), { dateStyle: "medium", timeStyle: "short" });
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export function ago(at) {
  const seconds = (new Date(at) - Date.now()) / 1000;
  const [unit, length] = SPANS.find(([, size]) => Math.abs(seconds) >= size) ?? ["second", Infinity];
  return new Intl.RelativeTimeFormat(language, { numeric: "auto" }).format(Math.round(seconds / length), unit);
}

export function bytes(size) {
  if (size === null) return NOTHING;
  const step = Math.min(Math.floor(Math.log10(size || 1) / 3), SIZES.length - 1);
  return `${number(size / 1000 ** step)} ${SIZES[step]}`;
}

/** All that a message in OpenAI's shape says. An attachment is named, and never loaded. */
export function textOf({ content, refusal, tool_calls: calls, function_call: call }) {
  const parts = Array.isArray(content) ? content.map((part) => part.text ?? part.refusal ?? `[${part.type}]`) : [content];
  const called = [...(calls ?? []), call].filter(Boolean).map((one) => one.function ?? one.custom ?? one);
  const lines = [...parts, refusal, ...called.map((one) => `${one.name}(${one.arguments ?? one.input ?? ""})`)];
  return lines.filter(Boolean).join("\n");
}
