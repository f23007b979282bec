import { may } from "../core/api.js";
import { h } from "../core/dom.js";
import { number } from "../core/format.js";
import { t } from "../core/language.js";
import { go, redraw } from "../core/router.js";
import { ask, rehearse } from "../parts/dialogs.js";
import { importing } from "../parts/importing.js";
import { counts, sessionsListed } from "../parts/receipts.js";
import { tiers } from "../parts/storage.js";
import { button, card, field, notice, select, tile } from "../parts/widgets.js";

const FORMATS = [["jsonl", "JSON Lines"], ["parquet", "Parquet"], ["csv", "CSV"], ["markdown", "Markdown"]];

export async function data(view) {
  const stats = await view.call("stats");
  return [
    h(".tiles",
      tile(t("Messages"), number(stats.messages), t("in {n} session|in {n} sessions", { n: stats.sessions })),
      tile(t("Facts"), number(stats.facts), t("and {n} case|and {n} cases", { n: stats.cases })),
      tile(t("Hidden"), number(stats.hidden), t("reset or expired")),
      tile(t("Jobs waiting"), number(stats.pending_jobs), t("{n} failed", { n: stats.failed_jobs })),
    ),
    tiers(stats),
    !may.write() && notice(t("This key can only read, so it cannot import, reset or erase.")),
    h(".grid", may.decide() && importing(view), exporting(view, stats), may.write() && [resetting(view, stats), erasing(view)]),
  ];
}

function exporting(view, stats) {
  const { user, download } = view;
  const format = select({}, FORMATS);
  const start = () => ask(view, {
    title: t("Export"),
    body: [
      h("p.soft", t("This is what the memory holds now.")),
      counts([[t("Messages"), stats.messages], [t("Sessions"), stats.sessions], [t("Facts"), stats.facts], [t("Cases"), stats.cases], [t("Summaries"), stats.summaries]]) || h("p", t("It is empty.")),
    ],
    confirm: t("Download"),
    action: () => download("export", { format: format.value }, `${user}.${format.value === "markdown" ? "md" : format.value}`),
  });
  return card(t("Export"), t("Download this memory. JSON Lines holds everything, and can be imported again."),
    field(t("Format"), format),
    h("footer", button(t("Preview the export"), start, { symbol: "download" })),
  );
}

function resetting(view, stats) {
  async function reset() {
    const [dry, listed] = await Promise.all([view.preview("reset"), sessionsListed(view)]);
    if (await rehearse(view, dry, { title: t("Reset this memory"), confirm: t("Reset"), listed })) redraw();
  }

  async function undo() {
    // The reset is named by its id, so that no other can be undone in its place.
    const { id, namespace } = await view.call("undo", { dry_run: true });
    const dry = await view.preview("undo", { reset: id });
    if (await rehearse(view, dry, { title: t("Undo the last reset"), confirm: t("Undo"), reach: { namespace } })) redraw();
  }

  return card(t("Reset"), t("Hide this memory, or the namespace that is chosen in the menu. It can be undone for some days, and is then deleted."),
    h("footer", button(t("Preview the reset"), reset), stats.hidden > 0 && button(t("Undo the last reset"), undo, { symbol: "undo" })),
  );
}

function erasing(view) {
  const { user, query: { namespace } } = view;
  const containing = h("input");

  async function start() {
    const text = containing.value;
    const whole = namespace ? t("Erase the namespace {name}", { name: namespace }) : t("Erase {name}", { name: user });
    const [dry, listed] = await Promise.all([view.preview("erase", text ? { containing: text } : { everything: true }), !text && sessionsListed(view)]);
    const done = await rehearse(view, dry, {
      title: text ? t("Erase the messages that hold “{text}”", { text }) : whole,
      confirm: t("Erase"),
      warning: t("This cannot be undone."),
      danger: true,
      typed: !text && user,
      listed,
      // A user with nothing left still has a name and an audit trail.
      ...(!text && !namespace && { matters: () => true }),
    });
    if (done && !text && !namespace) go({ page: "users" });
    else if (done) redraw();
  }

  return card(t("Erase"), t("Delete for good, with every fact, summary and vector that came of it."),
    field(t("Only the messages that hold this text"), containing, t("Leave it empty to erase everything.")),
    h("footer", button(t("Preview the erasure"), start, { kind: "danger", symbol: "erase" })),
  );
}
