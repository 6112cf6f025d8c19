"""Who missed a notification for a stored event, going by that event's trace."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from recado.definitions import Notification, Project
from recado.definitions.content import event_scope
from recado.definitions.models import reads_in
from recado.messages.events import Event
from recado.messages.ids import derive
from recado.messages.text import dump_json
from recado.rules.delivery import HISTORIC, READ_IN_SHADOW, SHADOW
from recado.rules.erasure import ERASED
from recado.rules.secrets import masked_paths
from recado_notifier.rules.notices import UNDEFINED, Notice, address
from recado_notifier.rules.pieces import unfinished

Reason = Literal[
    "not_wanted",
    "unread",
    "historic",
    "shadow",
    "delivered",
    "failed",
    "masked",
    "erased",
    "cancelled",
    "expired",
]
REASONS: dict[Reason, str] = {
    "not_wanted": "`if` is false, or `to` names nobody",
    "unread": "the notifier hasn't read it yet, or its trace is gone",
    "historic": "from before --send-from",
    "shadow": "came in shadow mode",
    "delivered": "already sent, queued or skipped, under this name or one that is gone",
    "failed": "on the failed list: use `recado failed retry`",
    "masked": "needs a value that is stored masked",
    "erased": "the recipient was erased since",
    "cancelled": "cancelled since",
    "expired": "past `expires_after`",
}


@dataclass(frozen=True, slots=True)
class Stored:
    event: Event
    was_read: bool
    """Whether the trace still has the notifier's first decision about it."""
    notes: Sequence[dict[str, Any]]
    """The notifier's, oldest first."""


def work_of(stored: Stored, project: Project) -> set[str]:
    """The tasks that may still tell someone of it: timers, and what has failed."""
    names = {note["notification"] for note in stored.notes if "notification" in note}
    first_names = {project.renames.stored_as("notification", name) for name in names}
    tasks = {note["task"] for note in stored.notes if _is_timer(note) or _is_failure(note)}
    return tasks | {derive(stored.event.key, name) for name in first_names}


def missed(
    stored: Stored, notification: Notification, project: Project, open_work: Collection[str]
) -> Notice | Reason:
    """The notice for those who were never told, or why there is none."""
    event = stored.event
    if not stored.was_read:
        return "unread"
    if any(note.get("why") == HISTORIC for note in stored.notes):
        return "historic"
    if any(n["what"] == READ_IN_SHADOW or n.get("why") == SHADOW.reason for n in stored.notes):
        return "shadow"
    # One that is no longer defined may be this one, renamed without `renamed_from`.
    notes = [
        note
        for note in stored.notes
        if "notification" in note
        and project.notification_called(note["notification"]) in (None, notification)
    ]
    names = {project.renames.stored_as("notification", note["notification"]) for note in notes}
    if any(derive(event.key, name) in open_work for name in names):
        return "failed"
    if pieces := unfinished(notes):
        return (
            "failed" if any(_is_failure(n) and n["task"] in pieces for n in notes) else "delivered"
        )
    if any("audience" in note for note in notes):
        return "delivered"
    notice = address(Notice(event, event.key, notification, event_scope(project, event), []))
    notice.phone_defaults = project.app
    told, named = _told(notes, open_work), notice.recipients
    notice.recipients, notice.told = [], []
    for person in named:
        labels = (person.label, person.details.get("email"), person.details.get("phone"))
        if any(label and _plain(label) in told for label in labels):
            notice.told.append(person.identity)
        else:
            notice.recipients.append(person)
    is_wanted = notice.recipients or notice.mistakes or notice.audience
    if named and not is_wanted:
        listed = any(_is_failure(note) and note["task"] in open_work for note in notes)
        return "failed" if listed else "delivered"
    if notice.audience:
        notice.told = [*notice.told, *(f"id:{label}" for label in told)]
    return _hidden(notice, project, whole=bool(is_wanted)) or (
        notice if is_wanted else "not_wanted"
    )


def value_at(value: Any, path: Sequence[str]) -> Any:
    """Where the path leads into something other than a map, all of that."""
    for key in path:
        if not isinstance(value, dict):
            break
        value = value.get(key)
    return value


def _plain(label: str) -> str:
    return label.lower() if "@" in label else label


def _is_timer(note: dict[str, Any]) -> bool:
    return "task" in note and "to" in note and "channel" not in note


def _is_failure(note: dict[str, Any]) -> bool:
    return "task" in note and note["what"] == "failed"


def _told(notes: Sequence[dict[str, Any]], open_work: Collection[str]) -> set[str]:
    """Whom it was sent to, is on its way to, or was rightly kept from."""
    dropped = max((n for n, note in enumerate(notes) if note.get("why") == UNDEFINED), default=0)
    told = set()
    for position, note in enumerate(notes):
        if _is_timer(note):
            # A delay that ended while its definition was missing told nobody.
            counts = position >= dropped or note["task"] in open_work
        else:
            counts = "to" in note and ("channel" in note or note["what"] != "skipped")
        if counts:
            told.add(_plain(note["to"]))
    return told


def _hidden(notice: Notice, project: Project, *, whole: bool) -> Reason | None:
    """Whether it needs what the history doesn't keep. Without `whole`, only to say who is told."""
    needed = list(_needed(notice, project, whole=whole))
    if next(masked_paths(needed), None):
        return "masked"
    return "erased" if ERASED in dump_json(needed) else None


def _needed(notice: Notice, project: Project, *, whole: bool) -> Iterator[Any]:
    names = notice.scope.names
    yield [[person.id, *person.details.values()] for person in notice.recipients]
    yield list(notice.excepted)
    layout = project.mail_layout.reads if notice.notification.mail else ()
    for (key, *_), path in [*reads_in(notice.notification), *((["mail"], r.path) for r in layout)]:
        value = notice.event.data if path[0] == "digest" else value_at(names, path)
        if key in ("to", "except"):
            # A person's other fields, such as a token, aren't read.
            yield value if notice.mistakes or not isinstance(value, dict | list) else None
        elif whole or key in ("if", "audience"):
            yield None if path == ("digest", "count") else value
