"""The operations on knowledge bases that must check the key's rights for themselves."""

from typing import Any

from bethink.records.knowledge import ListedBase, SharedCase
from bethink.serve.operation import Call


def bases(call: Call, tenant: str) -> list[ListedBase]:
    """List those of the tenant's bases that the key may read."""
    listed = call.memory.knowledge_bases(tenant=tenant)
    return [base for base in listed if call.caller.knowledge.may_read(base.name)]


def share(call: Call, to: str, **keywords: Any) -> SharedCase:
    """Share a case, if the key may change the base. Even the preview tells what the base holds."""
    call.caller.knowledge.require_write(to)
    return call.scope.share(to=to, **keywords)
