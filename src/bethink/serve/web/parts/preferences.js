// The choice of language and of light or dark.

import { h } from "../core/dom.js";
import { chooseLanguage, language, t } from "../core/language.js";
import { redraw } from "../core/router.js";
import { select } from "./widgets.js";

const STORED = "bethink.theme";

export function applyTheme() {
  document.documentElement.dataset.theme = localStorage.getItem(STORED) ?? "system";
}

export function preferences() {
  function speak({ target }) {
    chooseLanguage(target.value);
    redraw();
  }
  function paint({ target }) {
    localStorage.setItem(STORED, target.value);
    applyTheme();
  }
  const themes = [["system", t("Automatic")], ["light", t("Light")], ["dark", t("Dark")]];
  return h(".preferences",
    select({ "aria-label": t("Language"), onchange: speak }, [["en", "English"], ["zh", "中文"]], language),
    select({ "aria-label": t("Theme"), onchange: paint }, themes, document.documentElement.dataset.theme),
  );
}
