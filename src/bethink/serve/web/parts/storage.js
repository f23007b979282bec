// Where messages are kept, which a user's page and the tenant's both show.

import { h } from "../core/dom.js";
import { bytes } from "../core/format.js";
import { t } from "../core/language.js";
import { card } from "./widgets.js";

export function tiers({ tiers: { database, archive } }, ...more) {
  const shown = [["memory", t("Database"), database], ["summaries", t("Archive"), archive]];
  return card(t("Storage by tier"), t("Notes and hidden messages count too. What goes unused can move to the archive, where recall still reaches it."),
    h(".bar", { "aria-hidden": "true" }, shown.map(([tone, , tier]) => tier.messages > 0 && h(`i.${tone}`, { vars: { size: tier.messages } }))),
    h("ul.legend", shown.map(([tone, name, tier]) =>
      h("li", h(`i.${tone}`), name, h("strong", t("{n} message|{n} messages", { n: tier.messages })), tier.bytes !== null && h("span.soft", bytes(tier.bytes))))),
    more,
  );
}
