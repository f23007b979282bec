"""Closing an account revokes the keys that are bound to it, and takes its name off them."""

import pytest


@pytest.mark.parametrize("state", ["stored", "never seen", "erased by themselves"])
@pytest.mark.parametrize("whole_tenant", [False, True])
def test_erasing_a_user_revokes_and_anonymises_their_keys(memory, state, whole_tenant):
    keys, owner = memory.hosting.keys, memory.user("wilhelmina", tenant="shop")
    _, secret = keys.create("shop", "wilhelmina", "write", label="wilhelmina's phone")
    others = [keys.create("shop", None, "admin")[1], keys.create("cafe", "ann", "read")[1]]
    if state != "never seen":
        owner.add("The canoe is red")
    if state == "erased by themselves":
        owner.acting_as("user").erase()

    def erase(dry_run):
        return memory.erase(tenant="shop", dry_run=dry_run) if whole_tenant else owner.erase(dry_run=dry_run)

    assert erase(dry_run=True).counts["keys"] == 1 and keys.find(secret)
    assert erase(dry_run=False).counts["keys"] == 1
    assert keys.find(secret) is None and all(map(keys.find, others))
    assert "wilhelmina" not in repr(keys.all())


def test_an_erased_key_leaves_no_name_in_the_file(opened, file):
    memory = opened(file)
    memory.hosting.keys.create("shop", "wilhelmina", "write")
    assert memory.user("wilhelmina", tenant="shop").erase().scrub == "done"
    assert not any(b"wilhelmina" in path.read_bytes() for path in file.parent.glob("memory.db*"))


def test_erasing_part_of_a_user_keeps_their_keys(memory):
    _, secret = memory.hosting.keys.create("default", "mei", "write")
    memory.user("mei", namespace="drafts").add("The canoe is red", session="s")
    memory.user("mei").erase(session="s")
    memory.user("mei", namespace="drafts").erase()
    assert memory.hosting.keys.find(secret)
