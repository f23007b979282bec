// Dialogs, and the dry run that comes before anything that changes much.

import { fill, h } from "../core/dom.js";
import { moment, number, sentence } from "../core/format.js";
import { t, told } from "../core/language.js";
import { button, field, form, notice, pairs, submit } from "./widgets.js";

const MOST_LISTED = 20;

/** Resolves to what `action` returns for the dialog's fields, or to nothing if it is dismissed. */
export function ask({ title, body, confirm, danger, action }) {
  const problem = h("div", { role: "alert" });
  const cancel = button(confirm ? t("Cancel") : t("Close"), () => dialog.close());
  const proceed = confirm && submit(confirm, danger ? "destroy" : "primary");
  let result;

  async function run(values) {
    proceed.disabled = cancel.disabled = true;
    try {
      result = await action(values);
      dialog.close();
    } catch (error) {
      fill(problem, notice(error.message, "bad"));
    }
    proceed.disabled = cancel.disabled = false;
  }

  const content = form("stack", run, h("h2", title), body, problem, h("footer", cancel, proceed));
  const oncancel = (event) => cancel.disabled && event.preventDefault();
  const dialog = h("dialog", { "aria-label": title, oncancel }, content);
  document.body.append(dialog);
  dialog.showModal();
  dialog.querySelector("input")?.select();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(result);
    };
  });
}

/**
 * Shows what `run(true)` says would happen. Only if that is accepted does `run(false)` do it.
 * `typed` is a name that must be typed first. Resolves to whether it was done.
 */
export async function rehearse({ title, warning, confirm, danger, typed, run, describe = receipt, matters = hasCounts }) {
  const dry = await run(true);
  const heading = h("p.soft", t("This is a dry run. Nothing has changed yet."));
  if (!matters(dry)) {
    await ask({ title, body: [heading, describe(dry), h("p", t("There is nothing to do."))] });
    return false;
  }
  const proof = typed && field(t("Type “{name}” to confirm", { name: typed }), h("input", { name: "typed", required: true }));
  const action = (values) => {
    if (typed && values.typed.trim() !== typed.trim()) throw new Error(t("That is not the name."));
    return run(false);
  };
  const done = await ask({ title, confirm, danger, action, body: [heading, describe(dry), warning && notice(warning, danger ? "bad" : "warn"), proof] });
  if (done) await ask({ title: t("Done"), body: describe(done) });
  return Boolean(done);
}

export function counts(entries) {
  const listed = entries.filter(([, count]) => count);
  return listed.length > 0 && h(".counts", listed.map(([name, count]) => h("div", h("strong", number(count)), h("span.soft", name))));
}

function hasCounts(dry) {
  return Object.values(dry.counts).some(Boolean);
}

function receipt(given) {
  return [
    counts(Object.entries(given.counts).map(([kind, count]) => [sentence(told(kind)), count])),
    given.matches.length > 0 && h("ul.small", given.matches.slice(0, MOST_LISTED).map((match) => h("li", h("bdi", match.text ?? t("Hidden"))))),
    given.matches.length > MOST_LISTED && h("p.soft.small", "…"),
    (given.id || given.undo_until) && pairs(
      given.id && [t("Receipt"), h("code", given.id)],
      given.scrub && [t("Removal from the files"), given.scrub === "done" ? t("Done") : t("Under way")],
      given.undo_until && [t("Can be undone until"), moment(given.undo_until)],
    ),
    given.notes.filter((note) => !note.includes("sources=True")).map((note) => h("p.soft.small", told(note))),
  ];
}
