"""A conversation, and the events that tell of it."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Literal

from recado.messages.events import Event
from recado.messages.text import BadInput
from recado.messages.topics import EVENTS
from recado.rules import outbox
from recado.rules.tasks import NewTask

SOURCE = "recado/whatsapp"
MAX_ASSIGNEE = 255
WINDOW = timedelta(hours=24)
"""How long after a person's last message WhatsApp takes more than templates."""

MARKETING = "whatsapp_marketing"
"""The channel under which an opt-out from marketing templates alone is stored."""
AFTERTHOUGHTS = ("reaction", "edit", "revoke")
"""The types of message that only react to, change or delete an earlier one."""

Status = Literal["open", "assigned", "blocked"]

_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


@dataclass(slots=True)
class Conversation:
    id: str
    phone: str | None
    wa_id: str | None
    """The number as WhatsApp spells it."""
    user_id: str | None
    name: str | None
    status: Status
    assignee: str | None
    by_run: str | None
    """The run that assigned or blocked it, which may finish."""
    heard_at: datetime | None

    def as_json(self) -> dict[str, Any]:
        return {"id": self.id, "status": self.status, "assignee": self.assignee}


def is_id(to: str) -> bool:
    return _ID.fullmatch(to) is not None


def afterthought_in(source: object, data: object) -> str | None:
    """The type of the message that an event tells of, if it is one of `AFTERTHOUGHTS`."""
    kind = data.get("type") if source == SOURCE and isinstance(data, dict) else None
    return kind if kind in AFTERTHOUGHTS else None


def not_asked_for(event: Event, condition: str | None) -> str | None:
    """Why a reaction, an edit or a deletion sets off no flow or notification with this `if`."""
    if (kind := afterthought_in(event.source, event.data)) is None:
        return None
    if condition and (f'"{kind}"' in condition or f"'{kind}'" in condition):
        return None
    return f'a message of type "{kind}" counts only where an `if` names that type'


def assignee_of(given: str) -> str:
    name = given.strip()
    if not (0 < len(name) <= MAX_ASSIGNEE and name.isprintable()):
        raise BadInput(f"an assignee must be 1 to {MAX_ASSIGNEE} printable characters")
    return name


def announcement(
    conversation: Conversation,
    event_id: str,
    what: str,
    at: datetime,
    data: dict[str, Any],
    **attributes: int | str,
) -> NewTask:
    """The outbox's task for the event `whatsapp.WHAT`. A conversation's events keep their order."""
    person = {"phone": conversation.phone, "name": conversation.name}
    data = {"conversation": conversation.as_json(), **person, **data}
    attributes["subject"] = conversation.id
    event = Event(event_id, SOURCE, f"whatsapp.{what}", at, data, attributes)
    return outbox.message(event.key, EVENTS, event.as_json(), key=conversation.id, in_order=True)


def set_status(
    conversation: Conversation, status: Status, assignee: str | None, by_run: str | None
) -> tuple[str, dict[str, Any]] | None:
    """Returns what to announce and its data, or None if it has that state already."""
    assignee = assignee if status == "assigned" else None
    if (conversation.status, conversation.assignee) == (status, assignee):
        return None
    before = {"status": conversation.status, "assignee": conversation.assignee}
    conversation.status, conversation.assignee = status, assignee
    conversation.by_run = None if status == "open" else by_run
    what = "released" if status == "open" else status
    return f"conversation_{what}", {"before": before, "run": by_run}
