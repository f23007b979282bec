// Dialogs, and the dry run that comes before anything that changes much.

import { me, once } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { t } from "../core/language.js";
import { redraw } from "../core/router.js";
import { hasCounts, receipt } from "./receipts.js";
import { button, field, form, notice, pairs, problem, submit, toast } from "./widgets.js";

/** After these, trying again cannot help. */
const FINAL = ["preview_outdated", "idempotency_mismatch", "not_found", "changed"];

/**
 * Resolves to what `action` returns, or to nothing if the dialog is dismissed or its page has been left.
 * `action` gets the fields, and headers that make a repeated request do nothing more. `reach` is as `whose` takes it.
 */
export function ask(view, { title, body, confirm, danger, reach, action }) {
  if (view.signal.aborted) return Promise.resolve();
  const headers = once();
  const report = h("div", { role: "alert" });
  const cancel = button(confirm ? t("Cancel") : t("Close"), () => dialog.close());
  const proceed = confirm && submit(confirm, danger ? "destroy" : "primary");
  let result;
  let isPageStale = false;

  async function run(values) {
    if (!proceed || proceed.disabled || proceed.hidden) return;
    proceed.disabled = cancel.disabled = true;
    try {
      result = await action(values, headers);
      if (!dialog.open) toast(t("Done: {title}", { title }));
      dialog.close();
    } catch (error) {
      if (dialog.open) fill(report, problem(error));
      else toast([title, problem(error)], "bad");
      proceed.hidden = FINAL.includes(error.code);
      if (proceed.hidden) fill(cancel, t("Close"));
      isPageStale ||= proceed.hidden || error.code === "unreachable";
    }
    proceed.disabled = cancel.disabled = false;
  }

  const content = form("stack", run, h("h2", title), whose(view, reach), body, report, h("footer", cancel, proceed));
  const oncancel = (event) => cancel.disabled && event.preventDefault();
  const dialog = h("dialog", { "aria-label": title, oncancel }, content);
  document.body.append(dialog);
  dialog.showModal();
  (dialog.querySelector("input") ?? cancel).focus();
  dialog.querySelector("input")?.select();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(view.signal.aborted ? undefined : result);
      if (isPageStale && !result && !view.signal.aborted) redraw();
    };
  });
}

/**
 * Shows a dry run, as `view.preview` returns it, and commits it only if it is accepted. `listed` says more of what goes.
 * `typed` is a name that must be typed first. Resolves to whether it was done while its page was still shown.
 */
export async function rehearse(view, dry, { title, warning, confirm, danger, typed, reach, listed, describe = receipt, matters = hasCounts }) {
  const heading = h("p.soft", t("This is a dry run. Nothing has changed yet."));
  if (!matters(dry)) {
    await ask(view, { title, reach, body: [heading, describe(dry), h("p", t("There is nothing to do."))] });
    return false;
  }
  const proof = typed && field(t("Type “{name}” to confirm", { name: typed }), h("input", { name: "typed", required: true }));

  async function action(values, headers) {
    if (typed && values.typed.trim() !== typed.trim()) throw new Error(t("That is not the name."));
    const outcome = await dry.commit(headers);
    dispatchEvent(new Event("committed"));
    return outcome;
  }

  const body = [heading, describe(dry), listed, warning && notice(warning, danger ? "bad" : "warn"), proof];
  const done = await ask(view, { title, confirm, danger, reach, action, body });
  if (done) await ask(view, { title: t("Done: {title}", { title }), reach, body: describe(done) });
  return Boolean(done) && !view.signal.aborted;
}

/** Names what a dialog acts on. By default that is the page's namespace with all within it; `exact` leaves those out. */
function whose({ user, query }, { namespace = query.namespace, exact, session, store } = {}) {
  if (user === undefined) return h(".whom", pairs([t("Tenant"), store ? t("All tenants") : h("bdi", me.tenant)]));
  const whole = namespace ? t("{namespace}, and all within it", { namespace }) : t("All namespaces");
  return h(".whom", pairs(
    [t("User"), h("bdi", user)],
    [t("Namespace"), h("bdi", exact ? namespace || t("None (the top level)") : whole)],
    session && [t("Session"), h("bdi", session)],
  ));
}
