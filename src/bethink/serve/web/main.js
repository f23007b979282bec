// Chooses the page for the address, and shows it.

import { me, operations, resume } from "./core/api.js";
import { fill } from "./core/dom.js";
import { chooseLanguage, loadLanguage, t } from "./core/language.js";
import { address, link, takeInvitation } from "./core/router.js";
import { pageAt } from "./pages/index.js";
import { signIn } from "./pages/signin.js";
import { load } from "./parts/loading.js";
import { applyTheme } from "./parts/preferences.js";
import { replaceFrame, shell } from "./parts/shell.js";
import { empty } from "./parts/widgets.js";

const app = document.getElementById("app");
let leaving = new AbortController();

async function show() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const invitation = takeInvitation();
  if (invitation.language) chooseLanguage(invitation.language);
  await loadLanguage();
  const problem = await resume(invitation.key);
  if (signal.aborted) return;
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  const place = address();
  const page = pageAt(place);
  if (!me && !page?.open) {
    document.title = `${t("Sign in")} · bethink`;
    fill(app, signIn(problem));
    app.querySelector("input").focus();
    return;
  }
  const isAnothers = place.user === undefined ? place.page === "users" : place.user !== me?.user;
  if (me?.user && isAnothers) {
    location.replace(link({ user: me.user, page: "sessions" }));
    return;
  }
  const view = { ...place, signal, ...operations(place) };
  const { frame, heading, actions, body } = shell(view, page);
  document.title = [heading.textContent, place.user, "bethink"].filter(Boolean).join(" · ");
  replaceFrame(app, frame);
  load(body, () => {
    actions.replaceChildren();
    if (!page) return empty("search", t("There is no such page"), t("Choose one from the menu."));
    if (!page.allowed()) return empty("lock", t("This key cannot open this page"), t("Sign in with a key that has more rights."));
    return page.show({ ...view, actions });
  });
}

/** The second click of a double click would land on whatever the first has brought up. */
function ignoreSecondClick(event) {
  if (event.detail < 2 || !event.target.closest("button")) return;
  event.preventDefault();
  event.stopPropagation();
}

applyTheme();
addEventListener("click", ignoreSecondClick, { capture: true });
addEventListener("hashchange", show);
addEventListener("redraw", show);
show();
