import { enter } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { t } from "../core/language.js";
import { redraw } from "../core/router.js";
import { preferences } from "../parts/preferences.js";
import { brand } from "../parts/shell.js";
import { field, form, notice, problem, submit } from "../parts/widgets.js";

export function signIn(reason) {
  const report = h("div", { role: "alert" }, reason && notice(reason, "bad"));
  // It has no name, so no form could ever put it in an address.
  const key = h("input", { type: "password", required: true, placeholder: "bk_…" });
  const attempt = () => enter(key.value.trim()).then(redraw, (error) => fill(report, problem(error)));
  return h("main.signin",
    brand(),
    form("card", attempt,
      h("header", h("h1", t("Sign in")), h("p.soft", t("See what is remembered, correct it, and find out why something was forgotten."))),
      field(t("API key"), key, t("It is kept in this tab only.")),
      report,
      submit(t("Sign in")),
      h("p.soft.small", t("The server printed a key when it first started. To make another:")),
      h("pre.command", "bethink keys create --right admin"),
    ),
    preferences(),
  );
}
