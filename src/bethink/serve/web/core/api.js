// The key, what it may do, and every request to the server.

import { failure } from "./errors.js";
import { redraw } from "./router.js";

export const ROOT = new URL("..", location.href);
const STORED = "bethink.key";
const PREVIEW = "X-Bethink-Preview";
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
  if (!/^[!-~]+$/.test(key)) throw failure({ code: "invalid_api_key" });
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

/** Returns a header with which the server runs a write once, however often it is sent. */
export function once() {
  return { "Idempotency-Key": crypto.getRandomValues(new Uint32Array(4)).join("-") };
}

/** Returns the response, whatever its status, unless the key was refused. */
export async function send(path, { body, method = "POST", headers, signal, key } = {}) {
  const sent = { method, signal, body: body instanceof Blob ? body : JSON.stringify(body) };
  // The audit trail then names a person, and not the application whose key they use.
  const actor = me && !me.user && !key && { "X-Bethink-Actor": "operator" };
  sent.headers = { ...headers, ...actor, Authorization: `Bearer ${key ?? sessionStorage.getItem(STORED)}` };
  const response = await fetch(new URL(`v1/${path}`, ROOT), sent).catch((error) => {
    throw signal?.aborted ? error : failure({ code: "unreachable" });
  });
  // An upstream's refusal of the server's own key is a 401 too.
  if (response.status !== 401 || !response.headers.has("WWW-Authenticate")) return response;
  const refusal = failure({ code: "invalid_api_key" });
  if (!key) {
    dismissal = refusal.message;
    leave();
  }
  throw refusal;
}

/** As `send`, but throws a `Failure` unless the request succeeded. */
export async function request(path, options) {
  const response = await send(path, options);
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  throw failure(error ?? {}, response.status);
}

function read(response) {
  return response.json().catch(() => Promise.reject(failure({ code: "unreachable" })));
}

/** The operations for one page. A bare name is an operation on its user, or else on the tenant. */
export function operations({ user, query }) {
  const whose = user === undefined ? {} : { user, namespace: query.namespace || undefined };
  const path = (name) => (name.includes("/") ? name : `${user === undefined ? "tenant" : "memory"}/${name}`);
  const post = (name, body, headers) => request(path(name), { body: name.includes("/") ? body : { ...whose, ...body }, headers });
  const call = async (name, body = {}, headers = {}) => read(await post(name, body, headers));

  /** Returns a dry run's receipt, with `commit`, which the server refuses if it would now do anything else. */
  async function preview(name, body = {}) {
    const response = await post(name, { ...body, dry_run: true });
    const commit = (headers) => call(name, body, { ...headers, [PREVIEW]: response.headers.get(PREVIEW) });
    return { ...(await read(response)), commit };
  }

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

  /** An option that is a list is given once for each of its values. */
  async function upload(file, options) {
    const given = Object.entries({ ...whose, ...options }).flatMap(([name, values]) => [values].flat().map((value) => [name, value]));
    const search = new URLSearchParams(given.filter(([, value]) => value !== undefined));
    return read(await request(`${path("import")}?${search}`, { body: file }));
  }

  return { call, preview, all, download, upload };
}
