// Failures in plain words. The server's error code chooses them, so they are in the console's language.

import { sentence } from "./format.js";
import { language, t, told } from "./language.js";

const WORDING = {
  invalid_request: () => t("The server refused this, and changed nothing."),
  user_required: () => t("No user is named. Open a user first."),
  context_length_exceeded: () => t("The prompt does not fit the window. Use a larger window, or less text."),
  invalid_api_key: () => t("That key is not valid, or it was revoked."),
  forbidden: () => t("This key may not do that. Sign in with one that has more rights."),
  forbidden_host: () => t("The server does not answer under this name. Add it to the setting “hosts”."),
  forbidden_origin: () => t("The server does not accept this page's address. Add it to the setting “origins”."),
  not_found: () => t("It is not there any more. Reload the page to see what is."),
  method_not_allowed: () => t("The server does not know this request. Reload the page."),
  conflict: () => t("Another record has that id, so nothing was changed."),
  idempotency_in_progress: () => t("The first attempt is still running. Try again in a moment to see its outcome."),
  idempotency_mismatch: () => t("An earlier attempt went through, with other values. Close this to see its outcome."),
  preview_outdated: () => t("The memory has changed since this preview, so nothing was done. Close this, and preview it again."),
  too_large: () => t("That is larger than the server accepts. Send less at a time."),
  rate_limited: () => t("This key has made too many requests. Wait a minute, and try again."),
  internal_error: () => t("The server failed. Its log says where."),
  not_configured: () => t("The server is not set up for this."),
  upstream_failed: () => t("The model's server failed, or its reply was cut off. Try again, or check that server."),
  upstream_timeout: () => t("The model's server did not answer in time. Try again, or check that server."),
  model_unavailable: () => t("The embedder or the LLM failed. The health checks under “Jobs and storage” say why."),
  store_unavailable: () => t("The store cannot be reached. Try again in a moment."),
  unreachable: () => t("No answer came from the server. Check that it is running, and try again: nothing is done twice."),
};
/** The server's own words would only repeat ours. */
const SELF_EXPLAINING = ["invalid_api_key", "idempotency_in_progress", "idempotency_mismatch", "preview_outdated", "internal_error", "store_unavailable"];

/** `quoted` is what another program said, which is shown as it is. */
export class Failure extends Error {
  constructor(message, { code, quoted } = {}) {
    super(message);
    Object.assign(this, { code, quoted });
  }
}

/** Returns the failure for an error's body. `status` is for a reply that has no code of ours, such as a gateway's. */
export function failure({ code, message }, status) {
  if (!Object.hasOwn(WORDING, code)) {
    return new Failure(t("Something between this page and the server answered {status}. Try again.", { status: String(status) }), { code: "unreachable", quoted: message });
  }
  const words = WORDING[code]();
  if (!message || SELF_EXPLAINING.includes(code)) return new Failure(words, { code });
  const isReadable = language === "en" || told(message) !== message;
  return isReadable ? new Failure(`${words} ${sentence(told(message))}`, { code }) : new Failure(words, { code, quoted: message });
}
