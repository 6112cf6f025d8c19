"""The notifier's rules, from an event to a plan, with its timers and tables in memory."""

from collections import defaultdict
from datetime import datetime
from functools import partial
from typing import Any

from recado.messages.addresses import Recipient
from recado.messages.cancels import Cancellable
from recado.messages.events import Event, event_from_json
from recado.messages.recipients import TYPES
from recado.rules.cancels import cancellable_in, whole
from recado.rules.digests import summary
from recado.rules.erasure import mark_of, was_erased
from recado.rules.tasks import NewTask
from recado_cli.simulate.deliveries import Deliveries
from recado_cli.simulate.people import People
from recado_cli.simulate.stage import Stage
from recado_notifier.rules import delay, digest
from recado_notifier.rules.notices import Notice, notice_again, notices_of
from recado_notifier.rules.pacing import Pacing
from recado_notifier.rules.plan import Plan
from recado_notifier.rules.sifting import sift
from recado_notifier.rules.throttle import Tally


class Notifier:
    def __init__(self, stage: Stage, people: People, deliveries: Deliveries) -> None:
        self._stage, self._people, self._deliveries = stage, people, deliveries
        self._tallies: dict[str, Tally] = {}
        self._windows: dict[str, digest.Window] = {}
        self._entries: dict[str, list[dict[str, Any]]] = defaultdict(list)

    def consume(self, event: Event) -> None:
        project = self._stage.project
        if event.type in TYPES:
            self._people.change(project, event)
        notes: list[dict[str, Any]] = []
        for notice in notices_of(project, event, event.key, notes):
            self._carry_out(notice)
        self._explain(event, notes)
        self._stage.cancels.add(delay.cancels_of(project, event))

    def forget(self, before: datetime) -> None:
        self._stage.cancels.forget(before)
        self._tallies = {key: t for key, t in self._tallies.items() if t.kept_until >= before}

    def _carry_out(self, notice: Notice) -> None:
        people, now, time = self._people, self._stage.now, notice.event.as_of
        notice.cancelled = whole(self._stage.cancels.reasons(notice.cancellable))
        if ids := people.known_ids(notice.bare_addresses):
            notice.take_as_ids(ids)
        if notice.audience:
            members, left_out = people.members(notice.audience), set(notice.left_out)
            notice.recipients += [Recipient(id_, {}) for id_ in members if id_ not in left_out]
        erased, named = people.erased, notice.recipients
        notice.recipients = [r for r in named if not was_erased(erased, mark_of(r), time)]
        if notice.released_at is None:
            people.meet(notice.recipients, time)
        sift(notice, people.directory, now)
        plan = Plan(now, 1, people.directory)
        for ready in self._pace(notice):
            plan.add(ready)
        self._deliveries.take(plan, notice)

    def _pace(self, notice: Notice) -> list[Notice]:
        now = self._stage.now
        pacing = Pacing(now, self._people.directory)
        pacing.add(notice)
        for passage in pacing.throttled:
            self._tallies.setdefault(passage.group, Tally([], now))
        pacing.count(self._tallies)
        pacing.gather(self._windows)
        for entry in pacing.entries:
            self._entries[entry["digest"]].append(entry)
            self._stage.cancels.keep_for(entry["digest"], cancellable_in(entry["payload"]))
        for task in pacing.tasks:
            self._stage.cancels.keep_for(task["id"], pacing.cancellable.get(task["id"], ()))
            action = self._end_delay if "delay" in task["payload"] else self._close_digest
            self._stage.at(task["due_at"], partial(action, task))
        return pacing.ready

    def _end_delay(self, task: NewTask) -> None:
        payload = task["shared"] | task["payload"]
        over, event = payload["delay"], event_from_json(payload["event"])
        cancellable = over.cancellable(cancellable_in(payload))
        if self._is_wanted(task, event, cancellable):
            self._release(payload, event, over.until, cancellable)
        self._stage.cancels.release(task["id"])

    def _close_digest(self, task: NewTask) -> None:
        group = task["payload"]["digest"]
        if self._windows[group].id == task["id"]:
            del self._windows[group]
        entries = sorted(self._entries.pop(task["id"]), key=lambda entry: entry["time"])[::-1]
        wanted = [
            each
            for each in (entry["payload"] for entry in entries)
            if self._is_wanted(task, event_from_json(each["event"]), cancellable_in(each))
        ]
        if wanted:
            event = summary([each["event"] for each in wanted], len(wanted))
            cancellable = digest.cancellable_of(event, wanted)
            self._release(task["payload"] | wanted[0], event, self._stage.now, cancellable)
        self._stage.cancels.release(task["id"])

    def _is_wanted(self, task: NewTask, event: Event, cancellable: Cancellable) -> bool:
        if reason := whole(self._stage.cancels.reasons(cancellable)):
            self._explain(event, [{"what": "skipped", "why": reason, **task["about"]}])
        return reason is None

    def _release(
        self, payload: dict[str, Any], event: Event, due: datetime, cancellable: Cancellable
    ) -> None:
        notes: list[dict[str, Any]] = []
        if notice := notice_again(self._stage.project, payload["notification"], event, notes):
            notice.recipients = [payload["recipient"]]
            notice.released_at, notice.group = due, payload.get("group")
            notice.cancellable = cancellable
            self._carry_out(notice)
        self._explain(event, notes)

    def _explain(self, event: Event, notes: list[dict[str, Any]]) -> None:
        for note in notes:
            if note["what"] in ("skipped", "throttled", "failed"):
                about = {key: note.get(key) for key in ("notification", "channel", "to")}
                failed = note["what"] == "failed"
                self._stage.record(
                    "failure" if failed else "unsent", note["why"], cause=event.id, **about
                )
