"""A project's flows, run by the production engine in memory and on a virtual clock."""

from abc import ABC, abstractmethod
from collections import defaultdict, deque
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import datetime

from recado.definitions import Project
from recado.messages.events import Event, read_time
from recado.messages.ids import derive
from recado.messages.text import BadInput
from recado.messages.topics import EVENTS
from recado.rules import flow_requests, outbox
from recado.rules.directory import Directory
from recado.rules.runs import ACTIVE, Mode, Signal
from recado.rules.sends import outbox_id
from recado.rules.tasks import NewTask
from recado_cli.simulate.history import History
from recado_workflow.engine.advancing import advance, go_on_with
from recado_workflow.engine.run_limit import Count, stop_parent
from recado_workflow.engine.starting import new_run, qualify, reason_not_to_start
from recado_workflow.engine.state import Reply, Run
from recado_workflow.engine.turn import Change, Turn
from recado_workflow.engine.unique import Holder, takes_over

VERSION = 1


class Simulation(ABC):
    """Runs, their waits and their news. A subclass is the world that their steps act on."""

    mode: Mode = "production"

    def __init__(self, project: Project, now: datetime) -> None:
        self.project, self.now = project, now
        self.runs: dict[str, Run] = {}
        self.pending: dict[str, NewTask] = {}
        """The steps' tasks that await `finish`."""
        self._history = History(shape for flow in project.flows.values() for shape in flow.shapes)
        self._holders: dict[str, tuple[str, datetime]] = {}
        self._counts: dict[str, Count] = {}
        self._refusing: set[str] = set()
        self._children: dict[str, list[str]] = defaultdict(list)
        self._news: dict[str, list[Signal]] = {}
        self._due: deque[str] = deque()

    def move_to(self, time: datetime) -> None:
        """Let time pass, firing each deadline at its own moment."""
        while due := self._history.take_deadline(time):
            self.now = max(self.now, due[0])
            self.tell(due[1])
        self.now = max(self.now, time)

    def finish(self, task_id: str, reply: Reply) -> None:
        self.tell(report(self.pending.pop(task_id), reply))

    def tell(self, *signals: Signal) -> None:
        self._post(signals)
        self._settle()

    def take_turn(self, run_id: str, news: Sequence[Signal]) -> None:
        turn = self._turn(self.runs[run_id])
        kept = advance(turn, news, list(self._history.answers(turn.run)))
        while turn.wanted:
            go_on_with(turn, self._look_up(turn.wanted))
        self._commit(turn)
        self._post(kept)

    def _look_up(self, ids: Collection[str]) -> Directory:
        return Directory()

    def _settle(self) -> None:
        while self._due:
            run = self.runs[self._due.popleft()]
            news = self._news.pop(run.id)
            if run.status in ACTIVE:
                self.take_turn(run.id, news)
            elif run.status == "failed":
                self._tell_failed(run, news)

    def _post(self, signals: Sequence[Signal]) -> None:
        for signal in signals:
            if signal["run_id"] not in self._news:
                self._due.append(signal["run_id"])
            self._news.setdefault(signal["run_id"], []).append(signal)

    def _wake(self, run_id: str) -> None:
        self._post([{"run_id": run_id, "kind": "look"}])

    def _turn(self, run: Run) -> Turn:
        return Turn(run, self.project, self.project.flows[run.flow], self.now)

    def _consume(self, event: Event) -> None:
        for run_id in self._history.store(event):
            self._wake(run_id)
        for flow in self.project.flows_for(event.type):
            if reason_not_to_start(flow, event):
                continue
            run_id = derive(event.key, "flow", flow.name)
            run = new_run(run_id, flow, VERSION, self.mode, event, event.key)
            run.state.conditional = True
            self._create(run)

    def _create(self, run: Run) -> None:
        wanted, keys = True, list[str]()
        with suppress(BadInput):  # The run is created all the same, and fails in its first turn.
            wanted, keys = qualify(self._turn(run))
        if wanted and self._within_limit(run) and self._admits(run) and self._gets_key(run, keys):
            self._add(run)

    def _within_limit(self, run: Run) -> bool:
        origin = run.state.origin
        if not origin or not (reason := self._counts.setdefault(origin, Count()).add(run)):
            return True
        if origin not in self._refusing:
            self._refusing.add(origin)
            self._list_refusal(run, reason)
        self._post(stop_parent(run, reason))
        return False

    @abstractmethod
    def _list_refusal(self, run: Run, reason: str) -> None:
        """The first run that its event's limit keeps from starting."""

    def _admits(self, run: Run) -> bool:
        return True

    def _add(self, run: Run) -> None:
        self.runs[run.id] = run
        self._history.listen(run)
        self._wake(run.id)

    def _gets_key(self, run: Run, keys: list[str]) -> bool:
        rule = self.project.flows[run.flow].unique
        if not keys or rule is None:
            return True
        time = read_time(run.trigger["time"], "its time")
        held = dict(self._holders[key] for key in keys if key in self._holders)
        held.pop(run.id, None)
        rivals = [Holder(id_, at, self.runs[id_].status in ACTIVE) for id_, at in held.items()]
        if not all(takes_over(rule.keep, holder, time) for holder in rivals):
            return False
        for holder in rivals:
            if holder.active:
                why = f"replaced by run {run.id}"
                self._post([{"run_id": holder.run_id, "kind": "cancel", "value": why}])
        self._holders |= dict.fromkeys(keys, (run.id, time))
        return True

    def _commit(self, turn: Turn) -> None:
        run = turn.run
        if self._history.listen(run):
            self._wake(run.id)
        for child in filter(self._within_limit, turn.children):
            self._children[run.id].append(child.id)
            self._add(child)
        withdrawn = {*turn.withdrawn, *map(outbox_id, turn.withdrawn)}
        for task in turn.tasks:
            if task["id"] not in withdrawn:
                self._perform(_as_published(task, run))
        self._withdraw(withdrawn)
        for change in turn.changes:
            if change.id not in withdrawn:
                self._post([self._change(change)])
        self._post([signal for signal in turn.signals if signal["run_id"] in self.runs])

    def _withdraw(self, task_ids: Collection[str]) -> None:
        for task_id in task_ids:
            self.pending.pop(task_id, None)

    @abstractmethod
    def _change(self, change: Change) -> Signal:
        """Make the change to a conversation, and return its step's outcome."""

    @abstractmethod
    def _perform(self, task: NewTask) -> None: ...

    def _tell_failed(self, run: Run, news: Sequence[Signal]) -> None:
        """A failed run can still be cancelled."""
        if cancel := next((signal for signal in news if signal["kind"] == "cancel"), None):
            run.status, run.reason = "cancelled", cancel["value"]
            for child in self._children[run.id]:
                self._post([{**cancel, "run_id": child, "value": "its parent was cancelled"}])


def _as_published(task: NewTask, run: Run) -> NewTask:
    """Nothing is stored here, so a `notify` that shares its data is an event like any other."""
    if task["lane"] != flow_requests.LANE:
        return task
    request = flow_requests.request_in(flow_requests.joined(task["shared"], task["payload"]))
    return outbox.message(task["id"], EVENTS, request, key=run.id)


def report(task: NewTask, reply: Reply) -> Signal:
    step = task["payload"]["step"]
    return {"run_id": step["run"], "visit": step["visit"], "kind": reply.kind, "value": reply.value}
