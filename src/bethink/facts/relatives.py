"""Works out whom "my brother" or "my cat" means, from the relatives and pets that are known."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from bethink.extract.kin import ACQUAINTANCES, RELATIONS, label_before, label_for, relation_of
from bethink.extract.values import name_key
from bethink.records.statements import Statement

# The one who was named may have been followed by another, or be one of many.
_NEVER_ASSUMED = frozenset((*ACQUAINTANCES, "partner", "boss", "relative"))
NAMING_SLOTS = frozenset(RELATIONS) - _NEVER_ASSUMED | {"pet", "species"}


def relatives_meant(namings: Sequence[Statement], subjects: Iterable[str]) -> dict[str, str]:
    """Return, by the key of a subject such as "user.brother", the only known one whom it can mean.

    `namings` give relatives and pets their names. `subjects` are all that facts are about.
    """
    species = {name_key(said.subject): said.value for said in namings if said.slot == "species"}
    # From a subject with no name, to those whom it may mean by their keys.
    candidates: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for said in namings:
        if said.slot in NAMING_SLOTS and said.slot != "species":
            for label in _labels(said, species):
                candidates[name_key(f"{said.subject}.{label}")][name_key(said.value)] = said.value
    for subject in subjects:
        person, _, label = subject.rpartition(".")
        slot = relation_of(label)
        is_another = person and slot != label and slot in NAMING_SLOTS and name_key(subject) not in candidates
        if is_another and not label.startswith("other_"):
            candidates[name_key(f"{person}.{slot}")][name_key(subject)] = subject
    return {unnamed: next(iter(people.values())) for unnamed, people in candidates.items() if len(people) == 1}


def _labels(naming: Statement, species: dict[str, str]) -> set[str]:
    """Return the labels that fit the one who is named: "sister", and "older_sister" if that is what was said."""
    if naming.slot == "pet":
        kind = species.get(name_key(naming.value))
        return {"pet", f"pet_{label_for(kind)}"} if kind else set()
    label = label_before(naming.quote, naming.value)
    return {naming.slot, label} if label and relation_of(label) == naming.slot else {naming.slot}
