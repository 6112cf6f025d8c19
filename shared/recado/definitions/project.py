"""A checked project, ready to render."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeVar

from recado.definitions.app import App
from recado.definitions.expiries import Expiry, ExpiryFile
from recado.definitions.flows import Flow
from recado.definitions.jobs import MANIFEST, DeclaredJob, JobCall
from recado.definitions.kinds import JOBS_FILE, YAML_SUFFIXES
from recado.definitions.notifications import Notification
from recado.definitions.problems import Flaw
from recado.definitions.renames import RENAMES_FILE, Noun, Renames
from recado.definitions.schedules import Schedule, ScheduleFile
from recado.definitions.timetable import Place, placed_schedules, schedules_of
from recado.definitions.waits import Awaited
from recado.render.mail import MailLayout
from recado.rules.matching import Shape
from recado.rules.quiet import Hours

T = TypeVar("T")


class Declared(NamedTuple):
    """A definition that has a name, and where it is written."""

    noun: Noun
    name: str
    renamed_from: Sequence[str]
    place: Place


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

    def notification_called(self, name: str) -> Notification | None:
        """By its name, or any that it has had."""
        return self.notifications.get(self.current_name("notification", name))

    def current_name(self, noun: Noun, name: str) -> str:
        return self.renames.current(noun, name, self.defined[noun])

    def declared(self) -> Iterator[Declared]:
        for name, notification in self.notifications.items():
            place: Place = ("notifications", name, ())
            yield Declared("notification", name, notification.renamed_from, place)
        for name, category in self.app.categories.items():
            yield Declared(
                "category", name, category.renamed_from, ("app", "recado", ("categories", name))
            )
        for name, flow in self.flows.items():
            yield Declared("flow", name, flow.renamed_from, ("flows", name, ()))
        for name, expiry in self.expiries.items():
            yield Declared(
                "expiry", name, expiry.renamed_from, ("expiry_file", "expiries", (name,))
            )
        for place, schedule in placed_schedules(self):
            yield Declared("schedule", schedule.name, schedule.renamed_from, place)
        for name, connection in self.app.connections.items():
            yield Declared(
                "connection",
                name,
                connection.renamed_from,
                ("app", "recado", ("connections", name)),
            )

    @cached_property
    def defined(self) -> Mapping[Noun, Collection[str]]:
        used = {each.category for each in self.notifications.values() if each.category}
        return {
            "notification": self.notifications,
            "category": {*self.app.categories, *used},
            "flow": self.flows,
            "schedule": self.schedules,
            "expiry": self.expiries,
            "connection": self.app.connections,
        }

    @cached_property
    def renames(self) -> Renames:
        """Those that `recado apply` has recorded or, in a folder, those of `renamed_from`."""
        renames = Renames(self.files.get(RENAMES_FILE))
        for each in () if renames else self.declared():
            renames.join(each.noun, each.name, each.renamed_from)
        return renames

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
        return _shapes(one for each in self.notifications.values() for one in each.cancel_on or ())

    @cached_property
    def flow_cancel_shapes(self) -> Mapping[str, Sequence[Shape]]:
        """The same for the flows."""
        return _shapes(one for flow in self.flows.values() for one in flow.cancel_on)

    @cached_property
    def jobs(self) -> Mapping[str, DeclaredJob]:
        return MANIFEST.validate_json(self.files.get(JOBS_FILE) or "{}")

    def flaws_of(self, call: JobCall) -> Iterable[Flaw]:
        """None while jobs.py has a mistake of its own, which leaves it without a manifest."""
        return () if self.files.get(JOBS_FILE) == "" else call.flaws(self.jobs)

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


def _shapes(awaited: Iterable[Awaited]) -> dict[str, list[Shape]]:
    return _by_event(((s.type,), s) for s in {s for one in awaited for s in one.shapes})


def _by_event(definitions: Iterable[tuple[Sequence[str], T]]) -> dict[str, list[T]]:
    index: dict[str, list[T]] = {}
    for event_types, definition in definitions:
        for event_type in event_types:
            index.setdefault(event_type, []).append(definition)
    return index
