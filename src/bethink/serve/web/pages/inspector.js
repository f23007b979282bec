import { me } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { t, told } from "../core/language.js";
import { note } from "../core/router.js";
import { load } from "../parts/loading.js";
import { quotation } from "../parts/messages.js";
import { exactPrompt, hit, leftOut, memoryOff, recalled, stated, tokenBar } from "../parts/prompt.js";
import { proxyHeaders } from "../parts/proxy.js";
import { button, card, composer, empty, field, form, searchBox, status, submit } from "../parts/widgets.js";

const OPTIONS = ["session", "model", "timezone", "knowledge", "window", "reserve", "system"];
const MOST_OFFERED = 5;

export function inspector(view) {
  const { query } = view;
  const results = h(".stack");
  const input = (name, more) => h("input", { name, value: query[name], ...more });

  function inspect(values) {
    note(Object.fromEntries(["q", ...OPTIONS].map((name) => [name, values[name]])));
    load(results, () => inspection(view, values));
  }

  const asking = form("card", inspect,
    h(".compose", composer({ name: "q", "aria-label": t("Question"), placeholder: t("What would the user ask?"), "data-focus": !query.q }, query.q), submit(t("Inspect"))),
    h("details", { open: OPTIONS.some((name) => query[name]) && !query.q },
      h("summary", t("Session, model and window"), OPTIONS.slice(0, 4).map((name) => query[name] && [" · ", h("bdi", query[name])])),
      h(".fields",
        field(t("Session"), input("session", { placeholder: t("A new one") })),
        field(t("Model"), input("model", { placeholder: t("The server's default") })),
        field(t("Time zone"), input("timezone", { placeholder: t("The server's default") })),
        field(t("Knowledge bases"), input("knowledge", { placeholder: me.knowledge.join(", ") || t("None") })),
        field(t("Window"), input("window", { type: "number", min: 1, placeholder: t("The model's own") })),
        field(t("Kept for the reply"), input("reserve", { type: "number", min: 1, placeholder: me.reserve })),
      ),
      field(t("System text"), h("textarea", { name: "system", rows: 2 }, query.system)),
    ),
  );
  const advice = query.why ? t("Type the question that should have brought this message back.") : t("You will see the exact prompt, where its tokens went, why each memory was chosen, and what was left out.");
  if (query.q) inspect(query);
  else fill(results, empty("search", t("Ask what the user would ask"), advice));
  return [asking, results];
}

async function inspection(view, { q, system, session, model = "default", timezone, knowledge, window, reserve }) {
  const messages = [system && { role: "system", content: system }, { role: "user", content: q }].filter(Boolean);
  const request = { model, user: view.user, messages, max_tokens: reserve && Number(reserve) };
  const bases = knowledge?.split(/[,，]/).map((name) => name.trim()).filter(Boolean);
  const found = await view.call("proxy/inspect", { request, window: window && Number(window) }, proxyHeaders(view, { session, timezone, bases }));
  if (!found.report) return [memoryOff(found), exactPrompt(found)];
  const { report } = found;
  const reach = { timezone, knowledge: bases };
  const asking = whyNot(view, { query: q, system, in_session: found.session, model, window: report.window, reserve: report.reserve, ...reach });
  return [
    view.query.why && asking,
    tokenBar(found),
    h(".split.even", h(".stack", stated(view, found), recalled(view, found), leftOut(view, found, q, reach)), h(".stack", exactPrompt(found), !view.query.why && asking)),
  ];
}

function whyNot(view, request) {
  const { user, call, query } = view;
  const results = h(".stack");

  async function candidates(words) {
    if (!words) return null;
    const [named] = (await call("messages", { ids: [words], retracted: true })).items;
    const { items } = named ? { items: [named] } : await call("messages", { words, retracted: true, newest_first: true, limit: MOST_OFFERED });
    const offer = (message) => quotation(user, message, {
      marks: words.split(/\s+/),
      extra: h("span.end", button(t("Why not this one?"), () => load(results, () => verdict(message.id, named ? undefined : words)))),
    });
    if (items.length) return items.map(offer);
    // A note is in no session, so a search of the messages passes it over.
    const notes = (await view.all("facts", { status: "all" })).filter(({ text, value }) => `${text} ${value}`.toLowerCase().includes(words.toLowerCase()));
    const ids = notes.flatMap(({ sources }) => sources).slice(-MOST_OFFERED);
    return ids.length ? (await call("messages", { ids, retracted: true })).items.map(offer) : h("p.soft", t("No stored message or fact has these words. Try fewer, or whole words."));
  }

  /** `words` say which part of a long message is meant. */
  async function verdict(id, words) {
    const [{ items: [message] }, judged] = await Promise.all([call("messages", { ids: [id], retracted: true }), call("why", { ...request, id, words })]);
    return [
      h("p.verdict", { role: "status" }, status(judged.stage), " ", told(judged.explanation)),
      judged.hit ? hit(user, judged.hit, true) : message && quotation(user, message, { marks: words?.split(/\s+/) }),
    ];
  }

  if (query.why) load(results, () => verdict(query.why));
  return card(t("Why not this message?"), t("Find a message, and see how far it got for this question."),
    searchBox(t("Words in the message, or its id"), "", (words) => load(results, () => candidates(words))),
    results,
  );
}
