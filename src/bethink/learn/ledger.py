"""One user's statements, and what each namespace knows from them."""

from collections.abc import Iterable, Sequence

from bethink.learn.knowledge import Holder, Knowledge
from bethink.records.names import within
from bethink.records.statements import Statement
from bethink.records.times import passed


class Ledger:
    """One user's statements, with the Knowledge of each namespace kept until they change or one expires."""

    def __init__(self, holder: Holder, statements: Iterable[Statement] = ()) -> None:
        self.holder = holder
        self.statements = {said.key: said for said in statements}
        self._views: dict[str, tuple[Knowledge, int | None]] = {}
        self._folds: dict[str, Knowledge] = {}

    def put(self, statements: Sequence[Statement]) -> None:
        if any(self.statements.get(said.key) != said for said in statements):
            self.statements.update((said.key, said) for said in statements)
            self._views = {}

    def copy(self) -> "Ledger":
        twin = Ledger(self.holder)
        twin.statements, twin._views, twin._folds = dict(self.statements), self._views, self._folds
        return twin

    def knowledge(self, namespace: str, now: int) -> Knowledge:
        """A namespace knows what was said within it, and in those that contain it."""
        view = self._views.get(namespace)
        if not view or passed(view[1], now):
            seen = [
                said
                for said in self.statements.values()
                if not passed(said.expires, now)
                and (within(said.namespace, namespace) or within(namespace, said.namespace))
            ]
            earlier = self._folds.get(namespace)
            self._folds[namespace] = made = Knowledge(self.holder, seen, earlier.folds if earlier else {})
            view = self._views[namespace] = made, min(filter(None, (said.expires for said in seen)), default=None)
        return view[0]
