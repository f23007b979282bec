import { me } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { t, told } from "../core/language.js";
import { note } from "../core/router.js";
import { load } from "../parts/loading.js";
import { quotation } from "../parts/messages.js";
import { exactPrompt, hit, leftOut, recalled, tokenBar } from "../parts/prompt.js";
import { button, card, composer, empty, field, form, searchBox, status, submit } from "../parts/widgets.js";

const OPTIONS = ["session", "model", "window", "reserve", "system"];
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
      h("summary", t("Session, model and window"), query.session && [" · ", h("bdi", query.session)]),
      h(".fields",
        field(t("Session"), input("session", { placeholder: t("A new one") })),
        field(t("Model"), input("model", { placeholder: t("The server's default") })),
        field(t("Window"), input("window", { type: "number", min: 1, placeholder: me.window })),
        field(t("Kept for the reply"), input("reserve", { type: "number", min: 0, placeholder: me.reserve })),
      ),
      field(t("System text"), h("textarea", { name: "system", rows: 2 }, query.system)),
    ),
  );
  const advice = query.why ? t("Type the question that should have brought this message back.") : t("You will see the exact prompt, where its tokens went, why each memory was chosen, and what was left out.");
  if (query.q) inspect(query);
  else fill(results, empty("search", t("Ask what the user would ask"), advice));
  return [asking, results];
}

async function inspection(view, { q, system, session = `new-${Date.now()}`, model, window, reserve }) {
  const messages = [system && { role: "system", content: system }, { role: "user", content: q }].filter(Boolean);
  const sizes = { window: window && Number(window), reserve: reserve && Number(reserve) };
  const context = await view.call("context", { messages, session, model, transcript: false, trace: false, ...sizes });
  const { report } = context;
  // `why` takes no system text, so the room that it fills is reserved instead.
  const asking = whyNot(view, { query: q, in_session: session, model, window: report.window, reserve: report.reserve + report.sections.system });
  return [
    view.query.why && asking,
    tokenBar(context),
    h(".split.even", h(".stack", recalled(view, context), leftOut(view, context, q)), h(".stack", exactPrompt(context), !view.query.why && asking)),
  ];
}

function whyNot(view, request) {
  const { user, call, query } = view;
  const results = h(".stack");

  async function candidates(words) {
    if (!words) return null;
    const byId = await call("messages", { ids: [words], retracted: true });
    const { items } = byId.items.length ? byId : await call("messages", { words, retracted: true, newest_first: true, limit: MOST_OFFERED });
    const offer = (message) => quotation(user, message, {
      marks: words.split(/\s+/),
      extra: h("span.end", button(t("Why not this one?"), () => load(results, () => verdict(message.id)))),
    });
    return items.length ? items.map(offer) : h("p.soft", t("No stored message has these words. It was never added, or it was erased, reset or has expired."));
  }

  async function verdict(id) {
    const [{ items: [message] }, judged] = await Promise.all([
      call("messages", { ids: [id], retracted: true }),
      call("why", { ...request, id }),
    ]);
    return [
      h("p.verdict", { role: "status" }, status(judged.stage), " ", told(judged.explanation)),
      judged.hit ? hit(user, judged.hit, true) : message && quotation(user, message),
    ];
  }

  if (query.why) load(results, () => verdict(query.why));
  return card(t("Why not this message?"), t("Find a message, and see how far it got for this question."),
    searchBox(t("Words in the message, or its id"), "", (words) => load(results, () => candidates(words))),
    results,
  );
}
