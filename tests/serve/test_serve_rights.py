"""What each kind of key gets from the operations that list, measure and move."""

import pytest
from talk import assistant, user

BOATS = {"ownboat": ("default", "mei"), "anasboat": ("default", "ana"), "othersboat": ("other", "mei")}
# What a key bound to mei, a read key, a write key and an admin key get.
ALLOWED = {
    "memory/sessions": (200, 200, 200, 200),
    "memory/export": (200, 200, 200, 200),
    "memory/quality": (200, 200, 200, 200),
    "memory/turns": (403, 200, 200, 200),
    "memory/export_graded": (403, 200, 200, 200),
    "memory/feedback": (200, 403, 200, 200),
    "memory/grade": (403, 403, 200, 200),
    "tenant/directory": (403, 403, 403, 200),
    "tenant/jobs": (403, 403, 403, 200),
    "tenant/quality": (403, 403, 403, 200),
    "tenant/turns": (403, 403, 403, 200),
    "tenant/export_graded": (403, 403, 403, 200),
    "store/jobs": (403, 403, 403, 403),
}


@pytest.fixture
def server(serve):
    server = serve()
    server.turns = {}
    for boat, (tenant, name) in BOATS.items():
        scope = server.memory.user(name, tenant=tenant)
        scope.add(user(f"My boat is {boat}", id="boat"), session=boat)
        server.turns[boat] = scope.context("Which boat?", session=boat).turn
        scope.add([user("Which boat?"), assistant(boat)], session=boat, transcript=False)
        scope.grade(server.turns[boat], "present", needed=["boat"])
    return server


def test_each_key_gets_only_its_share(server):
    keys = [server.key(user="mei"), *(server.key(right=right) for right in ("read", "write", "admin"))]
    turn = {"turn": server.turns["ownboat"]}
    bodies = {"turns": {"only": "all"}, "feedback": turn | {"thumbs": "up"}, "grade": turn | {"verdict": "unneeded"}}
    for path, statuses in ALLOWED.items():
        reach, name = path.split("/")
        body = bodies.get(name, {}) | ({"user": "mei"} if reach == "memory" else {})
        answers = [server.post(f"/v1/{path}", body, key) for key in keys]
        assert tuple(answer.status_code for answer in answers) == statuses, path
        said = "".join(answer.text for answer in answers)
        assert "othersboat" not in said and (reach == "tenant" or "anasboat" not in said), path


def test_a_turn_is_found_only_in_its_own_scope(server):
    for boat, namespace in (("anasboat", None), ("othersboat", None), ("ownboat", "math")):
        where = {"turn": server.turns[boat], "namespace": namespace, "status": 404}
        assert server.call("feedback", thumbs="down", **where) == server.call("grade", verdict="missing", **where)


def test_a_read_key_leaves_no_trace(server):
    assert server.call("context", server.key(right="read"), messages="Which boat?", trace=True)["turn"] is None
    assert server.call("quality")["total"]["turns"] == 1
