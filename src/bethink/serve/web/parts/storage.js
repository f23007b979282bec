// Importing and storage, which a user's page and the tenant's both offer.

import { h } from "../core/dom.js";
import { bytes, number } from "../core/format.js";
import { t, told } from "../core/language.js";
import { redraw } from "../core/router.js";
import { counts, rehearse } from "./dialogs.js";
import { button, card, checkbox, field } from "./widgets.js";

const MOST_LISTED = 8;

export function tiers({ tiers: { database, archive } }, ...more) {
  const shown = [["memory", t("Database"), database], ["summaries", t("Archive"), archive]];
  return card(t("Storage by tier"), t("Notes and hidden messages count too. What goes unused can move to the archive, where recall still reaches it."),
    h(".bar", { "aria-hidden": "true" }, shown.map(([tone, , tier]) => tier.messages > 0 && h(`i.${tone}`, { vars: { size: tier.messages } }))),
    h("ul.legend", shown.map(([tone, name, tier]) =>
      h("li", h(`i.${tone}`), name, h("strong", t("{n} message|{n} messages", { n: tier.messages })), tier.bytes !== null && h("span.soft", bytes(tier.bytes))))),
    more,
  );
}

export function importing({ user, upload }) {
  const file = h("input", { type: "file" });
  const other = h("input", { placeholder: user ?? "me" });
  const revive = checkbox(t("Take messages that were erased here earlier"));

  async function start() {
    if (!file.files.length) throw new Error(t("Choose a file first."));
    const options = { [user === undefined ? "default_user" : "source_user"]: other.value, revive: revive.control.checked };
    const done = await rehearse({
      title: t("Import {name}", { name: file.files[0].name }),
      confirm: t("Import"),
      run: (dry) => upload(file.files[0], { ...options, dry_run: dry }),
      describe: report,
      matters: ({ stored }) => stored > 0,
    });
    if (done) redraw();
  }

  return card(t("Import"), t("ChatGPT, Claude, mem0, ShareGPT, OpenAI messages, CSV or a bethink export. What is already here is skipped."),
    field(t("File"), file),
    field(user === undefined ? t("Who gets the records that name nobody") : t("What the file calls this user"), other),
    revive,
    h("footer", button(t("Preview the import"), start, { symbol: "upload" })),
  );
}

function report({ stored, duplicates, erased, expired, bad, problems, users, others }) {
  const left = Object.values(others).reduce((sum, count) => sum + count, 0);
  const names = Object.entries(users).filter(([, count]) => count);
  return [
    counts([[t("New"), stored], [t("Already here"), duplicates], [t("Erased earlier"), erased], [t("Expired"), expired], [t("Other users'"), left], [t("Unreadable"), bad]]),
    names.length > 0 && h("p.soft.small", names.slice(0, MOST_LISTED).map(([name, count]) => `${name} (${number(count)})`).join(", "), names.length > MOST_LISTED && ", …"),
    problems.slice(0, MOST_LISTED).map(({ position, reason }) => h("p.small", h("code", position), " ", told(reason))),
  ];
}
