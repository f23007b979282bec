import { h } from "../core/dom.js";
import { t } from "../core/language.js";
import { link } from "../core/router.js";
import { paged, pagesOf } from "../parts/loading.js";
import { badge, empty, status, when } from "../parts/widgets.js";

export async function cases({ user, all }) {
  const list = h(".stack");
  const draw = (one) => h("article.card",
    h(".row", status(one.status), one.reference && badge(one.reference, "accent"), h("span.soft.small.end", when(one.updated))),
    h("h2.said", one.problem),
    one.steps.length > 0 && h("ol.timeline", one.steps.map((step) => h("li", h(".row", h("bdi", step.text), status(step.outcome))))),
    h(".row.small", one.sessions.map((session) => h("a", { href: link({ user, page: "conversation", session }) }, h("bdi", session)))),
  );
  const { size, more } = await paged(list, pagesOf((await all("cases")).reverse()), draw);
  return size ? [list, more] : empty("cases", t("No cases"), t("A case opens when the user reports a problem."));
}
