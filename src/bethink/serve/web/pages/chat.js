import { may, me, request, send } from "../core/api.js";
import { fill, h, markCurrent } from "../core/dom.js";
import { Failure } from "../core/errors.js";
import { t } from "../core/language.js";
import { pieces } from "../core/replies.js";
import { link, redraw } from "../core/router.js";
import { bubble } from "../parts/messages.js";
import { exactPrompt, leftOut, memoryOff, recalled, stated, tokenBar } from "../parts/prompt.js";
import { proxyHeaders } from "../parts/proxy.js";
import { badge, button, checkbox, composer, empty, field, form, notice, problem, submit } from "../parts/widgets.js";

const RECORDING_MILLISECONDS = 500;

/** The conversations outlast their page, for Back to return to. They go with the key, and with any erasure or reset. */
let kept = new WeakMap();
addEventListener("committed", () => (kept = new WeakMap()));

function conversationFor({ user, query }, { anew } = {}) {
  if (!kept.has(me)) kept.set(me, new Map());
  const [all, whose] = [kept.get(me), JSON.stringify([user, query.namespace])];
  if (anew || !all.has(whose)) all.set(whose, { session: `console-${Date.now().toString(36)}`, turns: [], model: all.get(whose)?.model });
  return all.get(whose);
}

export function chat(view) {
  if (!me.upstream) {
    return empty("chat", t("This server has no model to talk to"), t("Start it with the address of any OpenAI-compatible API. The inspector works without one."),
      h("pre.command", "export BETHINK_UPSTREAM_KEY=…\nbethink serve --upstream http://localhost:8080/v1"),
      h("a.button", { href: link({ user: view.user, page: "inspector" }) }, t("Open the inspector")));
  }
  const conversation = conversationFor(view);
  const log = h(".transcript", { role: "log", tabindex: 0, "aria-label": t("Conversation") });
  const side = h(".stack", empty("search", t("Each prompt appears here"), t("Send a message to see what the model was given.")));
  const report = h("div", { role: "alert" });
  const text = composer({ name: "text", "aria-label": t("Message"), placeholder: t("Say something as this user"), "data-focus": true });
  const [sending, offered] = [submit(t("Send")), h("datalist", { id: "models" })];
  const model = h("input", { name: "model", list: "models", required: true, value: conversation.model });
  const waiting = h(".row.apart");

  function draw(turn) {
    const answer = bubble({ role: "assistant", content: turn.reply },
      turn.recorded ? badge(t("Recorded"), "good") : badge(t("Not recorded")),
      h("span.end", button(t("Its prompt"), () => show(turn, answer), { kind: "plain" })),
    );
    if (turn.reasoning) answer.append(reasoning(turn.reasoning));
    answer.append(...turn.remarks.map((words) => notice(words)));
    log.append(bubble({ role: "user", content: turn.question }), answer);
    return answer;
  }

  function show(turn, answer) {
    markCurrent(log.children, answer);
    const { context, caveat } = turn;
    const parts = context?.report ? [tokenBar(context), stated(view, context), recalled(view, context), leftOut(view, context, turn.question)] : context && memoryOff(context);
    fill(side, caveat && notice(caveat), parts, context && exactPrompt(context));
    log.scrollTop = log.scrollHeight;
  }

  async function submitted(values) {
    if (sending.disabled) return;
    const turn = { question: values.text, reply: "", reasoning: "", remarks: [], record: Boolean(values.record) };
    const [asked, answer] = [bubble({ role: "user", content: turn.question }), bubble({ role: "assistant" })];
    const stopper = new AbortController();
    const stopClock = clock(waiting, turn, () => stopper.abort());
    [sending.disabled, text.value, answer.ariaBusy, conversation.model] = [true, "", "true", values.model];
    fill(report);
    log.append(asked, answer);

    function grown() {
      fill(answer.lastChild, turn.reply);
      log.scrollTop = log.scrollHeight;
    }

    try {
      await exchange(view, conversation, turn, AbortSignal.any([stopper.signal, view.signal]), grown);
      conversation.turns.push(turn);
      show(turn, draw(turn));
    } catch (error) {
      text.value ||= values.text;
      const why = stopper.signal.aborted ? notice(t("You stopped the reply.")) : problem(error);
      fill(report, why, turn.reply && h("p.said.soft.small", turn.reply), turn.reasoning && reasoning(turn.reasoning), turn.record && h("p.small", await leftBehind(view, conversation)));
      show(turn);
    }
    asked.remove();
    answer.remove();
    stopClock();
    sending.disabled = false;
  }

  // Not every upstream lists its models, and then the name is typed.
  request("models", { method: "GET" }).then((response) => response.json()).then(({ data }) => {
    fill(offered, data.map(({ id }) => h("option", { value: id })));
    model.value ||= data[0].id;
  }).catch(() => {});

  function restart() {
    conversationFor(view, { anew: true });
    redraw();
  }

  fill(view.actions, button(t("New conversation"), restart, { symbol: "plus" }));
  const answers = conversation.turns.map(draw);
  if (answers.length) show(conversation.turns.at(-1), answers.at(-1));
  return h(".split.even",
    form("card.talk", submitted,
      h(".toolbar", field(t("Model"), model), offered, may.write() && checkbox(t("Record it in this user's memory"), { name: "record" })),
      log,
      report,
      waiting,
      h(".compose", text, sending),
    ),
    side,
  );
}

