import { me } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { compact, number, percent } from "../core/format.js";
import { t } from "../core/language.js";
import { go, link } from "../core/router.js";
import { daily } from "../parts/charts.js";
import { card, empty, pairs, select, table, tile } from "../parts/widgets.js";

const DAY = 86_400_000;

export async function quality({ user, call, query, actions }) {
  const period = ["7", "30", "all"].includes(query.days) ? query.days : "30";
  const periods = [["7", t("Last 7 days")], ["30", t("Last 30 days")], ["all", t("All that is kept")]];
  fill(actions,
    !me.user && h("a.button", { href: link({ user, page: "grading" }) }, t("Grade some turns")),
    select({ "aria-label": t("Period"), onchange: ({ target }) => go({ user, page: "quality", days: target.value }) }, periods, period),
  );
  const since = period === "all" ? undefined : new Date(Date.now() - period * DAY).toISOString();
  const { total, days, latency, sessions, grades } = await call("quality", { since, timezone: Intl.DateTimeFormat().resolvedOptions().timeZone });
  if (!total.turns) return empty("quality", t("No turns in this period"), t("A turn is measured when a prompt is built for it, by “context” or by the proxy."));
  return [
    h(".tiles",
      tile(t("Retrieval hit rate"), percent(total.hit_rate), t("{hits} of {mentions} mentions of the past", total)),
      tile(t("Memory's share of the prompt"), percent(total.memory_share), t("over {n} turn|over {n} turns", { n: total.turns })),
      tile(t("Tokens saved"), compact(total.saved_tokens), total.saved_tokens < 0 ? t("the history is still shorter than the prompt") : t("{share} of the full history", { share: percent(total.saved_share) })),
      tile(t("Cost at cached prices"), percent(total.full_history_cost ? total.cost / total.full_history_cost : null), t("of the full history's cost")),
      tile(t("Negative feedback"), percent(total.negative_rate), t("{up} up, {down} down", total)),
    ),
    h(".grid",
      card(t("Retrieval hit rate"), t("When a reply mentioned something from the past, how often it was in the prompt."), daily(days, (day) => day.hit_rate, percent, { ceiling: 1 })),
      card(t("Negative feedback"), t("The share of thumbs that were down."), daily(days, (day) => day.negative_rate, percent, { tone: "question", ceiling: 1 })),
      card(t("Tokens saved"), t("Against sending the full history with every turn."), daily(days, (day) => day.saved_tokens, compact, { tone: "facts" })),
      card(t("Memory's share of the prompt"), t("Facts, summaries and recalled passages."), daily(days, (day) => day.memory_share, percent, { tone: "summaries", ceiling: 1 })),
      card(t("Cost of the prompts"), t("In input tokens. A provider bills the start that a prompt shares with the one before at a tenth."), prices(total)),
      card(t("Latency by stage"), t("Milliseconds to build a prompt: the median, and the 95th percentile."), stages(latency)),
      card(t("Sessions and grades"), null, pairs(
        [t("Sessions"), number(sessions.count)],
        [t("Turns in a session, median"), number(sessions.median_turns)],
        [t("Turns in a session, mean"), number(sessions.mean_turns)],
        [t("Minutes in a session, mean"), number(sessions.mean_minutes)],
        [t("Tasks completed"), ratio(total.completion_rate, total.completed, total.uncompleted)],
        [t("Graded prompts that held what was needed"), ratio(grades.rate, grades.present, grades.missing)],
      )),
    ),
  ];
}

function prices({ prompt_tokens: sent, saved_tokens: saved, cost, full_history_cost: fullCost }) {
  const list = table(t("Price"), t("With memory"), t("Full history"));
  list.body.append(list.row(t("Plain"), number(sent), number(sent + saved)), list.row(t("With caching"), number(cost), number(fullCost)));
  return [list.table, cost > fullCost && h("p.soft.small", t("The full history would have cost less. It caches well, so memory pays once it is long."))];
}

function ratio(rate, yes, no) {
  return [percent(rate), rate !== null && h("span.soft", ` (${number(yes)}/${number(yes + no)})`)];
}

function stages(latency) {
  const names = {
    index: t("Index"), history: t("History"), facts: t("Facts"), summaries: t("Summaries"),
    recall: t("Recall"), fitting: t("Fitting"), total: t("Total"),
  };
  const longest = Math.max(...Object.values(latency).map(({ p95 }) => p95)) || 1;
  const exact = (value) => number(value, { minimumFractionDigits: 1 });
  return h("ul.stages", Object.entries(latency).map(([name, { p50, p95 }]) =>
    h("li", names[name] ?? name, h("i", { vars: { share: p50 / longest, most: p95 / longest } }), h("strong", exact(p50)), h("span.soft", exact(p95)))));
}
