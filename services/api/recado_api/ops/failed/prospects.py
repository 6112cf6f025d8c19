"""What retrying a failure would do, and whether that is safe."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from recado.definitions import Project
from recado.rules.consent import suppressed
from recado.rules.delivery import ACCEPTED
from recado.store.failures import NO_LANE

Concern = Literal["malformed", "sent", "opted_out", "unknown", "stale"]
Prospect = Literal["never_sent", "nothing_to_retry", Concern]

WORDS: dict[Prospect, str] = {
    "never_sent": "never sent",
    "sent": "already sent",
    "unknown": "outcome unknown",
    "stale": "stale",
    "opted_out": "opted out since",
    "malformed": "malformed record",
    "nothing_to_retry": "nothing to retry",
}


@dataclass(slots=True)
class Candidate:
    """A failure, with what is true now of its delivery, if it has one."""

    id: str
    failed_at: datetime
    lane: str
    cause: str
    event_id: str | None
    source: str | None
    about: dict[str, Any] | None
    doubts: int
    too_late_at: datetime | None
    state: str | None
    notification: str | None
    channel: str | None
    preferences: list[tuple[str, str, bool]] | None
    suppression: str | None = None
    """Why the address of its mail is suppressed."""


def assess(
    candidate: Candidate, project: Project | None, now: datetime, include: Collection[Concern] = ()
) -> tuple[Prospect, bool]:
    """Its class, and whether to retry it: only if `include` has every concern that it raises."""
    if candidate.lane == NO_LANE:
        return "nothing_to_retry", False
    raised: dict[Concern, bool] = {
        "malformed": candidate.cause == "malformed",
        "sent": candidate.state in ACCEPTED,
        "opted_out": _opted_out(candidate, project),
        "unknown": candidate.doubts > 0 and candidate.state not in ACCEPTED,
        "stale": candidate.too_late_at is not None and candidate.too_late_at <= now,
    }
    concerns = [concern for concern, holds in raised.items() if holds]
    if obstacles := [concern for concern in concerns if concern not in include]:
        return obstacles[0], False
    return (concerns[0] if concerns else "never_sent"), True


def _opted_out(candidate: Candidate, project: Project | None) -> bool:
    notification = project.notification_called(candidate.notification or "") if project else None
    if notification is None or candidate.channel is None:
        return False
    choices = {(name, channel): enabled for name, channel, enabled in candidate.preferences or ()}
    return bool(
        notification.objection(choices, candidate.channel)
        or suppressed(candidate.suppression, critical=notification.critical)
    )