/** Sends a turn through the proxy, and fills it in as the reply arrives. Throws if there is no reply to keep. */
async function exchange(view, { session, turns, model }, turn, signal, grown) {
  // The proxy stores all that it is sent, and a reply may repeat any of it, so what was not recorded stays behind.
  const earlier = turns.filter(({ recorded }) => recorded || !turn.record);
  const history = earlier.flatMap(({ question, reply }) => [{ role: "user", content: question }, { role: "assistant", content: reply }]);
  const messages = [...history, { role: "user", content: turn.question }];
  const body = { model, messages, user: view.user, stream: true };
  const asking = { session, transcript: "true" };
  // The proxy can answer without memory, so a prompt that cannot be shown must not stop the chat.
  turn.context = await view.call("proxy/inspect", { request: body }, proxyHeaders(view, asking)).catch(() => null);
  // The header would overrule the server, and give memory to a request that gets none.
  const isOff = turn.context?.memory === "off";
  const response = await send("chat/completions", { body, headers: proxyHeaders(view, { ...asking, memory: !turn.record && !isOff && "read" }), signal });
  const state = response.headers.get("X-Bethink-Memory");
  const tokens = Number(response.headers.get("X-Bethink-Tokens"));
  if (state === "unavailable") turn.context = null;
  if (turn.context && tokens && tokens !== turn.context.tokens) turn.caveat = t("The proxy built this prompt again, and sent {tokens} tokens.", { tokens });
  let [finish, isLost, isCut] = [null, ["unavailable", "unrecorded"].includes(state), state === "truncated"];
  for await (const piece of pieces(response)) {
    turn.reply += piece.text;
    turn.reasoning += piece.reasoning;
    finish = piece.finish ?? finish;
    isLost ||= piece.state === "unrecorded";
    isCut ||= piece.state === "truncated";
    grown();
  }
  if (!turn.reply.trim()) throw new Failure(silence(turn, finish));
  turn.recorded = turn.record && !isLost && !["off", "read"].includes(state);
  turn.remarks = [
    state === "unavailable" && t("Memory was unavailable, so the model got the conversation alone."),
    turn.record && isLost && t("This turn could not be recorded, because the store failed. Send it again when the store is back."),
    turn.record && !isLost && !turn.recorded && t("The server's settings keep this request from being recorded."),
    isCut && t("The model's server cut the prompt short. Later prompts will be smaller."),
    earlier.length < turns.length && t("The turns that were not recorded were not sent with this one."),
    finish === "length" && t("The reply ended at the model's length limit."),
    finish === "content_filter" && t("The model's content filter ended the reply."),
  ].filter(Boolean);
}

function silence(turn, finish) {
  if (finish === "content_filter") return t("The model's content filter ended the reply.");
  return turn.reasoning ? t("The model sent only its reasoning, and no answer. It may need more room for the reply.") : t("The model sent an empty reply. Try again.");
}

/** Says what a turn that failed has left in the store. The proxy keeps the question of a reply that had begun. */
async function leftBehind({ call }, { session, turns }) {
  await new Promise((resolve) => setTimeout(resolve, RECORDING_MILLISECONDS));
  const stored = await call("messages", { session, limit: 1000 }).catch(() => null);
  if (!stored) return t("Whether anything was recorded could not be checked.");
  const isKept = stored.items.length > 2 * turns.filter(({ recorded }) => recorded).length;
  return isKept ? t("The question is recorded, without an answer.") : t("Nothing was recorded.");
}

function reasoning(text) {
  return h("details.quoted", h("summary", t("Its reasoning")), h("pre", text));
}

/** Shows in `target` for how long a turn has run, and a button to stop it. Returns what takes both away. */
function clock(target, turn, stop) {
  const [start, words] = [Date.now(), h("span.soft.small", { role: "timer" })];
  function tick() {
    const seconds = Math.floor((Date.now() - start) / 1000);
    if (turn.reply) fill(words, t("The model is answering: {seconds} s", { seconds }));
    else fill(words, turn.reasoning ? t("The model is reasoning: {seconds} s", { seconds }) : t("Waiting for the model: {seconds} s", { seconds }));
  }
  const timer = setInterval(tick, 1000);
  tick();
  fill(target, words, button(t("Stop"), stop));
  return () => {
    clearInterval(timer);
    fill(target);
  };
}
