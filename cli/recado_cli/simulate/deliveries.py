"""A plan's deliveries, written as their lanes write them. Providers take and deliver everything."""

from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

from recado.messages.whatsapp import Send
from recado.rules import outbox, sequels
from recado.rules.cancels import cancellable_in
from recado.rules.delivery import NewDelivery, State
from recado.rules.outcomes import Failed, Later, Outcome, Skipped
from recado.rules.tasks import NewTask
from recado.runtime.cancels import Lookup
from recado.store.tasks import Task
from recado_cli.simulate.people import People
from recado_cli.simulate.phones import Phones
from recado_cli.simulate.stage import Kind, Stage
from recado_notifier.channels.addressees import Addressee, Known, addressee
from recado_notifier.channels.mail import write_letter
from recado_notifier.channels.mime import Letter
from recado_notifier.channels.phone import write_send
from recado_notifier.rules.fallback import Earlier
from recado_notifier.rules.notices import Notice
from recado_notifier.rules.plan import Plan
from recado_notifier.settings import Settings

_DEFAULTS = Settings.model_construct()


@dataclass(slots=True)
class _Family:
    """The deliveries of one notice, which is as far as a fallback looks."""

    cause: str
    rows: dict[str, NewDelivery]
    states: dict[str, Earlier]
    tasks: dict[str, NewTask]


class Deliveries:
    def __init__(self, stage: Stage, people: People, phones: Phones) -> None:
        self._stage, self._people, self._phones = stage, people, phones
        self._unread: list[tuple[dict[str, Any], str, _Family]] = []

    def take(self, plan: Plan, notice: Notice) -> None:
        stage, name = self._stage, notice.notification.name
        family = _Family(
            notice.event.attributes.get("causationid", notice.event.id),
            {row["id"]: row for row in plan.deliveries},
            {r["id"]: Earlier(r["channel"], r["state"], stage.now) for r in plan.deliveries},
            {task["id"]: task for task in plan.tasks if task["lane"] != outbox.LANE},
        )
        for item in plan.inbox:
            family.states[item["id"]] = Earlier("inbox", "sent", stage.now)
            self._unread.append((item, name, family))
            about = {"notification": name, "channel": "inbox", "to": item["recipient_id"]}
            stage.record("message", content=item["data"], cause=family.cause, **about)
        for task in plan.tasks:
            if task["lane"] == outbox.LANE:
                stage.emit(task["payload"]["value"])
            else:
                stage.cancels.keep_for(task["id"], notice.cancellable)
                stage.at(task.get("due_at"), partial(self._attempt, family, task["id"]))

    def read(self, recipient_id: str, notification: str | None) -> None:
        """The recipient reads their inbox items, or those of one notification."""
        unread, self._unread = self._unread, []
        for item, name, family in unread:
            if item["recipient_id"] != recipient_id or notification not in (None, name):
                self._unread.append((item, name, family))
                continue
            family.states[item["id"]] = replace(family.states[item["id"]], state="read")
            if "on_read" in item:
                self._stage.emit(item["on_read"]["value"] | {"time": self._stage.now.isoformat()})

    def forget(self) -> None:
        """What is in inboxes now stays unread."""
        self._unread.clear()

    def _attempt(self, family: _Family, task_id: str) -> None:
        if (queued := family.tasks.get(task_id)) is None:
            return None
        stage, row = self._stage, family.rows[task_id]
        about = {"notification": row["notification"], "channel": row["channel"]}
        details = {**about, "to": row["recipient_id"], "cause": family.cause}
        outcome = self._send(queued, family, details)
        if isinstance(outcome, Later):
            return stage.at(stage.now + outcome.after, partial(self._attempt, family, task_id))
        del family.tasks[task_id]
        stage.cancels.release(task_id)
        state: State = "delivered"
        if isinstance(outcome, Skipped | Failed):
            state = "skipped" if isinstance(outcome, Skipped) else "failed"
            kind: Kind = "unsent" if state == "skipped" else "failure"
            row["reason"] = outcome.reason
            stage.record(kind, outcome.reason, address=row["address"], **details)
        row["state"] = state
        family.states[task_id] = Earlier(row["channel"], state, stage.now)
        if sequel := row.get("sequel"):
            for announcement in sequels.follow(row, sequel, stage.now)[0]:
                stage.emit(announcement["payload"]["value"])
            if "fallback" in sequel:
                stage.at(None, partial(self._attempt, family, sequel["fallback"]))
        return None

    def _send(self, queued: NewTask, family: _Family, details: dict[str, Any]) -> Outcome | None:
        stage = self._stage
        if (too_late_at := queued.get("too_late_at")) and too_late_at <= stage.now:
            return Failed("it was too late to send", "expired")
        task = self._claim(queued)
        cancellable = cancellable_in(task.payload)
        cancels = Lookup(cancellable, stage.cancels.reasons(cancellable), {})
        task.context = Known(stage.project, self._people.directory, family.states, cancels)
        to = addressee(task, _DEFAULTS.address_wait)
        if not isinstance(to, Addressee):
            return to
        if details["channel"] != "mail":
            send = write_send(task, to)
            return self._phones.send(send, **details) if isinstance(send, Send) else send
        letter = write_letter(task, to, _DEFAULTS)
        if not isinstance(letter, Letter):
            return letter
        content = {"subject": letter.subject, "text": letter.text}
        stage.record("message", address=letter.recipient, content=content, **details)
        return None

    def _claim(self, queued: NewTask) -> Task:
        """As it would come back from the table, where its payload is JSON."""
        payload = queued["shared"] | queued["payload"]
        payload["recipient"] = asdict(payload["recipient"])
        for name in {"planned_at", "released_at"} & payload.keys():
            payload[name] = payload[name].isoformat()
        return Task(
            id=queued["id"],
            payload=payload,
            parcel=None,
            version=None,
            event_id=queued["event_id"],
            source=queued["source"],
            about=queued["about"],
            tries=0,
            doubts=0,
            reason=None,
            lease="",
            claimed_at=self._stage.now,
            expired=False,
            abandoned=False,
        )
