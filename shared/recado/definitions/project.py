"""A checked project, ready to render."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from recado.definitions.app import App
from recado.definitions.expiries import Expiry, ExpiryFile
from recado.definitions.flows import Flow
from recado.definitions.jobs import MANIFEST, DeclaredJob
from recado.definitions.kinds import JOBS_FILE, YAML_SUFFIXES
from recado.definitions.notifications import Notification
from recado.definitions.schedules import Schedule, ScheduleFile
from recado.definitions.timetable import schedules_of
from recado.render.mail import MailLayout
from recado.rules.matching import Shape
from recado.rules.quiet import Hours

T = TypeVar("T")


@dataclass(frozen=True)
class Project:
    files: Mapping[str, str]
    """What it was built from, and what a version stores."""
    mail_layout: MailLayout
    app: App
    notifications: Mapping[str, Notification]
    flows: Mapping[str, Flow]
    schedule_file: ScheduleFile | None = None
    expiry_file: ExpiryFile | None = None

    def notifications_for(self, event_type: str) -> Sequence[Notification]:
        """Those that the event type triggers, in the order of their files."""
        return self._notifications_by_event.get(event_type, ())

    def flows_for(self, event_type: str) -> Sequence[Flow]:
        return self._flows_by_event.get(event_type, ())

    def names_in(self, folder: str) -> list[str]:
        """By file, so that a check doesn't call a definition missing for having mistakes."""
        files = [f for f in self.files if f.startswith(folder) and f.endswith(YAML_SUFFIXES)]
        return [file.removeprefix(folder).rpartition(".")[0] for file in files]

    def quiet_hours_of(self, notification: Notification) -> Hours | None:
        """What is critical, or expires, can't wait for the morning."""
        if notification.critical or notification.expires_after:
            return None
        own = notification.quiet_hours
        return (self.app.quiet_hours if own is None else own) or None

    @cached_property
    def cancel_shapes(self) -> Mapping[str, Sequence[Shape]]:
        """By event type, what the notifications' `cancel_on` look at."""
        awaited = (one for each in self.notifications.values() for one in each.cancel_on or ())
        return _by_event(((s.type,), s) for s in {s for one in awaited for s in one.shapes})

    @cached_property
    def jobs(self) -> Mapping[str, DeclaredJob]:
        return MANIFEST.validate_json(self.files.get(JOBS_FILE, "{}"))

    @property
    def expiries(self) -> Mapping[str, Expiry]:
        return self.expiry_file.root if self.expiry_file else {}

    @cached_property
    def schedules(self) -> Mapping[str, Schedule]:
        """Those of schedules.yaml, of flows' triggers and of expiries' sweeps."""
        return schedules_of(self)

    @cached_property
    def _notifications_by_event(self) -> dict[str, list[Notification]]:
        return _by_event((each.event, each) for each in self.notifications.values())

    @cached_property
    def _flows_by_event(self) -> dict[str, list[Flow]]:
        return _by_event((flow.trigger.event, flow) for flow in self.flows.values() if flow.trigger)


def _by_event(definitions: Iterable[tuple[Sequence[str], T]]) -> dict[str, list[T]]:
    index: dict[str, list[T]] = {}
    for event_types, definition in definitions:
        for event_type in event_types:
            index.setdefault(event_type, []).append(definition)
    return index
