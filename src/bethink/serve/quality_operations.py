"""The operations that measure quality, for one user and for a tenant."""

from typing import Annotated, Any

from pydantic import Field

from bethink.quality.feedback import MOST_NEEDED, MOST_TURNS
from bethink.records.quality import Feedback, Grade, Judgement, Quality, Selection, Sorting, Thumbs, Turn
from bethink.serve.operation import Call, Operation
from bethink.serve.schemas import Arguments, When

TurnId = Annotated[
    str, Field(description="A context's `turn`, the proxy's `x-bethink-turn`, or the id of the question or the reply.")
]


class GiveFeedback(Arguments):
    turn: TurnId | None = None
    session: str | None = Field(None, description="With no turn, this session's latest is meant.")
    thumbs: Thumbs | None = None
    completed: bool | None = None


class GiveGrade(Arguments):
    turn: TurnId
    verdict: Judgement
    needed: list[str] = Field([], max_length=MOST_NEEDED, description="The ids of the messages that the turn needed.")


class Period(Arguments):
    since: When | None = None
    until: When | None = None


class Sample(Period):
    count: int = Field(20, ge=1, le=MOST_TURNS)
    order: Sorting = "sample"
    only: Selection = "ungraded"


class TenantPeriod(Period):
    timezone: str | None = Field(None, description="Where days begin.")


class TenantSample(Sample, TenantPeriod):
    pass


class ExportGraded(Arguments):
    @property
    def format(self) -> str:
        return "jsonl"


def _of_tenant(call: Call, given: TenantPeriod) -> dict[str, Any]:
    timezone = given.timezone or call.backend.config.timezone
    return given.keywords() | {"tenant": call.caller.tenant, "timezone": timezone}


OPERATIONS = (
    Operation("feedback", "write", GiveFeedback, Feedback, "Record what the user thought of a turn", in_session=True),
    Operation("quality", "read", Period, Quality, "Measure how well a user's memory serves", slow=True),
    Operation("turns", "read", Sample, list[Turn], "Sample turns to grade", end_users=False, slow=True),
    Operation("grade", "write", GiveGrade, Grade, "Say whether a turn had the memory it needed", end_users=False),
    Operation(
        "export_graded",
        "read",
        ExportGraded,
        bytes,
        "Download graded turns as a recall set",
        lambda call, _: call.scope.export_graded(call.file),
        end_users=False,
        file="download",
    ),
    Operation(
        "quality",
        "admin",
        TenantPeriod,
        Quality,
        "Measure how well the tenant's memory serves",
        lambda call, given: call.memory.quality(**_of_tenant(call, given)),
        "tenant",
    ),
    Operation(
        "turns",
        "admin",
        TenantSample,
        list[Turn],
        "Sample all of its users' turns",
        lambda call, given: call.memory.turns(**_of_tenant(call, given)),
        "tenant",
    ),
    Operation(
        "export_graded",
        "admin",
        ExportGraded,
        bytes,
        "Download all of its graded turns as a recall set",
        lambda call, _: call.memory.export_graded(call.file, tenant=call.caller.tenant),
        "tenant",
        file="download",
    ),
)
