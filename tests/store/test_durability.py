import os
import shutil
import sqlite3
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule
from talk import contents, ids, user

from bethink import Memory, NotFoundError
from bethink.records.names import within
from bethink.testing import Clock, HashEmbedder
from store.test_store import finish, start

pytestmark = pytest.mark.slow

USERS, NAMESPACES = st.sampled_from("ab"), st.sampled_from(["", "x", "x/y", "xy"])


@dataclass
class Said:
    id: str
    user: str
    namespace: str
    session: str
    hours: int | None
    retracted: bool = False
    reset: str | None = None


class Lifecycle(RuleBasedStateMachine):
    """The model is a list. Each message states one fact, with its own id as the value."""

    def __init__(self):
        super().__init__()
        self.folder, self.clock = Path(tempfile.mkdtemp()), Clock()
        self.said, self.resets, self.count = [], [], 0
        self.memory, self.watcher = self.open(), self.open()

    def open(self):
        return Memory(self.folder / "db", embedder=HashEmbedder(), clock=self.clock, settings={"background": False})

    def teardown(self):
        self.memory.close(), self.watcher.close()
        shutil.rmtree(self.folder)

    @rule(name=USERS, namespace=NAMESPACES, session=st.sampled_from("st"), hours=st.sampled_from([None, None, 1, 2]))
    def add(self, name, namespace, session, hours):
        for _ in range(3):
            self.count += 1
            id = f"QX-{self.count:05}"
            scope = self.memory.user(name, namespace=namespace)
            scope.add(user(f"My order number is {id}", id=id), session=session, ttl=hours and hours * 3600)
            self.said.append(Said(id, name, namespace, session, hours))

    @precondition(lambda self: self.said)
    @rule(pick=st.integers(0, 99))
    def retract(self, pick):
        if not (one := self.said[pick % len(self.said)]).reset:
            self.memory.user(one.user).retract(one.id)
            one.retracted = True

    @precondition(lambda self: self.said)
    @rule(pick=st.integers(0, 99))
    def forget(self, pick):
        one = self.said.pop(pick % len(self.said))
        assert self.memory.user(one.user).forget(one.id).messages == 1

    @rule(name=USERS, namespace=NAMESPACES, session=st.sampled_from(["s", "t", "s", ...]))
    def erase(self, name, namespace, session):
        self.memory.user(name, namespace=namespace).erase(session=session)
        self.said = [
            one
            for one in self.said
            if not (one.user == name and within(one.namespace, namespace) and session in (..., one.session))
        ]

    @rule(name=USERS, namespace=NAMESPACES)
    def reset(self, name, namespace):
        hidden = [one for one in self.said if one.user == name and within(one.namespace, namespace) and not one.reset]
        receipt = self.memory.user(name, namespace=namespace).reset()
        assert receipt.messages == len(hidden)
        for one in hidden:
            one.reset = receipt.id
        self.resets += [(name, receipt.id)] * bool(hidden)

    @precondition(lambda self: self.resets)
    @rule(pick=st.integers(0, 99))
    def undo(self, pick):
        name, id = self.resets.pop(pick % len(self.resets))
        self.memory.sweep()
        if hidden := [one for one in self.said if one.reset == id]:
            assert self.memory.user(name).undo(id).messages == len(hidden)
        else:
            with pytest.raises(NotFoundError):
                self.memory.user(name).undo(id)
        for one in hidden:
            one.reset = None

    @rule()
    def an_hour_passes(self):
        self.clock.advance(hours=1)
        for one in self.said:
            one.hours = one.hours and one.hours - 1
        self.said = [one for one in self.said if one.hours != 0]

    @rule()
    def archive(self):
        self.memory.archive(self.folder / "cold", days=0)

    @rule()
    def flush(self):
        assert self.memory.flush().failed == 0

    @rule()
    def reopen(self):
        self.memory.close()
        self.memory = self.open()

    @invariant()
    def every_read_agrees_with_the_model(self):
        for name in "ab":
            visible = [one.id for one in self.said if one.user == name and not one.reset and not one.retracted]
            for scope in (self.memory.user(name), self.watcher.user(name)):
                assert [message.message_id for message in scope.messages()] == visible
                assert sorted(ids(scope.recall("order number", budget=9000))) == visible
                assert [fact.value for fact in scope.facts()] == visible
        for name in "ab" if self.count % 2 else ():
            named = {word for s in self.watcher.user(name).summaries() for word in s.entities if word.startswith("QX")}
            assert named <= {one.id for one in self.said if one.user == name and not one.reset and not one.retracted}


TestLifecycle = Lifecycle.TestCase
TestLifecycle.settings = settings(max_examples=25, stateful_step_count=25)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
def test_a_writer_killed_200_times_loses_nothing(opened, file):
    code = """
        import random, signal, time
        from bethink.extract.claims import claims_in
        with Memory(":memory:", embedder=HashEmbedder(), settings={"background": False}) as warm:
            warm.user("u").add("I live in Leeds"), warm.user("u").summaries()
        chance = random.Random(0)
        for life in range(200):
            alive, tell = os.pipe()
            if (child := os.fork()) == 0:
                memory = Memory(sys.argv[1], embedder=HashEmbedder(), settings={"batch_size": 3})
                mei = memory.user("mei")
                os.write(tell, b"x")
                for number in range(10**6):
                    pair = [{"role": role, "content": f"{life}.{number} {role}"} for role in ("user", "assistant")]
                    mei.add(pair, transcript=False)
                    os.write(1, f"{life}.{number}\\n".encode())
                    os.write(tell, b"x")
                    if (life + number) % 5 == 4:
                        mei.summaries() if life % 20 else memory.user("other").erase()
            # One in ten is killed while it opens the store. The others get as far on a slow machine as on a fast one.
            for _ in range(life % 10 and 1 + life % 4):
                os.read(alive, 1)
            time.sleep(chance.random() * 0.03)
            os.kill(child, signal.SIGKILL)
            assert os.waitpid(child, 0)[1] == signal.SIGKILL
            os.close(alive), os.close(tell)
    """
    acknowledged = finish(start(code, file)).split()
    memory = opened(file)
    stored = contents(memory.user("mei"))
    assert len(acknowledged) > 200
    assert {f"{turn} user" for turn in acknowledged} <= set(stored)
    assert len(set(stored)) == len(stored)
    assert [text.replace("user", "assistant") for text in stored[::2]] == stored[1::2]
    assert (memory.flush().failed, memory.user("mei").recall("user").pending) == (0, 0)
    assert sqlite3.connect(file).execute("PRAGMA integrity_check").fetchall() == [("ok",)]


@pytest.mark.skipif(os.name != "posix", reason="the limit on file size is POSIX's")
def test_a_full_disk_is_a_clear_error_and_the_store_is_intact(opened, file):
    code = """
        import resource, signal
        from bethink import StoreError
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        mei = Memory(sys.argv[1], embedder=None, settings={"background": False}).user("mei")
        _, most = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, most))
        try:
            for number in range(10_000):
                mei.add(f"note {number} " + "quince " * 300)
        except StoreError as error:
            print(number, bool(mei.recall("quince").hits), error)
        resource.setrlimit(resource.RLIMIT_FSIZE, (most, most))
        mei.add("there is room again")
    """
    count, readable, error = finish(start(code, file)).split(maxsplit=2)
    assert (readable, "the disk may be full" in error) == ("True", True)
    assert len(opened(file).user("mei").messages()) == int(count) + 1
    assert sqlite3.connect(file).execute("PRAGMA integrity_check").fetchall() == [("ok",)]
