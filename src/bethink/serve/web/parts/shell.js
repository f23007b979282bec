// The frame around every page: the menu, the heading and who is signed in.

import { leave, me } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { number } from "../core/format.js";
import { t, told } from "../core/language.js";
import { go, link, redraw } from "../core/router.js";
import { TENANT_PAGES, USER_PAGES } from "../pages/index.js";
import { icon } from "./icons.js";
import { preferences } from "./preferences.js";
import { avatar, badge, button, form, typing } from "./widgets.js";

export const brand = () => h("a.brand", { href: "#/users" }, h("img", { src: "icon.svg", alt: "" }), "bethink");

export function shell(view, page) {
  const heading = h("h1", { tabindex: -1 }, page?.title() ?? t("Not found"));
  const [actions, body] = [h(".row"), h(".stack")];
  const user = view.user ?? me?.user ?? undefined;
  const toggle = h("button.button.quiet", { "aria-label": t("Menu"), "aria-expanded": "false" }, icon("menu"));
  toggle.onclick = () => (toggle.ariaExpanded = frame.classList.toggle("menu-open"));
  const trail = view.user !== undefined && h("p.trail", h("bdi", view.user), view.query.namespace && badge(view.query.namespace, "accent"));
  const frame = h(".frame",
    h("header.topbar", brand(), toggle),
    h("aside.sidebar", brand(), menu(view, TENANT_PAGES, t("Tenant")), me && user !== undefined && userMenu(view, user), account()),
    h("main", h("header.heading", h("div", trail, heading, page && h("p.soft", page.about())), actions), body),
  );
  return { frame, heading, actions, body };
}

function menu(view, pages, label, user) {
  const offered = Object.entries(pages).filter(([, page]) => !page.under && (me ? page.allowed() : page.open));
  const current = view.user === user && (pages[view.page]?.under ?? view.page);
  const onclick = ({ currentTarget }) => currentTarget.hash === location.hash && redraw();
  const entry = ([name, page]) =>
    h("a", { href: link({ user, page: name }), "aria-current": name === current && "page", "data-page": name, onclick }, icon(page.icon), page.title());
  return h("nav", { "aria-label": label }, offered.map(entry));
}

function userMenu(view, user) {
  const pages = menu(view, USER_PAGES, t("User"), user);
  if (view.user !== undefined) {
    const waiting = pages.querySelector("[data-page=review]").appendChild(h("span.waiting"));
    const count = ({ items }) => fill(waiting, items.length > 0 && badge(items.length > 99 ? "99+" : number(items.length), "warn"));
    // The page itself reports a server that fails.
    const recount = () => view.call("review", { limit: 100 }).then(count, () => {});
    addEventListener("decided", recount, { signal: view.signal });
    recount();
  }
  return h(".whose", h(".who", avatar(user), h("bdi", { title: user }, user)), namespaceBox(view, user), pages);
}

/** It applies as it is typed, and the page is out of reach meanwhile, so nothing acts on another namespace than it shows. */
function namespaceBox(view, user) {
  function apply(namespace) {
    // The rest of the address names records of the namespace that is left.
    const page = view.user === undefined || view.page === "conversation" ? "sessions" : view.page;
    history.replaceState(null, "", link({ user, page, namespace }));
    redraw();
  }
  const named = { name: "namespace", placeholder: t("All namespaces"), "aria-label": t("Namespace") };
  const box = h("input", { ...named, value: view.query.namespace, ...typing(apply) });
  box.addEventListener("input", () => {
    for (const part of box.closest(".frame").querySelectorAll("main, nav")) part.inert = true;
  });
  return form("", () => apply(box.value.trim()), box);
}

/** Puts a frame in the place of the last one. Whoever is typing a namespace can go on. */
export function replaceFrame(app, frame) {
  const typed = document.activeElement.matches(".sidebar input") && document.activeElement;
  const box = typed && frame.querySelector(".sidebar input");
  const isGoingOn = box && box.value === typed.value.trim();
  if (isGoingOn && app.querySelector(".menu-open")) frame.querySelector(".topbar button").click();
  fill(app, frame);
  scrollTo(0, 0);
  if (!isGoingOn) return frame.querySelector("h1").focus({ preventScroll: true });
  box.value = typed.value;
  box.focus();
  box.setSelectionRange(typed.selectionStart, typed.selectionEnd);
}

function account() {
  const rights = me && [told(me.right), me.store_wide && t("store-wide"), me.user && t("one user")].filter(Boolean).join(" · ");
  function leaveAddress() {
    history.replaceState(null, "", "#/users");
    leave();
  }
  const signOut = button(h("span.unseen", t("Sign out")), leaveAddress, { kind: "quiet", symbol: "leave" });
  signOut.title = t("Sign out");
  return h("footer.account",
    preferences(),
    me ? h(".row.apart", h("div", h("bdi", me.tenant), h("p.soft.small", rights)), signOut) : h("a.button", { href: "#/users" }, t("Sign in")),
  );
}
