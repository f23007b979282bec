import { may, me, request } from "../core/api.js";
import { fill, h, markCurrent } from "../core/dom.js";
import { t } from "../core/language.js";
import { link, redraw } from "../core/router.js";
import { bubble } from "../parts/messages.js";
import { exactPrompt, leftOut, recalled, tokenBar } from "../parts/prompt.js";
import { button, checkbox, composer, empty, field, form, notice, submit } from "../parts/widgets.js";

export function chat(view) {
  if (!me.upstream) {
    return empty("chat", t("This server has no model to talk to"), t("Start it with the address of any OpenAI-compatible API. The inspector works without one."),
      h("pre.command", "export BETHINK_UPSTREAM_KEY=…\nbethink serve --upstream http://localhost:8080/v1"),
      h("a.button", { href: link({ user: view.user, page: "inspector" }) }, t("Open the inspector")));
  }
  const session = `console-${Date.now().toString(36)}`;
  const said = [];
  const log = h(".transcript", { role: "log", tabindex: 0, "aria-label": t("Conversation") });
  const side = h(".stack", empty("search", t("Each prompt appears here"), t("Send a message to see what the model was given.")));
  const problem = h("div", { role: "alert" });
  const text = composer({ name: "text", "aria-label": t("Message"), placeholder: t("Say something as this user"), "data-focus": true });
  const [sending, offered] = [submit(t("Send")), h("datalist", { id: "models" })];
  const model = h("input", { name: "model", list: "models", required: true });

  async function send(values) {
    if (sending.disabled) return;
    const question = { role: "user", content: values.text };
    const [asked, answer] = [bubble(question), bubble({ role: "assistant" })];
    [sending.disabled, text.value, answer.ariaBusy] = [true, "", "true"];
    fill(problem);
    log.append(asked, answer);
    try {
      const messages = [...said, question];
      const context = await view.call("context", { messages, session, model: values.model, transcript: true, trace: false });
      const response = await completion(view, session, { model: values.model, messages }, values.record);
      const panel = [caveat(response.headers, context), tokenBar(context), recalled(view, context), leftOut(view, context, values.text), exactPrompt(context)];
      const show = () => {
        markCurrent(log.children, answer);
        fill(side, panel);
      };
      answer.firstChild.append(h("span.end", button(t("Its prompt"), show, { kind: "plain" })));
      show();
      for await (const piece of pieces(response)) {
        answer.lastChild.append(piece);
        log.scrollTop = log.scrollHeight;
      }
      said.push(question, { role: "assistant", content: answer.lastChild.textContent });
    } catch (error) {
      asked.remove();
      answer.remove();
      text.value ||= values.text;
      fill(problem, notice(error.message, "bad"));
    }
    [sending.disabled, answer.ariaBusy] = [false, null];
  }

  // Not every upstream lists its models, and then the name is typed.
  request("models", { method: "GET" }).then((response) => response.json()).then(({ data }) => {
    fill(offered, data.map(({ id }) => h("option", { value: id })));
    model.value ||= data[0].id;
  }).catch(() => {});
  fill(view.actions, button(t("New conversation"), redraw, { symbol: "plus" }));
  return h(".split.even",
    form("card.talk", send,
      h(".toolbar", field(t("Model"), model), offered, may.write() && checkbox(t("Record it in this user's memory"), { name: "record" })),
      log,
      problem,
      h(".compose", text, sending),
    ),
    side,
  );
}

function completion({ user, query, signal }, session, body, record) {
  const headers = { [me.session_header]: session, "X-Bethink-Transcript": "true", "X-Bethink-Memory": record ? "on" : "read" };
  if (query.namespace) headers["X-Bethink-Namespace"] = encodeURIComponent(query.namespace);
  return request("chat/completions", { body: { ...body, user, stream: true }, headers, signal });
}

/** The prompt that is shown was built just before the proxy's own, so the two are compared. */
function caveat(headers, context) {
  if (headers.get("X-Bethink-Memory") === "unavailable") return notice(t("Memory was unavailable, so the model got the conversation alone."));
  const tokens = Number(headers.get("X-Bethink-Tokens"));
  return tokens !== context.tokens && notice(t("The proxy built this prompt again, and sent {tokens} tokens.", { tokens }));
}

/** Yields a reply's text as it arrives. */
async function* pieces(response) {
  if (!response.headers.get("Content-Type")?.includes("event-stream")) {
    yield (await response.json()).choices[0].message.content ?? "";
    return;
  }
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", chunk; !(chunk = await reader.read()).done; ) {
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop();
    for (const line of lines.filter((one) => /^data:\s*\{/.test(one))) {
      const event = JSON.parse(line.slice("data:".length));
      if (event.error) throw new Error(event.error.message);
      yield event.choices?.[0]?.delta?.content ?? "";
    }
  }
}
