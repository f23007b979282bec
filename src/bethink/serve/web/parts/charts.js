// A column for each day.

import { h } from "../core/dom.js";
import { language, t } from "../core/language.js";

const DAY = 86_400_000;

/** `value` reads one day's measures. A day with none has no column, which is not the same as zero. */
export function daily(days, value, format, { tone = "", ceiling } = {}) {
  const values = new Map(days.map(({ day, measures }) => [Date.parse(day), value(measures)]));
  const known = [...values.values()].filter((one) => one !== null);
  if (!known.length) return h("p.chart.soft", t("Nothing has been measured yet."));
  const [start, end] = [Math.min(...values.keys()), Math.max(...values.keys())];
  const bottom = Math.min(...known, 0);
  const top = ceiling ?? (Math.max(...known, 0) || (bottom ? 0 : 1));
  const named = (at) => new Date(at).toLocaleDateString(language, { month: "short", day: "numeric", timeZone: "UTC" });
  const columns = Array.from({ length: (end - start) / DAY + 1 }, (_, number) => {
    const at = start + number * DAY;
    const size = values.get(at) ?? null;
    if (size === null) return h("li", { "aria-hidden": "true" });
    const label = `${named(at)}: ${format(size)}`;
    const vars = { share: Math.abs(size) / (top - bottom), from: (Math.min(size, 0) - bottom) / (top - bottom) };
    return h("li", { title: label }, h(`i.${size < 0 ? "bad" : ""}`, { vars }), h("span.unseen", label));
  });
  return h(`.chart.${tone}`,
    h(".scale", { "aria-hidden": "true" }, h("span", format(top)), h("span", format(bottom))),
    h("ol", columns),
    h(".days", { "aria-hidden": "true" }, h("span", named(start)), end > start && h("span", named(end))),
  );
}
