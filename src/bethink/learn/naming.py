"""Who is meant by each name in a scope's statements."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from bethink.learn.slots import USER
from bethink.learn.values import name_key
from bethink.records.statements import Statement

# "My mother" is one person. "My sister" may be another than the one who was named.
_ONLY_ONE = ("mother", "father", "spouse")
_NAMING = frozenset(("name", "alias", *_ONLY_ONE))


class Names(NamedTuple):
    aliases: dict[str, str]
    """From the key of each other name that a subject goes by, to the subject."""
    own: set[str]
    """The keys of the user's names."""

    def entity(self, name: str) -> str:
        return self.aliases.get(name_key(name), name)

    def subject(self, said: Statement) -> str:
        """Speakers with a name speak of themselves under it, unless it is the user's own."""
        if said.speaker:
            person, dot, relation = said.subject.partition(".")
            if person == said.speaker and name_key(person) in self.own:
                return self.entity(f"{USER}{dot}{relation}")
        return self.entity(said.subject)

    def key(self, said: Statement) -> str:
        """The same for all statements about one subject."""
        return name_key(self.subject(said))


def names_in(facts: Iterable[Statement], user: str | None, threshold: float) -> Names:
    naming = [said for said in facts if said.slot in _NAMING]
    usable = [s for s in naming if s.state in (None, "approved") and s.confidence >= threshold and not s.negated]
    found = {name_key(said.value): said.subject for said in usable if said.slot == "alias"}
    named: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for said in usable:
        if said.slot in _ONLY_ONE:
            named[name_key(f"{said.subject}.{said.slot}")][name_key(said.value)] = said.value
    found |= {unnamed: next(iter(names.values())) for unnamed, names in named.items() if len(names) == 1}
    own = [said.value for said in naming if (said.subject, said.slot) == (USER, "name")]
    return Names(
        {key: subject for key, subject in found.items() if key != USER and name_key(subject) not in found},
        set(map(name_key, [*own, user or USER])),
    )
