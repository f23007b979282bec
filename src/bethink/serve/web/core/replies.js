// Reads a chat completion, streamed or whole, and says in plain words how it went wrong.

import { Failure, failure } from "./errors.js";
import { textOf } from "./format.js";
import { t } from "./language.js";

const LONGEST_QUOTE = 2000;
const STATE = ": x-bethink-memory: ";

/** Yields `{text, reasoning, finish, state}` for each piece of a reply. Throws a `Failure` for any fault. */
export async function* pieces(response) {
  if (!response.ok) throw await refusal(response);
  if (!response.headers.get("Content-Type")?.includes("event-stream")) {
    const body = await response.text();
    const reply = parsed(body);
    if (reply?.error) throw reported(reply.error);
    if (!reply?.choices?.[0]?.message) throw new Failure(t("The model's server sent something that is not a chat reply. Check the server's “upstream” address."), quoting(body));
    yield piece(reply.choices[0], reply.choices[0].message);
    return;
  }
  for await (const line of lines(response)) {
    if (line.startsWith(STATE)) yield { text: "", reasoning: "", state: line.slice(STATE.length).trim() };
    const event = line.startsWith("data:") && parsed(line.slice("data:".length));
    if (event?.error) throw event.error.code === "upstream_failed" ? failure(event.error) : reported(event.error);
    if (event?.choices?.[0]) yield piece(event.choices[0], event.choices[0].delta ?? {});
  }
}

async function* lines(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  while (true) {
    const { value, done } = await reader.read().catch(() => Promise.reject(failure({ code: "upstream_failed" })));
    if (done) break;
    const found = (rest + value).split("\n");
    rest = found.pop();
    yield* found;
  }
  yield rest;
}

function piece({ finish_reason: finish }, message) {
  const reasoning = [message.reasoning_content, message.reasoning].find((text) => typeof text === "string") ?? "";
  return { text: textOf(message), reasoning, finish };
}

/** The proxy puts its header on all that it relays, so an error without it is the proxy's own. */
async function refusal(response) {
  const body = await response.text();
  if (!response.headers.has("X-Bethink-Memory")) return failure(parsed(body)?.error ?? {}, response.status);
  const status = String(response.status);
  const advice = {
    401: t("Check the server's BETHINK_UPSTREAM_KEY."),
    403: t("Check the server's BETHINK_UPSTREAM_KEY."),
    404: t("Check the model's name."),
    429: t("Wait a little, and send it again."),
  };
  const words = response.status < 500 ? t("The model's server refused the request ({status}).", { status }) : t("The model's server failed ({status}). Try again, or check that server.", { status });
  return new Failure([words, advice[status]].filter(Boolean).join(" "), quoting(parsed(body)?.error?.message ?? body));
}

function reported(error) {
  return new Failure(t("The model's server reported an error in place of a reply. Try again, or check that server."), quoting(error.message ?? error));
}

function quoting(said) {
  return { quoted: (typeof said === "string" ? said : JSON.stringify(said)).slice(0, LONGEST_QUOTE) };
}

function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}
