// What the two queues share: one decision at a time, and a way to take the last one back.

import { fill, h } from "../core/dom.js";
import { t } from "../core/language.js";
import { button, problem } from "./widgets.js";

const PAUSE_MILLISECONDS = 500;

/**
 * Returns a bar that tells of the last decision, and `decide`, which makes one in `queue`.
 * A decision's `work` resolves to `{words, undo}`, or to nothing if it was called off. So does its `undo`.
 * `refresh` draws the queue again, whatever the outcome.
 */
export function decisions(queue, refresh) {
  const bar = h(".outcome.row", { role: "status" });
  let isBusy = false;

  async function decide(work, event) {
    if (isBusy) return;
    isBusy = true;
    try {
      const outcome = await work();
      if (outcome) fill(bar, h("span", outcome.words), outcome.undo && button(t("Undo"), (click) => decide(outcome.undo, click), { symbol: "undo", key: "u" }));
    } catch (error) {
      fill(bar, problem(error));
    }
    await refresh();
    if (event.detail) pause(queue);
    isBusy = false;
  }

  return { bar, decide };
}

/** The next item's buttons appear under the pointer, where a second click would decide it unread. */
function pause(queue) {
  const buttons = [...queue.querySelectorAll("button[aria-keyshortcuts]")];
  for (const one of buttons) one.disabled = true;
  setTimeout(() => buttons.forEach((one) => (one.disabled = false)), PAUSE_MILLISECONDS);
}
