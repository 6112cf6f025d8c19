"""The notifier's rules, from an event to a plan, with its timers and tables in memory."""

from collections import defaultdict
from datetime import datetime
from functools import partial
from typing import Any

from recado.messages.addresses import Recipient
from recado.messages.events import Event, event_from_json
from recado.messages.recipients import TYPES
from recado.rules.digests import summary
from recado.rules.erasure import mark_of, was_erased
from recado.rules.outcomes import Skipped
from recado.rules.tasks import NewTask
from recado_cli.simulate.deliveries import Deliveries
from recado_cli.simulate.people import People
from recado_cli.simulate.stage import Stage
from recado_notifier.rules import delay, digest
from recado_notifier.rules.notices import Notice, notice_again, notices_of
from recado_notifier.rules.pacing import Pacing
from recado_notifier.rules.plan import Plan
from recado_notifier.rules.throttle import Tally


class Notifier:
    def __init__(self, stage: Stage, people: People, deliveries: Deliveries) -> None:
        self._stage, self._people, self._deliveries = stage, people, deliveries
        self._tallies: dict[str, Tally] = {}
        self._windows: dict[str, digest.Window] = {}
        self._entries: dict[str, list[dict[str, Any]]] = defaultdict(list)
        self._cancels: dict[str, list[delay.Cancel]] = defaultdict(list)
        self._delays: dict[str, delay.Delay] = {}

    def consume(self, event: Event) -> None:
        project = self._stage.project
        if event.type in TYPES:
            self._people.change(project, event)
        notes: list[dict[str, Any]] = []
        for notice in notices_of(project, event, event.key, notes):
            self._carry_out(notice)
        self._explain(event, notes)
        for cancel in delay.cancels_in(project, event):
            self._cancels[cancel.key].append(cancel)

    def forget(self, before: datetime) -> None:
        before = min([before, *(each.since for each in self._delays.values())])
        recent = {key: some for key, some in self._cancels.items() if some[-1].time >= before}
        self._cancels = defaultdict(list, recent)
        self._tallies = {key: t for key, t in self._tallies.items() if t.kept_until >= before}

    def _carry_out(self, notice: Notice) -> None:
        people, now, time = self._people, self._stage.now, notice.event.as_of
        if notice.audience:
            members, left_out = people.members(notice.audience), set(notice.left_out)
            notice.recipients += [Recipient(id_, {}) for id_ in members if id_ not in left_out]
        erased, named = people.erased, notice.recipients
        notice.recipients = [r for r in named if not was_erased(erased, mark_of(r), time)]
        if notice.released_at is None:
            people.meet(notice.recipients, time)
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
        for task in pacing.tasks:
            if "delay" in task["payload"]:
                self._delays[task["id"]] = task["payload"]["delay"]
            action = self._end_delay if task["id"] in self._delays else self._close_digest
            self._stage.at(task["due_at"], partial(action, task))
        return pacing.ready

    def _end_delay(self, task: NewTask) -> None:
        payload, now = task["shared"] | task["payload"], self._stage.now
        over, event = self._delays.pop(task["id"]), event_from_json(payload["event"])
        cancels = [cancel for key in over.keys for cancel in self._cancels.get(key, ())]
        if isinstance(outcome := delay.decide(over, cancels, now, now), Skipped):
            self._explain(event, [{"what": "skipped", "why": outcome.reason, **task["about"]}])
        else:
            self._release(payload, event, over.until)

    def _close_digest(self, task: NewTask) -> None:
        group = task["payload"]["digest"]
        if self._windows[group].id == task["id"]:
            del self._windows[group]
        entries = sorted(self._entries.pop(task["id"]), key=lambda entry: entry["time"])[::-1]
        event = summary([entry["payload"]["event"] for entry in entries], len(entries))
        self._release(task["payload"] | entries[0]["payload"], event, self._stage.now)

    def _release(self, payload: dict[str, Any], event: Event, due: datetime) -> None:
        notes: list[dict[str, Any]] = []
        if notice := notice_again(self._stage.project, payload["notification"], event, notes):
            notice.recipients = [payload["recipient"]]
            notice.released_at, notice.group = due, payload.get("group")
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
