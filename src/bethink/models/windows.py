"""Finds a chat model's context window: in a table of hosted models, or by asking its server."""

import re
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, NamedTuple

from bethink.errors import ModelUnavailableError
from bethink.protocols.values import as_dict, dicts_in, json_object
from bethink.records.messages import Body

if TYPE_CHECKING:
    from genai_prices.types import Provider

_WINDOW_FIELDS = (
    "n_ctx",
    "max_model_len",
    "context_length",
    "context_window",
    "max_context_length",
    "max_input_tokens",
)
"""As llama.cpp, vLLM, OpenRouter, Groq, Mistral and Anthropic call it."""
_LISTING_SECONDS, _LOADING_SECONDS = 5, 120


class TableEntry(NamedTuple):
    """A model's window at one provider."""

    window: int
    is_at_provider: bool
    """The URL is that provider's. Any other server may run a model of this name with less."""


def window_in_table(model: str, url: str | None) -> TableEntry | None:
    """Look a model up in genai-prices' table: under the URL's provider, its maker, and then OpenRouter."""
    from genai_prices.data import providers

    def window_at(candidates: Iterable["Provider"]) -> int | None:
        found = (provider.find_model(model, all_providers=providers) for provider in candidates)
        return next((entry.context_window for entry in found if entry and entry.context_window), None)

    if window := window_at(provider for provider in providers if re.match(provider.api_pattern, url or "")):
        return TableEntry(window, is_at_provider=True)
    if ":" in model:  # a tag, as in "deepseek-r1:8b", marks a local copy
        return None
    name = model.lower()
    makers = (provider for provider in providers if provider.model_match and provider.model_match.is_match(name))
    routed = (entry for provider in providers if provider.id == "openrouter" for entry in provider.models)
    windows = (entry.context_window for entry in routed if name in (entry.id, entry.id.partition("/")[2]))
    window = window_at(makers) or next(filter(None, windows), None)
    return TableEntry(window, is_at_provider=False) if window and name else None


def window_at_server(model: str, url: str, headers: Mapping[str, str]) -> int | None:
    """Return the window that an API states for a model, if it states one. Raises ModelUnavailableError."""
    import httpx2

    try:
        with httpx2.Client(headers=headers, timeout=_LISTING_SECONDS) as client:
            listing = client.get(f"{url.rstrip('/')}/models")
            if listing.is_server_error:
                listing.raise_for_status()
            entries = dicts_in(json_object(listing.content).get("data"))
            if not any(entry.get("owned_by") == "library" for entry in entries):
                return _window_among(entries, model)
            # This is Ollama, which settles a model's window as it loads it. A request with no prompt does only that.
            root = url.rstrip("/").removesuffix("/v1")
            client.post(f"{root}/api/generate", json={"model": model}, timeout=_LOADING_SECONDS)
            loaded = dicts_in(json_object(client.get(f"{root}/api/ps").content).get("models"))
            return _window_among([entry | {"id": entry.get("name")} for entry in loaded], model)
    except httpx2.HTTPError as error:
        raise ModelUnavailableError(f"the server did not list its models ({type(error).__name__})") from error


def _window_among(entries: list[Body], model: str) -> int | None:
    named = [entry for entry in entries if entry.get("id") in (model, f"{model}:latest")]
    # llama.cpp answers to any name with its one model.
    if len(entries) == 1 and entries[0].get("owned_by") == "llamacpp":
        named = entries
    stated = ((entry | as_dict(entry.get("meta"))).get(field) for entry in named for field in _WINDOW_FIELDS)
    return next((tokens for tokens in stated if isinstance(tokens, int) and tokens > 1), None)
