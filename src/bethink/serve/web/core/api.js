// The key, what it may do, and every request to the server.

import { sentence } from "./format.js";
import { t, told } from "./language.js";
import { redraw } from "./router.js";

export const ROOT = new URL("..", location.href);
const STORED = "bethink.key";
const RIGHTS = ["read", "write", "admin"];

/** What the server says of the key, or null while nobody is signed in. */
export let me = null;
let dismissal = null;

export const may = {
  write: () => RIGHTS.indexOf(me.right) >= RIGHTS.indexOf("write"),
  admin: () => me.right === "admin",
  decide: () => may.write() && !me.user,
};

/** The key lasts as long as the tab does. */
export async function enter(key) {
  if (!/^[!-~]+$/.test(key)) throw new Error(t("That key is not valid, or it was revoked."));
  me = await (await request("me", { key })).json();
  sessionStorage.setItem(STORED, key);
}

export function leave() {
  sessionStorage.removeItem(STORED);
  me = null;
  redraw();
}

/** Signs in with a given key or the tab's own. Returns why nobody is signed in, if there is a reason. */
export async function resume(given) {
  const key = given ?? (me ? null : sessionStorage.getItem(STORED));
  const reason = key ? await enter(key).catch((error) => error.message) : dismissal;
  dismissal = null;
  return reason;
}

export async function request(path, { body, method = "POST", headers, signal, key } = {}) {
  const sent = { method, signal, body: body instanceof Blob ? body : JSON.stringify(body) };
  // The audit trail then names a person, and not the application whose key they use.
  const actor = me && !me.user && { "X-Bethink-Actor": "operator" };
  sent.headers = { ...headers, ...actor, Authorization: `Bearer ${key ?? sessionStorage.getItem(STORED)}` };
  const response = await fetch(new URL(`v1/${path}`, ROOT), sent).catch((error) => {
    throw signal?.aborted ? error : new Error(t("The server cannot be reached."));
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  // An upstream's refusal of the server's own key is a 401 too.
  if (response.status === 401 && response.headers.has("WWW-Authenticate")) {
    const message = t("That key is not valid, or it was revoked.");
    if (!key) {
      dismissal = message;
      leave();
    }
    throw new Error(message);
  }
  throw new Error(error?.message ? sentence(told(error.message)) : `${response.status} ${response.statusText}`);
}

/** The operations for one page. A bare name is an operation on its user, or else on the tenant. */
export function operations({ user, query }) {
  const whose = user === undefined ? {} : { user, namespace: query.namespace || undefined };
  const path = (name) => (name.includes("/") ? name : `${user === undefined ? "tenant" : "memory"}/${name}`);
  const post = (name, body) => request(path(name), { body: name.includes("/") ? body : { ...whose, ...body } });
  const call = async (name, body = {}) => (await post(name, body)).json();

  async function all(name, body) {
    const items = [];
    for (let cursor; cursor !== null; ) {
      const page = await call(name, { ...body, limit: 1000, cursor });
      items.push(...page.items);
      cursor = page.next;
    }
    return items;
  }

  async function download(name, body, filename) {
    const href = URL.createObjectURL(await (await post(name, body)).blob());
    Object.assign(document.createElement("a"), { href, download: filename }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }

  async function upload(file, options) {
    const given = Object.entries({ ...whose, ...options }).filter(([, value]) => value);
    return (await request(`${path("import")}?${new URLSearchParams(given)}`, { body: file })).json();
  }

  return { call, all, download, upload };
}
