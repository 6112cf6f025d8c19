"""All the services at once, in memory and on a virtual clock."""

from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any

from recado.definitions import Project
from recado.messages.events import event_from_json
from recado.messages.text import BadInput
from recado_cli.simulate.calls import Calls, Stubs
from recado_cli.simulate.deliveries import Deliveries
from recado_cli.simulate.notifier import Notifier
from recado_cli.simulate.people import People
from recado_cli.simulate.phones import Phones
from recado_cli.simulate.scheduler import Scheduler
from recado_cli.simulate.stage import Happening, Stage
from recado_cli.simulate.workflow import Workflow

_RECENT = timedelta(minutes=10)


class World:
    """`keep` is given each thing that happens, in order of time."""

    def __init__(
        self,
        project: Project,
        now: datetime,
        keep: Callable[[Happening], None],
        stubs: Stubs | None = None,
        people: People | None = None,
    ) -> None:
        stage, people = Stage(project, now, keep), people or People()
        self.stage, self.phones = stage, Phones(stage, people)
        self.deliveries = Deliveries(stage, people, self.phones)
        self._notifier = Notifier(stage, people, self.deliveries)
        self._workflow = self.phones.runs = Workflow(
            stage, people, self.phones, Calls(stage, stubs or {})
        )
        self._scheduler = Scheduler(stage, self._workflow)
        self._seen: dict[str, datetime] = {}

    def send(self, event: dict[str, Any]) -> None:
        """It is read, at the present time, by the next `move_to`."""
        self.stage.unread.append(event)

    def move_to(self, time: datetime) -> None:
        """Do all that is due up to and including that time, each thing at its own moment."""
        stage, workflow = self.stage, self._workflow
        while True:
            self._settle()
            action, deadline = stage.next_time(), workflow.next_time()
            soonest = min(filter(None, (action, deadline)), default=None)
            if soonest is None or soonest > time:
                break
            stage.now = max(stage.now, soonest)
            if soonest == action:
                stage.act()
            else:
                workflow.move_to(stage.now)
        stage.now = max(stage.now, time)

    def forget(self) -> None:
        """Free what only a repeated or a late event could need. For a replay in order of time."""
        before = self.stage.now - _RECENT
        self._seen = {key: at for key, at in self._seen.items() if at >= before}
        self._notifier.forget(before)
        self._workflow.forget(before)
        self.deliveries.forget()
        self.phones.forget()

    def _settle(self) -> None:
        self._workflow.catch_up()
        while self.stage.unread:
            self._consume(self.stage.unread.popleft())
            self._workflow.catch_up()

    def _consume(self, fields: dict[str, Any]) -> None:
        stage = self.stage
        event = event_from_json(fields, stage.now)
        if event.key in self._seen:
            return stage.record("unsent", f"event {event.id} is a duplicate", cause=event.id)
        self._seen[event.key] = stage.now
        for service in (self._notifier, self._workflow, self._scheduler):
            try:
                service.consume(event)
            except BadInput as error:
                stage.record("failure", f"{event.type}: {error}", cause=event.id)
        return None
