"""How many of a notice's recipients one transaction takes on. The rest go on in later ones."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypedDict
from uuid import uuid4

from recado.messages.addresses import DETAILS, Recipient
from recado.rules.erasure import ERASED
from recado.rules.tasks import PRIORITIES, NewTask
from recado.runtime.budget import MOST_BYTES, Budget
from recado_notifier.rules.notices import Notice, Stage

PIECE_LANE = "pieces"
PUT_OFF = "put off"
RESUMED = "resumed"

_MOST_RECIPIENTS = 1000
# One notice gets only a part of the budget, so that the events beside it needn't be done apart.
_BYTES_OF_A_NOTICE = MOST_BYTES // 2
_SECONDS_OF_A_STAGE = 0.5


class Piece(TypedDict):
    stage: Stage
    recipients: list[dict[str, Any]]
    """Each with its id beside its details, where an erasure looks for them."""


@dataclass(slots=True)
class Pieces:
    """Without a budget, as in the simulator, nobody is put off."""

    budget: Budget | None = None
    alone: bool = False
    """There is only one notice, whose first recipient is never put off, so that it gets on."""
    put_off: list[tuple[Notice, Piece]] = field(default_factory=list)
    _size: int = 0

    def spend(self, *, rows: int = 0, size: int = 0) -> None:
        if self.budget:
            self._size += size
            self.budget.spend(rows=rows, size=size)

    def within(
        self, notice: Notice, recipients: Sequence[Recipient], stage: Stage
    ) -> Iterator[Recipient]:
        """Those that there is room for at this stage. The others count as told from then on."""
        if self.budget is None:
            yield from recipients
            return
        most, deadline = self._size + _BYTES_OF_A_NOTICE, time.monotonic() + _SECONDS_OF_A_STAGE
        for done, recipient in enumerate(recipients):
            self.budget.spend()
            has_had_enough = done and (self._size > most or time.monotonic() > deadline)
            if has_had_enough or (self.budget.is_spent and (done or not self.alone)):
                self._put_off(notice, recipients[done:], stage)
                return
            yield recipient

    def _put_off(self, notice: Notice, recipients: Sequence[Recipient], stage: Stage) -> None:
        notice.told = [*notice.told, *(each.identity for each in recipients)]
        flat = [{"id": each.id, "role": each.role, **each.details} for each in recipients]
        for start in range(0, len(flat), _MOST_RECIPIENTS):
            some = flat[start : start + _MOST_RECIPIENTS]
            self.put_off.append((notice, {"stage": stage, "recipients": some}))


def tasks_for(put_off: Sequence[tuple[Notice, Piece]], *, shadow: bool) -> list[NewTask]:
    """Each under a new id, so that settling one piece can't end the next."""
    tasks = []
    shared: dict[tuple[str, str], dict[str, Any]] = {}
    for notice, piece in put_off:
        name = notice.notification.name
        task: NewTask = {
            "id": str(uuid4()),
            "kind": "notification",
            "lane": PIECE_LANE,
            "priority": PRIORITIES[notice.notification.priority],
            "payload": {"piece": piece},
            "event_id": notice.event.id,
            "source": notice.event.source,
            "about": {"notification": name},
        }
        notice.share(task, shared.setdefault((notice.key, name), notice.shared(shadow=shadow)))
        why = f"{len(piece['recipients']):,} recipients are next, in a later transaction"
        notice.note(PUT_OFF, why, task=task["id"])
        tasks.append(task)
    return tasks


def resume(notice: Notice, piece: Piece) -> None:
    people = filter(None, map(_unless_erased, piece["recipients"]))
    notice.recipients, notice.stage, notice.whole = list(people), piece["stage"], False


def unfinished(notes: Sequence[Mapping[str, Any]]) -> set[str]:
    """By an event's trace, the pieces whose recipients haven't been planned."""
    begun, ended = ({n["task"] for n in notes if n["what"] == what} for what in (PUT_OFF, RESUMED))
    return begun - ended


def _unless_erased(flat: Mapping[str, Any]) -> Recipient | None:
    details = {name: flat[name] for name in DETAILS if flat.get(name)}
    recipient = Recipient(flat["id"], details, flat["role"])
    return None if recipient.label in ("", ERASED) else recipient
