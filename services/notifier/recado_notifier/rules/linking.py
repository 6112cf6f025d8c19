"""Ties a notice's planned deliveries to what follows from them: fallbacks and outcomes."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from recado.definitions.timing import Fallback
from recado.rules.delivery import NewDelivery
from recado.rules.durations import length_in_words
from recado.rules.sequels import Sequel, announcement, follow
from recado.rules.tasks import NewTask
from recado_notifier.rules.fallback import standby_reason, standby_until
from recado_notifier.rules.notices import Notice


def link(
    notice: Notice,
    items: Sequence[dict[str, Any]],
    rows: Sequence[NewDelivery],
    tasks: Sequence[NewTask],
    now: datetime,
    *,
    shadow: bool,
) -> list[NewTask]:
    """Amend what was planned for the notice, and return the outcomes that are known already."""
    outcomes = [] if shadow else list(notice.notification.outcomes)
    sequel: Sequel = {"outcomes": outcomes, "depth": notice.event.depth}
    if outcomes:
        sequel["origin"] = notice.event.origin or notice.event.key
    written = {item["id"] for item in items}
    pending = {row["id"]: row for row in rows if row["state"] == "pending"}
    queued = {task["id"]: task for task in tasks}
    reasons = {}
    if outcomes:
        for row in pending.values():
            row["sequel"] = sequel
    for recipient in notice.recipients:
        for channel, section in notice.notification.fallbacks.items():
            task = queued.get(notice.delivery_id(recipient, channel))
            first = notice.delivery_id(recipient, section.fallback_for or "inbox")
            # With nothing to wait for, it goes at once.
            if task and (first in written or first in pending):
                reason = reasons[task["id"]] = _make_wait(task, section, first, now)
                pending[task["id"]]["reason"] = reason
                if first in pending:
                    pending[first]["sequel"] = {**sequel, "fallback": task["id"]}
    for note in notice.notes if reasons else ():
        note["why"] = reasons.get(note.get("task", ""), note.get("why"))
    return list(_first_outcomes(notice, sequel, items, rows, now)) if outcomes else []


def _make_wait(task: NewTask, section: Fallback, first: str, now: datetime) -> str:
    task["key"] = None  # Or the recipient's later messages would wait behind it.
    after = task["payload"]["after"] = {"id": first, "channel": section.fallback_for or "inbox"}
    if wait := section.unless_read:
        task["due_at"] = now + wait
        return f"to go in {length_in_words(wait)}, unless the inbox item is read"
    # One that was never needed must end quietly, and not expire into the failed list.
    too_late_at = task.pop("too_late_at", None)
    task["payload"]["after"] = after | {"too_late_at": too_late_at and too_late_at.isoformat()}
    task["due_at"] = standby_until(now, too_late_at)
    return standby_reason(after["channel"])


def _first_outcomes(
    notice: Notice,
    sequel: Sequel,
    items: Sequence[dict[str, Any]],
    rows: Sequence[NewDelivery],
    now: datetime,
) -> Iterator[NewTask]:
    event = notice.event
    about = {"notification": notice.notification.name, "source": event.source, "channel": "inbox"}
    for item in items:
        delivery = {**item, **about, "state": "sent", "reason": None}
        yield from follow(delivery, sequel, now)[0]
        if "read" in sequel["outcomes"]:
            item["on_read"] = announcement(delivery, "read", sequel, now)["payload"]
    for row in rows:
        if row["state"] == "failed":
            yield from follow(row, sequel, now)[0]
