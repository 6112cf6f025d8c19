"""What can cancel a message. It travels with the message until that leaves."""

from collections.abc import Sequence
from typing import Literal

from pydantic import AwareDatetime, BaseModel, TypeAdapter

from recado.messages.commands import Id

Reader = Literal["notifier", "workflow"]


class CancelOn(BaseModel, frozen=True):
    """The events of one `cancel_on`. With only `keys`, the ids of runs or fan-outs."""

    keys: list[Id]
    reader: Reader | None = None
    """The service that stores these events as it reads them."""
    since: AwareDatetime | None = None
    triggers: list[str] = []
    """The keys of the events that caused the message, which don't cancel it."""
    rivals: list[str] = []
    """The types that cause such messages too. Of two such events, only the later one cancels."""


Cancellable = Sequence[Sequence[CancelOn]]
"""For each event that a message tells of, all that cancels it. Only a digest has several."""

CANCELLABLE: TypeAdapter[Cancellable] = TypeAdapter(list[list[CancelOn]])
