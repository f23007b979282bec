"""A pupil starts fractions afresh. Her name and her geometry stay, and the reset can be undone."""

from bethink import Memory, Scope


def show(title: str, scope: Scope) -> None:
    print(f"{title}: {', '.join(fact.value for fact in scope.facts())}")


with Memory(":memory:", embedder=None) as memory:
    pupil = memory.user("pupil-4")
    pupil.add({"role": "user", "content": "Hi, my name is Wren"})
    for subject, progress in {"math/fractions": "adds fractions", "math/geometry": "measures angles"}.items():
        memory.user("pupil-4", namespace=subject).remember(slot="mastered", value=progress)
    show("Before", pupil)

    receipt = pupil.reset("math/fractions")
    show("After the reset", pupil)

    pupil.undo(receipt)
    show("After undoing it", pupil)
