"""Each model's window and token counter: as configured, and as its server has since corrected them."""

import functools
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from bethink import ModelWindow
from bethink.hosting import Counter, counter_from
from bethink.serve.config import Config, Model, Use


@dataclass
class Profile(ModelWindow):
    """A model's window, reserve and counter, and whether its chats use memory."""

    counter: Counter = field(kw_only=True)
    memory: Use = field(kw_only=True)


class Profiles:
    """Finds a model's profile with `of(name)`, and keeps it so that its corrections last."""

    def __init__(self, config: Config, attachment_tokens: int) -> None:
        self._config = config
        self._attachment_tokens = attachment_tokens
        names = {config.tokenizer, *(model.tokenizer for model in config.models.values())}
        self._counters = {name: counter_from(name, attachment_tokens) for name in names if name}
        self.of = functools.lru_cache(maxsize=256)(self._profile)

    def _profile(self, name: str) -> Profile:
        config = self._config
        matching = (model for pattern, model in config.models.items() if fnmatchcase(name, pattern))
        model = config.models.get(name) or next(matching, Model())
        tokenizer = model.tokenizer or config.tokenizer
        counter = self._counters[tokenizer] if tokenizer else counter_from(None, self._attachment_tokens)
        reserve = config.reserve if model.reserve is None else model.reserve
        return Profile(model.window or config.window, reserve, counter=counter, memory=model.memory)
