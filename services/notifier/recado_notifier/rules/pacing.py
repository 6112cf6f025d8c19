"""Between a notice and its plan: each recipient passes the delay, then the throttle or digest."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

from recado.definitions.content import addressed
from recado.messages.addresses import Recipient
from recado.messages.cancels import Cancellable
from recado.messages.ids import derive
from recado.messages.text import BadInput
from recado.rules.directory import Directory
from recado.rules.tasks import PRIORITIES, NewTask
from recado_notifier.rules import digest, throttle
from recado_notifier.rules.delay import Delay, delay_of
from recado_notifier.rules.digest import Window
from recado_notifier.rules.notices import Notice
from recado_notifier.rules.pieces import Pieces

TIMER_LANE = "timers"
"""Where delays end and digests close."""

_BYTES_OF_A_KEY = 100
_BYTES_OF_A_TIME = 32


@dataclass(slots=True)
class Passage:
    """One recipient of one notice."""

    notice: Notice
    recipient: Recipient
    group: str
    """Equal for what one throttle counts, or one digest gathers."""

    @property
    def about(self) -> dict[str, Any]:
        return {"notification": self.notice.notification.name, "to": self.recipient.label}

    def note(self, what: str, why: str, **more: str) -> None:
        self.notice.notes.append({"what": what, "why": why, **more, **self.about})

    def timer(self, task_id: str, due_at: datetime, payload: dict[str, Any]) -> NewTask:
        return {
            "id": task_id,
            "kind": "notification",
            "lane": TIMER_LANE,
            "priority": PRIORITIES[self.notice.notification.priority],
            "payload": {"recipient": self.recipient, **payload},
            "due_at": due_at,
            "event_id": self.notice.event.id,
            "source": self.notice.event.source,
            "about": self.about,
        }


@dataclass(slots=True)
class Pacing:
    """`add` each notice, then `count` and `gather` with the state of the groups they named."""

    now: datetime
    directory: Directory
    shadow: bool = False
    pieces: Pieces = field(default_factory=Pieces)
    ready: list[Notice] = field(default_factory=list)
    """For the plan, each with only those of its recipients who are told now."""
    tasks: list[NewTask] = field(default_factory=list)
    cancellable: dict[str, Cancellable] = field(default_factory=dict)
    """By task."""
    throttled: list[Passage] = field(default_factory=list)
    digested: list[Passage] = field(default_factory=list)
    entries: list[dict[str, Any]] = field(default_factory=list)

    def add(self, given: Notice) -> None:
        if not given.is_paced:
            return self.ready.append(given)
        told = []
        notice = replace(given, recipients=[], mistakes=list(given.mistakes))
        self.ready.append(notice)
        shared = notice.shared(shadow=self.shadow)
        for recipient in self.pieces.within(notice, given.recipients, "timing"):
            try:
                passage, delay = self._read(notice, recipient)
            except BadInput as error:
                if notice.whole:
                    notice.mistakes.append(f"its timing for {recipient.label}: {error}")
                else:
                    notice.undecided.append((recipient, f"its timing: {error}"))
                continue
            told.append(recipient.identity)
            if delay and (delay.keys or delay.until > self.now):
                self._delay(passage, delay, shared)
            elif notice.notification.digest:
                self.digested.append(passage)
                self.pieces.spend(rows=1)
            elif rule := notice.notification.throttle:
                self.throttled.append(passage)
                self.pieces.spend(size=rule.limit * _BYTES_OF_A_TIME)
            else:
                notice.released_at = notice.released_at or (delay.until if delay else None)
                notice.recipients.append(recipient)
        notice.told = [*notice.told, *told]
        return None

    def count(self, tallies: Mapping[str, throttle.Tally]) -> None:
        for passage in self.throttled:
            limit = passage.notice.notification.throttle
            assert limit is not None
            if reason := throttle.refusal(limit, tallies[passage.group], self.now):
                passage.note("throttled", reason)
            else:
                passage.notice.recipients.append(passage.recipient)

    def gather(self, windows: dict[str, Window]) -> None:
        """`windows` has the newest of each group that has one, and is brought up to date."""
        for passage in self.digested:
            notice, group = passage.notice, passage.group
            assert notice.notification.digest is not None
            new = Window(derive(group, notice.key), self.now + notice.notification.digest.window)
            window = windows[group] = digest.joined(windows.get(group), new, self.now)
            if window is new:
                name = notice.notification.name
                payload = {"notification": name, "shadow": self.shadow, "digest": group}
                self.tasks.append(passage.timer(new.id, new.closes_at, payload))
            self.entries.append(
                {
                    "digest": window.id,
                    "event_key": (notice.key, notice.notification.stored_as),
                    "event_id": notice.event.id,
                    "source": notice.event.source,
                    "time": notice.event.time,
                    "recipient_id": passage.recipient.id,
                    "payload": {
                        "event": notice.scope.names["event"],
                        "recipient": passage.recipient,
                        "cancel_on": notice.cancellable or None,
                    },
                }
            )
            passage.note(
                "gathered", f"for a digest due at {_utc(window.closes_at)}", task=window.id
            )

    def _read(self, notice: Notice, recipient: Recipient) -> tuple[Passage, Delay | None]:
        """Every template is read before the delay, so nothing can be wrong after it."""
        if notice.group:
            return Passage(notice, recipient, notice.group), None
        notification = notice.notification
        scope = addressed(notice.scope, self.directory.complete(recipient, notice.event.as_of))
        rule = notification.digest or notification.throttle
        key = rule.key.text(scope) if rule and rule.key else ""
        group = derive(notification.stored_as, recipient.identity, key)
        if self.shadow and notification.digest:
            # A shadow window is never sent, so real events mustn't join it once shadow is off.
            group = derive(group, "shadow")
        passage = Passage(notice, recipient, group)
        return passage, delay_of(notification, notice.event, scope)

    def _delay(self, passage: Passage, delay: Delay, shared: dict[str, Any]) -> None:
        task_id = derive(passage.notice.key, passage.group, "delay")
        task = passage.timer(task_id, delay.until, {"delay": delay, "group": passage.group})
        passage.notice.share(task, shared)
        self.pieces.spend(rows=1, size=len(delay.keys) * _BYTES_OF_A_KEY)
        task["due_at"] = max(delay.until, self.now)
        self.tasks.append(task)
        if cancellable := delay.cancellable(passage.notice.cancellable):
            self.cancellable[task_id] = cancellable
        passage.note("delayed", f"until {_utc(delay.until)}", task=task_id)


def _utc(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"
