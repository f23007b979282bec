"""One user's memory."""

from dataclasses import dataclass

from bethink.scope.browsing import Browsing
from bethink.scope.controlling import Controlling
from bethink.scope.knowing import Knowing
from bethink.scope.measuring import Measuring
from bethink.scope.moving import Moving
from bethink.scope.talking import Talking

__all__ = ["Scope"]


@dataclass(frozen=True)
class Scope(Talking, Browsing, Knowing, Controlling, Moving, Measuring):
    """Made by `Memory.user`. Nothing done through it can reach another user, or change another namespace."""
