"""The simulated flows with nothing around them: the test is the other side, and the operator."""

from collections import defaultdict
from contextlib import suppress

from recado.messages.events import event_from_json
from recado.messages.ids import derive
from recado.messages.text import BadInput
from recado.messages.topics import WHATSAPP
from recado.rules.outbox import LANE as OUTBOX
from recado.rules.runs import Signal
from recado_cli.simulate.flows import VERSION, Simulation, report
from recado_workflow.engine.advancing import revive
from recado_workflow.engine.masking import masked_log
from recado_workflow.engine.starting import new_run, unique_keys


class Flows(Simulation):
    """Each method that brings news returns once every run has gone as far as it can.

    `respond` says how a step's task ends, after all its tries. None leaves it for `finish`.
    """

    def __init__(self, project, now, respond, mode="production"):
        super().__init__(project, now)
        self.mode = mode
        self.logs = defaultdict(list)
        self.emitted, self.calls, self.changes = [], [], []
        self.refusals = []
        self._respond = respond
        self._seen = set()
        self._parked = defaultdict(list)

    def send(self, *events):
        """Consume events, in their structured form, as one batch."""
        for fields in events:
            self._consume(event_from_json(fields, self.now))
        self._settle()

    def start(self, flow, trigger, mode, stubs=None):
        """Start a run by hand. Returns its id, which is not in `runs` if `unique` refused it."""
        event = event_from_json(trigger, self.now)
        run_id = derive(event.key, "by hand", len(self.runs))
        run = new_run(run_id, self.project.flows[flow], VERSION, mode, event, event.key)
        run.state.stubs = stubs or {}
        self._create(run)
        self._settle()
        return run_id

    def cancel(self, run_id, reason):
        self.tell({"run_id": run_id, "kind": "cancel", "value": reason})

    def retry(self, run_id):
        """Go on from the failed step. A run that hasn't failed is left alone."""
        self._revive(run_id)
        self._settle()

    def _revive(self, run_id):
        turn, keys = self._turn(self.runs[run_id]), []
        if turn.run.status != "failed":
            return
        with suppress(BadInput):
            keys = unique_keys(turn)
        if not self._gets_key(turn.run, keys):
            self._post([{"run_id": run_id, "kind": "cancel", "value": "another run has its key"}])
            return
        lost = {id_ for id_ in self._children[run_id] if self.runs[id_].status == "cancelled"}
        for child in revive(turn, lost):
            self._revive(child)
        self._commit(turn)
        self._post(self._parked.pop(run_id, []))
        self._wake(run_id)

    def _list_refusal(self, run, reason):
        self.refusals.append(reason)

    def _change(self, change):
        self.changes.append(change)
        state = {"id": change.to, "status": change.status, "assignee": change.assignee}
        return Signal(run_id=change.run_id, visit=change.visit, kind="result", value=state)

    def _perform(self, task):
        if task["lane"] == OUTBOX and task["payload"]["topic"] == WHATSAPP:
            send = task["payload"]["value"]
            task = {"id": send["id"], "kind": "step", "lane": send["channel"], "payload": send}
        elif task["lane"] == OUTBOX:
            self.emitted.append(task["payload"]["value"])
            self._consume(event_from_json(self.emitted[-1], self.now))
            return
        self.calls.append(task)
        if reply := self._respond(task):
            self._post([report(task, reply)])
        else:
            self.pending[task["id"]] = task

    def _consume(self, event):
        if event.key not in self._seen:
            self._seen.add(event.key)
            super()._consume(event)

    def _commit(self, turn):
        self.logs[turn.run.id] += masked_log(turn)
        super()._commit(turn)

    def _tell_failed(self, run, news):
        self._parked[run.id] += news
        super()._tell_failed(run, news)
