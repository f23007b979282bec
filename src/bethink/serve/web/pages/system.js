import { may, me } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { bytes, number, sentence } from "../core/format.js";
import { t, told } from "../core/language.js";
import { link, redraw } from "../core/router.js";
import { rehearse } from "../parts/dialogs.js";
import { importing } from "../parts/importing.js";
import { load, loaded, paged } from "../parts/loading.js";
import { tiers } from "../parts/storage.js";
import { button, card, notice, quoted, status, table, tile, toast } from "../parts/widgets.js";

export function system(view) {
  fill(view.actions, button(t("Refresh"), redraw));
  return [
    me.store_wide ? loaded(() => storage(view)) : notice(t("All tenants share the store, so only a key made with --store-wide sees its size.")),
    may.admin() && [loaded(() => jobs(view)), h(".grid", importing(view), me.store_wide && health(view))],
  ];
}

async function storage(view) {
  const stats = await view.call("store/stats");
  const offer = (name, title, more) => button(title, async () => {
    if (await rehearse(view, await view.preview(name), { title, confirm: t("Go ahead"), reach: { store: true }, ...more })) redraw();
  });
  return [
    h(".tiles",
      tile(t("Users"), number(stats.users), t("in all tenants")),
      tile(t("Messages"), number(stats.messages), t("in {n} session|in {n} sessions", { n: stats.sessions })),
      tile(t("Jobs waiting"), number(stats.pending_jobs), t("{n} message not read yet|{n} messages not read yet", { n: stats.unread })),
      tile(t("Failed jobs"), number(stats.failed_jobs), stats.failed_jobs ? t("listed below") : t("all is well")),
    ),
    tiers(stats,
      h("p.soft.small", t("Active users' indexes take {size} in this process.", { size: bytes(stats.index_bytes) }), " ", !me.archive && t("To use the archive, set “archive” in the server's settings.")),
      may.admin() && h("footer",
        me.archive && offer("store/archive", t("Archive idle messages")),
        offer("store/sweep", t("Delete what has expired"), { danger: true, warning: t("This cannot be undone.") }),
      ),
    ),
  ];
}

async function jobs({ call }) {
  const list = table(t("Status"), t("Job"), t("User"), t("Attempts"), t("Error"));
  const whose = ({ tenant, user }) => (tenant === me.tenant ? h("a", { href: link({ user, page: "sessions" }) }, h("bdi", user)) : h("bdi", `${tenant} / ${user}`));
  const draw = (job) => list.row(status(job.status), [told(job.kind), " ", h("code", job.message_id)], whose(job), number(job.attempts), job.error && fault(job));
  const { size, more } = await paged(list.body, (page) => call(me.store_wide ? "store/jobs" : "tenant/jobs", page), draw);

  async function retry() {
    toast(t("{n} job was queued again.|{n} jobs were queued again.", { n: (await call("store/retry")).jobs }));
    redraw();
  }

  const shown = card(t("Unfinished jobs"), size ? t("The failed ones are first. Run the health checks, mend the cause, and retry.") : t("There are none. Everything has been embedded and read."), size > 0 && [list.table, more]);
  if (size && me.store_wide) shown.firstChild.append(button(t("Retry the failed jobs"), retry, { symbol: "undo" }));
  return shown;
}

function fault({ kind, error }) {
  const effects = {
    embed: t("The embedder failed, so this message is found only by its words."),
    extract: t("The LLM gave no usable answer, so only the built-in reader has read this message."),
  };
  return [h("p", effects[kind] ?? t("The last attempt failed.")), quoted({ quoted: told(error) })];
}

function health({ call }) {
  const results = h(".stack");
  const draw = (check) => h("div", h(".row", status(check.ok ? "ok" : "failed"), h("strong", check.name === "llm" ? "LLM" : sentence(told(check.name)))), h("p.soft.small", told(check.detail)), check.advice && h("p.small", told(check.advice)));
  return card(t("Health"), t("Checks the store, the archive, the jobs and each model. An LLM is sent one short prompt."),
    results,
    h("footer", button(t("Run the checks"), () => load(results, async () => (await call("store/doctor")).map(draw)))),
  );
}
