"""Creating runs. Their ids derive from their causes, so doing it twice changes nothing."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from recado.messages.events import read_time
from recado.messages.text import BadInput
from recado.rules.runs import Signal
from recado.store import conversations, signals
from recado.store.sql import Tx
from recado.store.trace import Note
from recado.store.versions import Present
from recado_workflow.engine.run_limit import stop_parent
from recado_workflow.engine.starting import CONVERSATION, qualify
from recado_workflow.engine.state import Run
from recado_workflow.engine.turn import Turn
from recado_workflow.engine.unique import Holder, takes_over
from recado_workflow.engine.waiting import open_waits, wait_rows
from recado_workflow.history import waits
from recado_workflow.runs import run_counts, store, unique


@dataclass(slots=True)
class Candidate:
    run: Run
    notes: list[Note]
    unique_keys: Sequence[str] = ()

    def note(self, what: str, **detail: str) -> None:
        self.notes.append({"what": what, "flow": self.run.flow, **detail})


async def create_runs(tx: Tx, present: Present, candidates: Sequence[Candidate]) -> None:
    """Create the runs whose condition holds and whose unique key is theirs to have."""
    wanted = [candidate for candidate in candidates if _qualifies(present, candidate)]
    wanted = await _within_limit(tx, wanted)
    wanted = await contest_keys(tx, present, await _admitted(tx, wanted))
    await _add_runs(tx, [candidate.run for candidate in wanted])
    for candidate in wanted:
        candidate.note("started", run=candidate.run.id)


async def add_subflows(tx: Tx, runs: Sequence[Run]) -> None:
    refused = await run_counts.refused(tx, runs)
    await _add_runs(tx, [run for run in runs if run.id not in refused])
    callers = {run.parent_id: run for run in runs if run.id in refused}
    await signals.send(tx, [s for r in callers.values() for s in stop_parent(r, refused[r.id])])


async def _add_runs(tx: Tx, runs: Sequence[Run]) -> None:
    """What cancels a run commits with it, so that its first turn sees a cancel that came early."""
    created = await store.create(tx, runs)
    new = [run for run in runs if run.id in created]
    listening = [(run.id, *wait) for run in new for wait in open_waits(run).items()]
    await waits.open_(tx, [row for wait in listening for row in wait_rows(*wait)])
    await signals.send(tx, [{"run_id": run.id, "kind": "look"} for run in new], "execute")


def _qualifies(present: Present, candidate: Candidate) -> bool:
    """A run whose templates can't be worked out is created too, to fail where it can be seen."""
    flow, wanted = present.project.flows[candidate.run.flow], True
    with suppress(BadInput):
        wanted, candidate.unique_keys = qualify(
            Turn(candidate.run, present.project, flow, present.now)
        )
    if not wanted and flow.trigger and flow.trigger.condition:
        candidate.note("skipped", why=f"its condition is false: {flow.trigger.condition.source}")
    return wanted


async def _within_limit(tx: Tx, candidates: Sequence[Candidate]) -> list[Candidate]:
    """An operator's or a schedule's order is always carried out."""
    refused = await run_counts.refused(tx, (c.run for c in candidates if c.run.state.conditional))
    for candidate in candidates:
        if why := refused.get(candidate.run.id):
            candidate.note("skipped", why=why)
    return [candidate for candidate in candidates if candidate.run.id not in refused]


async def _admitted(tx: Tx, candidates: Sequence[Candidate]) -> list[Candidate]:
    """Without those whose conversation was assigned or blocked since their event was written."""
    inside = {
        c.run.id: str(c.run.trigger[CONVERSATION])
        for c in candidates
        if CONVERSATION in c.run.trigger and not c.run.simulated
    }
    allowed = await conversations.admit_runs(tx, [(id_, run) for run, id_ in inside.items()])
    refused = inside.keys() - allowed
    for candidate in candidates:
        if candidate.run.id in refused:
            candidate.note("skipped", why="its conversation is assigned or blocked")
    return [candidate for candidate in candidates if candidate.run.id not in refused]


async def contest_keys(
    tx: Tx, present: Present, candidates: Sequence[Candidate]
) -> list[Candidate]:
    """Those that need no key or get theirs. The runs that lose one are cancelled."""
    keys = {key for candidate in candidates for key in candidate.unique_keys}
    holders = await unique.lock(tx, keys)
    winners = []
    cancels: list[Signal] = []
    for candidate in candidates:
        run, own = candidate.run, candidate.unique_keys
        rule = present.project.flows[run.flow].unique
        if own and rule:
            time = read_time(run.trigger["time"], "its time")
            rivals = {h.run_id: h for key in own if (h := holders.get(key)) and h.run_id != run.id}
            if kept := [id_ for id_, h in rivals.items() if not takes_over(rule.keep, h, time)]:
                why = f"run {kept[0]} has its key, and the flow keeps the {rule.keep}"
                candidate.note("skipped", why=why)
                continue
            why = f"replaced by run {run.id}, as the flow keeps the {rule.keep}"
            for holder in rivals.values():
                if holder.active:
                    cancels.append({"run_id": holder.run_id, "kind": "cancel", "value": why})
            holders |= dict.fromkeys(own, Holder(run.id, time, active=True))
        winners.append(candidate)
    await unique.hand_over(tx, holders)
    await signals.send(tx, cancels)
    return winners
