// How a page speaks to the proxy as one of its clients would.

import { me } from "../core/api.js";

/** Returns the headers for a page's namespace, and for whichever of the other choices are given. */
export function proxyHeaders({ query }, { session, timezone, bases, memory, transcript }) {
  const headers = {
    [me.session_header]: session,
    "X-Bethink-Namespace": query.namespace,
    "X-Bethink-Timezone": timezone,
    "X-Bethink-Knowledge": bases?.join(","),
    "X-Bethink-Memory": memory,
    "X-Bethink-Transcript": transcript,
  };
  return Object.fromEntries(Object.entries(headers).filter(([, value]) => value).map(([name, value]) => [name, encodeURIComponent(value)]));
}
