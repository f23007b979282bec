import { may } from "../core/api.js";
import { h } from "../core/dom.js";
import { Failure } from "../core/errors.js";
import { t, told } from "../core/language.js";
import { link, redraw } from "../core/router.js";
import { ask, rehearse } from "../parts/dialogs.js";
import { paged, pagesOf } from "../parts/loading.js";
import { badge, button, empty, field, select, status, toast, when } from "../parts/widgets.js";

export async function cases(view) {
  const list = h(".stack");
  const { size, more } = await paged(list, pagesOf((await view.all("cases")).reverse()), (one) => drawn(view, one));
  return size ? [list, more] : empty("cases", t("No cases"), t("A case opens when the user reports a problem."));
}

function drawn(view, one) {
  const { user } = view;
  const step = (tried) => h("li", h(".row", h("bdi", tried.text), status(tried.outcome), may.decide() && button(t("Correct"), () => correctStep(view, one, tried), { kind: "plain" })));
  return h("article.card", { tabindex: -1, "data-focus": one.id === view.query.case },
    h(".row", status(one.status), one.reference && badge(one.reference, "accent"), h("span.soft.small.end", when(one.updated))),
    h("h2.said", one.problem),
    one.steps.length > 0 && h("ol.timeline", one.steps.map(step)),
    h(".row.small", one.sessions.map((session) => h("a", { href: link({ user, page: "conversation", session }) }, h("bdi", session)))),
    may.write() && h("footer",
      may.decide() && [
        button(t("Edit"), () => edit(view, one), { symbol: "edit" }),
        button(t("Add a step"), () => addStep(view, one), { symbol: "plus" }),
      ],
      button(t("Forget"), () => forget(view, one), { kind: "danger", symbol: "erase" }),
    ),
  );
}

function outcomeField(chosen, ...more) {
  const outcomes = [["proposed", t("It was only proposed")], ["failed", t("It failed")], ["verified", t("It worked, and solved the case")], ...more];
  return field(t("What came of it"), select({ name: "outcome" }, outcomes, chosen));
}

function correctStep(view, one, { text, outcome }) {
  const body = [h("p.said", h("strong", text)), outcomeField(outcome, ["removed", t("It is no step: remove it")])];
  return correct(view, one, t("Correct this step"), body, (values) => ({ step: text, ...values }));
}

function addStep(view, one) {
  return correct(view, one, t("Add a step"), [field(t("Step"), h("input", { name: "step", required: true })), outcomeField("proposed")], (values) => values);
}

function edit(view, one) {
  const before = { problem: one.problem, status: one.status === "solved" ? "solved" : "open" };
  const body = [
    field(t("Problem"), h("input", { name: "problem", value: before.problem, required: true })),
    field(t("Status"), select({ name: "status" }, ["open", "solved"].map((word) => [word, told(word)]), before.status)),
  ];
  return correct(view, one, t("Edit this case"), body, (values) => Object.fromEntries(Object.entries(values).filter(([name, value]) => value !== before[name])));
}

/** Asks for a correction, which `changes` reads from the fields, and makes it unless the case has moved on meanwhile. */
async function correct(view, one, title, body, changes) {
  const standing = (shown) => JSON.stringify(shown && [shown.problem, shown.status, shown.steps]);

  async function action(values, headers) {
    const asked = changes(values);
    if (!Object.keys(asked).length) return null;
    const now = (await view.all("cases")).find(({ id }) => id === one.id);
    if (standing(now) !== standing(one)) throw new Failure(t("This case has changed since it was shown, so nothing more was done. Close this to see it."), { code: "changed" });
    return view.call("correct_case", { id: one.id, ...asked }, headers);
  }

  const corrected = await ask(view, { title, body, confirm: t("Save"), action });
  if (!corrected) return;
  toast(t("Corrected. The case is now: {status}.", { status: told(corrected.status) }));
  redraw();
}

async function forget(view, one) {
  const words = { title: t("Forget this case"), confirm: t("Forget"), warning: t("This cannot be undone.") };
  const listed = [h("p.said", h("strong", one.problem)), h("p.soft.small", t("Its messages stay stored. To erase one too, forget it in its session."))];
  if (await rehearse(view, await view.preview("forget", { id: one.id }), { ...words, danger: true, listed })) redraw();
}
