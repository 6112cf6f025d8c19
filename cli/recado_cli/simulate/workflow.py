"""The simulated flows, joined to the other simulated services."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime
from functools import partial

from recado.messages.events import NOTIFY, Event, event_from_json
from recado.messages.topics import WHATSAPP
from recado.messages.whatsapp import Send
from recado.rules import outbox
from recado.rules.cancels import of_run
from recado.rules.directory import Directory
from recado.rules.outcomes import Done, Failed, Skipped
from recado.rules.retries import Again, judge
from recado.rules.runs import ACTIVE, Signal
from recado.rules.tasks import NewTask
from recado_cli.simulate.calls import Calls, policy_of
from recado_cli.simulate.flows import VERSION, Simulation
from recado_cli.simulate.people import People
from recado_cli.simulate.phones import Phones
from recado_cli.simulate.stage import Stage
from recado_whatsapp.effects import Effects
from recado_workflow.engine.cancels import cancels_among
from recado_workflow.engine.starting import CONVERSATION, new_run
from recado_workflow.engine.state import Reply, Run
from recado_workflow.engine.turn import Change, Turn


class Workflow(Simulation):
    """News only queues up. `catch_up` acts on it."""

    def __init__(self, stage: Stage, people: People, phones: Phones, calls: Calls) -> None:
        super().__init__(stage.project, stage.now)
        self._stage, self._phones, self._calls = stage, phones, calls
        self._people = people
        self._started_in: dict[str, list[str]] = defaultdict(list)

    def consume(self, event: Event) -> None:
        self.now = self._stage.now
        self._stage.cancels.add(cancels_among(self.project, [event]))
        self._consume(event)

    def catch_up(self) -> None:
        self.now = self._stage.now
        self._settle()

    def next_time(self) -> datetime | None:
        return self._history.next_deadline()

    def post(self, *signals: Signal) -> None:
        self._post([signal for signal in signals if signal["run_id"] in self.runs])

    def obey(self, order: NewTask) -> None:
        """Start the run that a schedule asks for."""
        self.now, payload = self._stage.now, order["payload"]
        trigger, flow = event_from_json(payload["trigger"]), self.project.flows[payload["flow"]]
        self._create(new_run(order["id"], flow, VERSION, payload["mode"], trigger, trigger.key))

    def is_active(self, run_id: str | None) -> bool:
        return run_id in self.runs and self.runs[run_id].status in ACTIVE

    def started_in(self, conversation_id: str) -> set[str]:
        roots = filter(self.is_active, self._started_in.get(conversation_id, ()))
        return {run for root in roots for run in self.family(root) if self.is_active(run)}

    def family(self, run_id: str | None) -> set[str]:
        while run_id in self.runs and (parent := self.runs[run_id].parent_id):
            run_id = parent
        found = [run_id] if run_id else []
        for member in found:
            found += self._children.get(member, ())
        return set(found)

    def forget(self, before: datetime) -> None:
        """Drop ended runs, and the events that no other may ask for."""
        kept = {member for id_ in self.runs if self.is_active(id_) for member in self.family(id_)}
        for id_ in self.runs.keys() - kept:
            del self.runs[id_]
            self._children.pop(id_, None)
        self._holders = {key: held for key, held in self._holders.items() if held[0] in kept}
        inside = {id_: [r for r in runs if r in kept] for id_, runs in self._started_in.items()}
        self._started_in = defaultdict(list, {id_: runs for id_, runs in inside.items() if runs})
        origins = {run.state.origin or run.state.used[0] for run in self.runs.values()}
        self._counts = {key: count for key, count in self._counts.items() if key in origins}
        self._history.forget(min([before, *(run.since for run in self.runs.values())]))

    def _admits(self, run: Run) -> bool:
        if (conversation := self._phones.find(run.trigger.get(CONVERSATION, ""))) is None:
            return True
        self._started_in[conversation.id].append(run.id)
        return conversation.status == "open"

    def _commit(self, turn: Turn) -> None:
        super()._commit(turn)
        run = turn.run
        about = {"flow": run.flow, "cause": run.event_id}
        if run.status == "failed":
            self._stage.record("failure", f"step {run.step}: {run.reason}", **about)
        elif run.status == "cancelled":
            self._stage.cancels.add([of_run(run.id, run.reason, self.now)])
            self._stage.record("unsent", f"its run was cancelled: {run.reason}", **about)

    def _tell_failed(self, run: Run, news: Sequence[Signal]) -> None:
        super()._tell_failed(run, news)
        if run.status == "cancelled":
            self._stage.cancels.add([of_run(run.id, run.reason, self.now)])

    def _list_refusal(self, run: Run, reason: str) -> None:
        self._stage.record("failure", reason, flow=run.flow, cause=run.event_id)

    def _look_up(self, ids: Collection[str]) -> Directory:
        for id_ in ids:
            self._people.recall(id_)
        return self._people.directory

    def _withdraw(self, task_ids: Collection[str]) -> None:
        super()._withdraw(task_ids)
        self._phones.withdraw(task_ids)

    def _change(self, change: Change) -> Signal:
        signal = Signal(run_id=change.run_id, visit=change.visit, kind="result")
        if (found := self._phones.find(change.to)) is None:
            error = {"error": f"{change.to} has no conversation"}
            return {**signal, "kind": "error", "value": error}
        self._phones.change(
            found, change.status, change.assignee, change.run_id, change.id, **change.lineage
        )
        return {**signal, "value": found.as_json()}

    def _perform(self, task: NewTask) -> None:
        payload = task["payload"]
        if task["lane"] != outbox.LANE:
            self.pending[task["id"]] = task
            self._stage.at(None, partial(self._call, task, 0))
        elif payload["topic"] == WHATSAPP:
            self._send(Send.model_validate(payload["value"]))
        elif payload["value"]["type"] == NOTIFY:
            self._stage.unread.append(payload["value"])
        else:
            self._stage.emit(payload["value"], self.runs[payload["key"]].flow)

    def _call(self, task: NewTask, tried: int) -> None:
        if task["id"] not in self.pending:
            return
        outcome, stage = self._calls.attempt(task, tried), self._stage
        self.now = stage.now
        if isinstance(outcome, Done):
            self.finish(task["id"], Reply("result", outcome.result))
        elif isinstance(verdict := judge(outcome, tried, 0, policy_of(task), 0), Again):
            stage.at(stage.now + verdict.after, partial(self._call, task, tried + 1))
        else:
            error = {**(outcome.result or {}), "error": outcome.reason}
            self.finish(task["id"], Reply("error", error))

    def _send(self, send: Send) -> None:
        about = {"flow": send.about["flow"], "channel": send.channel, "cause": send.event_id}
        about["to"] = send.recipient_id
        outcome, to = self._phones.send(send, **about), self._phones.open(send.to)
        effects = Effects(self._stage.now)
        if not isinstance(outcome, Done):
            self._stage.record("unsent", outcome.reason, address=to.phone, **about)
        if isinstance(outcome, Failed):
            effects.fail_step(send, outcome.reason, id=send.id, state="failed", code=None)
        elif isinstance(outcome, Skipped):
            effects.finish_step(send, to.id, None, outcome.reason)
        elif send.answer_within is None:
            effects.finish_step(send, to.id, None, None)
        self.post(*effects.told)
