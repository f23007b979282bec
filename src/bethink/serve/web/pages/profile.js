import { h } from "../core/dom.js";
import { day } from "../core/format.js";
import { t } from "../core/language.js";
import { link } from "../core/router.js";
import { slotName } from "../parts/facts.js";
import { loaded, paged, pagesOf } from "../parts/loading.js";
import { statedLines } from "../parts/prompt.js";
import { badge, card } from "../parts/widgets.js";

const KINDS = ["constraint", "preference", "circumstance", "decision", "canon", "record"];

export async function profile(view) {
  const [known, { report }] = await Promise.all([view.all("facts"), view.call("context", { messages: "…", session: `new-${Date.now()}`, trace: false })]);
  const standing = report.stated.filter(({ why }) => why !== "related");
  const ofKind = (kind) => known.filter(({ slot }) => slot === kind).reverse();
  const listed = (facts) => loaded(() => sentences(view, facts, new Set(standing.map(({ id }) => id))));
  const [instructions, front] = [ofKind("instruction"), standing.filter(({ why }) => why !== "instruction")];
  const kinds = KINDS.filter((kind) => ofKind(kind).length);
  return h(".split.even",
    h(".stack",
      card(t("Standing instructions"), instructions.length ? t("The model is told to follow these, below your system text. Open one to edit or forget it.") : t("None yet. The user sets one by saying, for example, “From now on, answer briefly”."),
        instructions.length > 0 && listed(instructions)),
      card(t("In every prompt"), front.length ? t("These lines arrive whatever is asked.") : t("Nothing yet."), statedLines(view, front)),
    ),
    h(".stack",
      kinds.map((kind) => card(slotName(kind), null, listed(ofKind(kind)))),
      !kinds.length && card(t("Sentences that will matter later"), t("None yet. An allergy, a budget or a decision is kept here in the user's own words, and arrives when a request bears on it.")),
    ),
  );
}

async function sentences({ user }, facts, standing) {
  const list = h("ul.lines");
  const draw = ({ id, value, since, speaker, namespace }) => h("li",
    h("a.said", { href: link({ user, page: "facts", fact: id }) }, value),
    h("p.row.soft.small", day(since), speaker && h("bdi", speaker), namespace && badge(namespace, "accent"), standing.has(id) && badge(t("In every prompt"), "good")),
  );
  return [list, (await paged(list, pagesOf(facts), draw)).more];
}
