"""Public names are imported on first use, so only using each shows that its module is where the table says."""

import bethink


def test_every_public_name_can_be_imported():
    assert [name for name in bethink.__all__ if getattr(bethink, name, None) is None] == []
