"""The states of a delivery: one notification to one recipient on one channel."""

from dataclasses import dataclass
from typing import Literal, NotRequired, TypedDict

from recado.rules.outcomes import Outcome, Skipped, Unknown
from recado.rules.retries import Finish, GiveUp, Verdict
from recado.rules.sequels import Sequel

State = Literal["pending", "sent", "delivered", "read", "skipped", "simulated", "unknown", "failed"]
ACCEPTED = ("sent", "delivered", "read")
"""The states of a message that its provider took."""

HISTORIC = "its record is from before this installation began sending"
HANDED_OVER = "handed to the whatsapp service"
READ_IN_SHADOW = "read in shadow mode"
"""Noted of each event, so that no replay sends what another system did."""
SHADOW = Skipped("shadow mode: recorded, not sent", simulated=True)


class NewDelivery(TypedDict):
    id: str
    event_id: str
    source: str
    notification: str
    channel: str
    recipient_id: str | None
    address: str | None
    state: State
    reason: str | None
    sequel: NotRequired[Sequel]


@dataclass(frozen=True, slots=True)
class Acceptance:
    """Where a provider agreed to take a message, and what it calls it."""

    address: str
    provider_id: str


def state_after(outcome: Outcome, verdict: Verdict) -> State:
    if isinstance(outcome, Skipped):
        return "simulated" if outcome.simulated else "skipped"
    if isinstance(verdict, Finish):
        return "sent"
    if isinstance(outcome, Unknown) or verdict.doubts:
        return "unknown"
    return "failed" if isinstance(verdict, GiveUp) else "pending"
