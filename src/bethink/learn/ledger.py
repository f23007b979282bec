"""One user's statements, and what each namespace knows from them."""

from collections.abc import Iterable, Sequence

from bethink.learn.knowledge import Holder, Knowledge, Workings
from bethink.records.names import within
from bethink.records.statements import Statement
from bethink.records.times import passed


class Ledger:
    """One user's statements, with the Knowledge of each namespace kept until they change or one expires."""

    def __init__(self, holder: Holder, statements: Iterable[Statement] = ()) -> None:
        self.holder = holder
        self.statements = {said.key: said for said in statements}
        self._views: dict[str, tuple[Knowledge, int | None]] = {}
        self.workings: dict[str, Workings] = {}

    def put(self, statements: Sequence[Statement]) -> None:
        if any(self.statements.get(said.key) != said for said in statements):
            self.statements.update((said.key, said) for said in statements)
            self._views = {}

    def copy(self) -> "Ledger":
        twin = Ledger(self.holder)
        twin.statements, twin._views, twin.workings = dict(self.statements), self._views, self.workings
        return twin

    def knowledge(self, namespace: str, now: int) -> Knowledge:
        """A namespace knows what was said within it, and in those that contain it."""
        view = self._views.get(namespace)
        if not view or passed(view[1], now):
            every = self.statements.values()
            spaces = {n for n in {said.namespace for said in every} if within(n, namespace) or within(namespace, n)}
            seen = [s for s in every if s.namespace in spaces and (s.expires is None or s.expires > now)]
            made = Knowledge(self.holder, seen, self.workings.setdefault(namespace, Workings()))
            view = self._views[namespace] = made, min([said.expires for said in seen if said.expires], default=None)
        return view[0]
