import ast
import asyncio
import json
import re
import runpy
from pathlib import Path

import pytest

from bethink.store import schema

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
WITH_THEIR_OWN_TESTS = {"proxy.md", "integrations.md", "import-export.md"}


def read(name):
    return (ROOT / name).read_text("utf-8")


def examples(text):
    return "\n".join(re.findall(r"(?ms)^```python\n(.*?)^```", text))


def run(code, **names):
    """A line such as `fact.value  # "York"` is a claim, and is checked."""
    checked = re.sub(r"""(?m)^(\S.*?)  # ([\[{"].*|True|False)$""", r"assert (\1) == \2", code)
    if awaited := eval(compile(checked, "example", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names):
        asyncio.run(awaited)
    return names


def sections(text):
    opening, *rest = re.split(r"(?m)^## (.*)$", text)
    return opening, dict(zip(rest[::2], rest[1::2], strict=True))


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def echo(upstream):
    """Its reply is its prompt, so an example prints what the model was told."""

    def script(out, body):
        if out.path == "/v1/messages":
            return out.whole(200, {"role": "assistant", "content": [{"type": "text", "text": json.dumps(body)}]})
        return out.say(upstream.prompt)

    upstream.script = script
    return upstream


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [p for p in PAGES if examples(read(p)) and p.name not in WITH_THEIR_OWN_TESTS], ids=lambda page: page.name
)
def test_a_pages_examples_run(page):
    run(examples(read(page)), complete=lambda messages: messages[-1]["content"].replace("recalled-memory", ""))


def test_a_false_claim_in_an_example_fails():
    with pytest.raises(AssertionError):
        run('"Leeds".upper()  # "York"')


def test_the_proxys_example_is_remembered(serve, echo, monkeypatch, capsys):
    served = serve()
    monkeypatch.setenv("BETHINK_KEY", served.secret)
    run(examples(read("docs/proxy.md")).replace("http://127.0.0.1:8377", served.url))["client"].close()
    assert ["Leeds" in line for line in capsys.readouterr().out.splitlines()] == [True] * 3


def test_the_import_example_stores_its_file(capsys):
    Path("conversations.json").write_text(json.dumps([{"role": "user", "content": "I keep bees"}]))
    run(examples(read("docs/import-export.md")))
    assert capsys.readouterr().out.startswith("1 0")


def echoing_model(framework):
    if framework == "LangChain":
        from langchain_core.language_models import SimpleChatModel

        class Echo(SimpleChatModel):
            @property
            def _llm_type(self):
                return "echo"

            def _call(self, messages, *arguments, **options):
                return str(messages)

        return Echo()
    if framework == "OpenAI Agents SDK":
        from agents import OpenAIChatCompletionsModel
        from openai import AsyncOpenAI

        return OpenAIChatCompletionsModel("small", AsyncOpenAI())
    if framework == "LlamaIndex":
        from llama_index.core.llms import ChatMessage
        from llama_index.core.llms.mock import MockFunctionCallingLLM

        return MockFunctionCallingLLM(response_generator=lambda said, **_: ChatMessage(str(said), role="assistant"))
    if framework == "pydantic-ai":
        from pydantic_ai import ModelResponse, TextPart
        from pydantic_ai.models.function import FunctionModel

        return FunctionModel(lambda said, info: ModelResponse([TextPart(f"{info.instructions} {said}")]))
    return "small"


OPENING, ADAPTERS = sections(read("docs/integrations.md"))


@pytest.mark.slow
@pytest.mark.parametrize("framework", [title for title, text in ADAPTERS.items() if examples(text)])
def test_an_adapters_example_recalls(framework, echo, monkeypatch, capsys):
    monkeypatch.setenv("OPENAI_BASE_URL", echo.url)
    monkeypatch.setenv("OPENAI_API_KEY", "unused")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", echo.url.removesuffix("/v1"))
    monkeypatch.setenv("ANTHROPIC_API_KEY", "unused")
    code = examples(OPENING + ADAPTERS[framework]).replace('"memory.db"', '"memory.db", embedder=None')
    run(code, model=echoing_model(framework))["memory"].close()
    assert "Porto" in capsys.readouterr().out


def test_the_references_are_current():
    for path, text in runpy.run_path(ROOT / "docs" / "references.py")["pages"]().items():
        assert path.read_text("utf-8") == text, "run: python docs/references.py"


def test_every_table_package_and_server_setting_is_described():
    from bethink.serve import Config

    source = ROOT / "src" / "bethink"
    packages = {path.parent.name for path in source.glob("*/__init__.py")}
    packages |= {path.stem for path in source.glob("[a-z]*.py")}
    settings = set(Config.model_fields) - {"memory"}
    for page, names in [("storage", schema.tables.tables), ("architecture", packages), ("server", settings)]:
        assert [name for name in names if f"`{name}`" not in read(f"docs/{page}.md")] == []


def anchors(page):
    return {
        re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in re.findall(r"(?m)^#+ (.*)", read(page))
    }


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", read(page)):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"
