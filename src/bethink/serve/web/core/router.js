// Addresses. All of one is in the fragment, which a browser sends to no server.

/** `#/users/NAME/facts?fact=ID` is a page about one user, and `#/quality` is about the tenant. */
export function address() {
  const [path, search] = location.hash.slice(2).split("?");
  const query = Object.fromEntries(new URLSearchParams(search));
  const [first, name, page] = path.split("/");
  if (first !== "users" || !name) return { page: first || "users", query };
  try {
    return { user: decodeURIComponent(name), page: page || "sessions", query };
  } catch {
    return { page: path, query };
  }
}

/** A link keeps the namespace for as long as it keeps the user. */
export function link({ user, page, ...query }) {
  const here = address();
  if (user !== undefined && user === here.user) query = { namespace: here.query.namespace, ...query };
  const search = new URLSearchParams(Object.entries(query).filter(([, value]) => value)).toString();
  const path = user === undefined ? page : `users/${encodeURIComponent(user)}/${page}`;
  return `#/${path}${search && `?${search}`}`;
}

export function go(place) {
  if (location.hash === link(place)) redraw();
  else location.hash = link(place);
}

/** Notes a page's state in the address, without drawing the page again. */
export function note(changes) {
  const { query, ...place } = address();
  history.replaceState(null, "", link({ ...query, ...changes, ...place }));
}

export function redraw() {
  dispatchEvent(new Event("redraw"));
}

/** `bethink demo` passes a key and a language in the fragment. They are taken out of the address at once. */
export function takeInvitation() {
  const { key, language } = address().query;
  if (key || language) note({ key: null, language: null });
  return { key, language };
}
