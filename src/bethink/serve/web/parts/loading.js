// Shows what takes a request: a placeholder first, and then the result or the failure.

import { fill, h } from "../core/dom.js";
import { t } from "../core/language.js";
import { button, empty, quoted } from "./widgets.js";

const PAGE = 50;
const latest = new WeakMap();

/** Fills `target` with what `make` gives. Of several loads into one target, the last to start wins. */
export async function load(target, make) {
  const turn = Symbol();
  latest.set(target, turn);
  target.ariaBusy = "true";
  if (!target.firstChild) fill(target, h(".skeleton", { role: "progressbar", "aria-label": t("Loading") }, h("i"), h("i"), h("i")));
  let shown;
  try {
    shown = await make();
  } catch (error) {
    shown = empty("alert", t("That did not work"), error.message, quoted(error), button(t("Try again"), () => load(target, make)));
    shown.role = "alert";
  }
  if (latest.get(target) !== turn) return;
  fill(target, shown).ariaBusy = null;
  if (!document.activeElement.matches(".sidebar input")) target.querySelector("[data-focus]")?.focus();
}

export function loaded(make) {
  const target = h(".stack");
  load(target, make);
  return target;
}

/**
 * Adds a list's first page to `list`, and returns its size and a button for the next.
 * `fetchPage` takes `{limit, cursor}`. With `upwards`, each later item goes above the others.
 */
export async function paged(list, fetchPage, draw, { cursor, upwards, label = t("Show more") } = {}) {
  async function add() {
    const page = await fetchPage({ limit: PAGE, cursor });
    for (const item of page.items) list[upwards ? "prepend" : "append"](draw(item));
    more.hidden = !(cursor = page.next);
    return page.items.length;
  }
  const more = button(label, add, { kind: "more" });
  return { size: await add(), more };
}

/** Pages over a list that is already here, so that a long one is not drawn all at once. */
export function pagesOf(items) {
  return ({ limit, cursor = 0 }) => ({ items: items.slice(cursor, cursor + limit), next: cursor + limit < items.length && cursor + limit });
}
