import json
import subprocess
import sys

import pytest
from mock_api import refusal, streamed
from talk import assistant, contents, small_talk, system, user
from tiny_model import MODEL, WINDOW

from bethink import Endpoint, ModelError
from bethink.chat import Chat
from bethink.demo import story
from bethink.text.tokens import count_tokens

pytestmark = pytest.mark.slow


def chat_command(file, url, lines, *options):
    command = [sys.executable, "-m", "bethink", "chat", "--db", file, "--base-url", url, "--model", "tiny"]
    command += ["--embedder", "none", *options]
    return subprocess.run(command, input="\n".join(lines), capture_output=True, encoding="utf-8", timeout=200)


@pytest.mark.parametrize("language", ["zh", "en"])
@pytest.mark.parametrize("named", [True, False])
def test_llama_cpp_never_counts_more_than_we_do(opened, file, llama, chat_model, language, named):
    scope = opened(file, tokenizer=chat_model if named else None, settings={"recent_tokens": 99_999}).user("u")
    script, counts = story(language), []
    for turn in script["turns"]:
        context = scope.context([system(script["system"]), user(turn["user"])], window=WINDOW, reserve=1000)
        counts.append(llama.count(context.messages))
        assert counts[-1] <= context.tokens <= WINDOW - 1000
        scope.add([user(turn["user"]), assistant(turn["assistant"])])
    assert max(counts) > 4500


@pytest.mark.usefixtures("chat_model")  # once downloaded, it is loaded without a word
def test_chat_talks_to_llama_cpp_and_remembers_across_restarts(file, llama):
    options = ["--json", "--max-tokens", "4", "--tokenizer", MODEL]
    runs = [chat_command(file, llama.url, lines, *options) for lines in (["I keep bees", "我养蜂"], ["And?"])]
    turns = [json.loads(line) for run in runs for line in run.stdout.splitlines()]
    assert [(run.returncode, run.stderr) for run in runs] == [(0, "")] * 2
    assert all(turn["reply"] and 0 <= turn["tokens"] - turn["prompt_tokens"] <= 1 for turn in turns)
    assert turns[0]["prompt_tokens"] < turns[1]["prompt_tokens"] < turns[2]["prompt_tokens"]


def test_the_served_model_makes_sense(opened, file, llama):
    memory = opened(file)
    chat = Chat(memory.user("u"), Endpoint("tiny", llama.url), options={"max_tokens": 12})
    assert "Paris" in "".join(chat.say("What is the capital of France?"))
    assert chat.prompt_tokens == llama.count(chat.context.messages)


def test_a_real_overflow_is_refitted(opened, file, serve_llama):
    memory = opened(file)
    memory.user("u").add(small_talk(20, words=30))
    with serve_llama(512) as small:
        chat = Chat(memory.user("u"), Endpoint("tiny", small.url, timeout=200), window=8192, options={"max_tokens": 2})
        assert ("".join(chat.say("Go on")) != "", chat.refits) == (True, 1)
        assert 100 < chat.prompt_tokens <= 512 - chat.reserve
        assert ("".join(chat.say("再说一点")) != "", chat.refits) == (True, 0)


@pytest.mark.parametrize("details", [True, False])
def test_a_server_that_counts_far_higher_is_learnt_from(opened, file, api, details):
    def answer(request):
        size = 4 * sum(count_tokens(message["content"]) for message in request["messages"])
        if size <= 8192:
            return streamed("fine", prompt_tokens=size if details else None)
        return refusal(400, "exceeds the context length", **{"n_prompt_tokens": size, "n_ctx": 8192} if details else {})

    api.answer = answer
    memory = opened(file, settings={"recent_tokens": 99_999})
    memory.user("u").add(small_talk(40, words=60))
    chat = Chat(memory.user("u"), Endpoint("m", api.url))
    assert ("".join(chat.say("one")), chat.refits > 0) == ("fine", True)
    assert ("".join(chat.say("two")), chat.refits) == ("fine", 0)
    assert contents(memory.user("u"), last=4) == ["one", "fine", "two", "fine"]
    assert not {"max_tokens", "temperature"} & api.requests[-1].keys()


def test_a_reply_that_an_erasure_overtook_is_not_kept(opened, file, api):
    mei = opened(file).user("u")
    api.answer = lambda request: mei.erase() and streamed("It is zebra-4471")
    assert "".join(Chat(mei, Endpoint("m", api.url)).say("My code?")) == "It is zebra-4471"
    assert contents(mei) == []


def test_a_cut_stream_is_an_error_and_only_the_question_is_kept(opened, file, api):
    api.answer = lambda request: streamed("half a", finish=None)
    memory = opened(file)
    with pytest.raises(ModelError, match="cut off"):
        list(Chat(memory.user("u"), Endpoint("m", api.url)).say("hello"))
    assert contents(memory.user("u")) == ["hello"]


def test_chat_streams_text_and_fails_with_the_servers_reason(file, api):
    api.answer = lambda request: streamed("你", "好\x1b[2J")
    assert chat_command(file, api.url, ["hi", "", "/exit", "never"]).stdout == "你好[2J\n"
    api.answer = lambda request: refusal(401, "bad key")
    failed = chat_command(file, api.url, ["hi"])
    assert (failed.returncode, "bad key" in failed.stderr) == (4, True)
