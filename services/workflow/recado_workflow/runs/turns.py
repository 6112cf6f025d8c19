"""Giving a batch of runs their turn, under their locks, in one transaction."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from recado.messages.events import event_from_json
from recado.messages.ids import derive
from recado.rules import outbox
from recado.rules.cancels import of_run
from recado.rules.runs import ACTIVE, ORDERS_LANE, Signal
from recado.rules.tasks import NewFailure
from recado.runtime import tracing
from recado.runtime.budget import Budget
from recado.store import cancels, directory, failures, signals, tasks, trace
from recado.store.commits import pending
from recado.store.conversations import withdraw_steps
from recado.store.sql import Tx
from recado.store.versions import Catalog
from recado_workflow.engine.advancing import advance, fail, go_on_with
from recado_workflow.engine.masking import masked_log
from recado_workflow.engine.state import CANCEL_VISIT, Run
from recado_workflow.engine.turn import LargeAnswers, Turn, visit_id
from recado_workflow.engine.waiting import Answer, open_waits, wait_rows
from recado_workflow.history import waits
from recado_workflow.runs import conversations, store
from recado_workflow.runs.creating import add_subflows
from recado_workflow.runs.triggers import Triggers

_LOOKS = 2
_TRY_AGAIN_AFTER = timedelta(hours=1)


@dataclass(slots=True)
class Round:
    """The turns of one transaction, and what is to be written for them."""

    turns: list[Turn] = field(default_factory=list)
    opened: list[dict[str, Any]] = field(default_factory=list)
    closed: list[tuple[str, int]] = field(default_factory=list)
    kept: list[Signal] = field(default_factory=list)
    parked: list[Signal] = field(default_factory=list)
    traced: list[trace.Entry] = field(default_factory=list)

    def add(self, turn: Turn, listened_at: Sequence[int], kept: Sequence[Signal]) -> None:
        """`listened_at` is the visits whose waits were open before the turn."""
        run, listening = turn.run, open_waits(turn.run)
        self.closed += [(run.id, visit) for visit in listened_at if visit not in listening]
        new = {visit: wait for visit, wait in listening.items() if visit not in listened_at}
        self.opened += [row for wait in new.items() for row in wait_rows(run.id, *wait)]
        if run.status in ACTIVE:
            self.kept += kept
            # Its answer may have been stored meanwhile, by a replica that couldn't see the wait.
            if any(wait.keys for wait in new.values()):
                self.kept.append({"run_id": run.id, "kind": "look"})
        elif run.status == "failed":
            self.parked += kept
        if turn.notes:
            self.traced.append(
                {"event_id": run.event_id, "source": run.source, "notes": turn.notes}
            )
        if turn.log or run.status not in ACTIVE or new or kept:
            self.turns.append(turn)

    async def write(self, tx: Tx, *, with_triggers: bool = False) -> None:
        turns = self.turns
        if tracing.is_on():
            for turn in turns:
                _continue_trace(tx, turn)
        await store.save(tx, [turn.run for turn in turns], with_trigger=with_triggers)
        await store.log(tx, ((turn.run.id, masked_log(turn)) for turn in turns if turn.log))
        await waits.close(tx, self.closed)
        await waits.open_(tx, self.opened)
        await add_subflows(tx, [child for turn in turns for child in turn.children])
        await tasks.add(tx, outbox.bundled(task for turn in turns for task in turn.tasks))
        await withdraw_steps(tx, [task_id for turn in turns for task_id in turn.withdrawn])
        stopped = [turn for turn in turns if turn.run.status == "cancelled"]
        await cancels.add(tx, [of_run(t.run.id, t.run.reason, t.now) for t in stopped])
        await conversations.write(tx, turns)
        await failures.add(
            tx, [_failure(turn.run) for turn in turns if turn.run.status == "failed"]
        )
        await signals.send(tx, [signal for turn in turns for signal in turn.signals])
        await signals.leave(tx, self.kept)
        await store.park_signals(tx, self.parked)
        await trace.append(tx, "workflow", self.traced)


def _continue_trace(tx: Tx, turn: Turn) -> None:
    run = turn.run
    parent = run.trigger.get(tracing.HEADER)
    span = tracing.start(f"run {run.flow}", parent, {"recado.run": run.id}, since=turn.now)
    for task in turn.tasks:
        if task.get("event_id"):
            task["traceparent"] = span.traceparent
    pending(tx).after_commit.append(lambda: span.end(run.status, failed=run.status == "failed"))


async def take_turns(
    tx: Tx, catalog: Catalog, ids: Sequence[str], flows: dict[str, str], triggers: Triggers
) -> set[str]:
    """Advance the runs that have news. Returns those that need another turn after the commit.

    It notes the flow of each such run in `flows`, before anything can go wrong with its turn.
    """
    budget = Budget(len(ids))
    now = (await catalog.present(tx)).now
    runs, statuses = await store.lock(tx, ids, budget, triggers.versions(ids))
    sizes = triggers.fill_in(ids, runs, budget)
    news, all_news = await store.take_signals(tx, list(statuses), budget)
    await store.drop_strays(tx, [run_id for run_id in ids if run_id not in statuses])
    failed = [run_id for run_id, status in statuses.items() if status == "failed"]
    locked, runs = runs, [run for run in runs if run.id in news]
    flows.update((run.id, run.flow) for run in runs)
    listened_at = {run.id: list(open_waits(run)) for run in runs}
    turns, clock = [], Budget()
    large_answers: LargeAnswers = {}
    for run in runs:
        project = await catalog.project(tx, run.version)
        turn = Turn(run, project, project.flows[run.flow], now, large_answers=large_answers)
        turn.is_out_of_time = lambda: clock.is_spent
        turns.append(turn)
    round_ = Round()
    await _advance(tx, round_, turns, news, budget)
    for turn in turns:
        round_.add(turn, listened_at[turn.run.id], news[turn.run.id])
    await _tell_failed(tx, round_, now, [s for run_id in failed for s in news[run_id]], budget)
    await round_.write(tx)
    await triggers.keep(tx, locked, sizes)
    unfinished = () if all_news else (run.id for run in runs)
    return {*unfinished, *(signal["run_id"] for signal in round_.kept)}


async def _advance(
    tx: Tx, round_: Round, turns: Sequence[Turn], news: dict[str, list[Signal]], budget: Budget
) -> None:
    """Leaves in `news` what the runs must still act on.

    Behind a backlog, a new wait's answer is often stored already. Looking for it at once spares
    the run a transaction.
    """
    for look in range(_LOOKS):
        answers, all_answers = await waits.answers(tx, [turn.run for turn in turns], budget)
        logged = {turn.run.id: len(turn.log) for turn in turns}
        for turn in turns:
            run = turn.run
            if look == 0 or answers[run.id]:
                before = _weight(turn)
                news[run.id] = advance(turn, news[run.id], answers[run.id], more=not all_answers)
                _spend(budget, turn, before)
                round_.traced += _reached(run, answers[run.id])
        while wanting := [turn for turn in turns if turn.wanted]:
            ids = {id_ for turn in wanting for id_ in (*turn.wanted, *turn.looked_up)}
            times = (event_from_json(turn.run.trigger).as_of for turn in wanting)
            found = await directory.load(tx, ids, times)
            for turn in wanting:
                before = _weight(turn)
                go_on_with(turn, found)
                _spend(budget, turn, before)
        turns = [t for t in turns if len(t.log) > logged[t.run.id] and not t.paused and all_answers]


def _weight(turn: Turn) -> tuple[int, int]:
    """The rows and the bytes that it has to write so far."""
    return len(turn.log), turn.size + turn.kept_size


def _spend(budget: Budget, turn: Turn, before: tuple[int, int]) -> None:
    rows, size = _weight(turn)
    budget.spend(rows=rows - before[0], size=size - before[1])


def _reached(run: Run, answers: Sequence[Answer]) -> Iterator[trace.Entry]:
    """For the traces of the events that the run has just acted on."""
    for answer in answers:
        cancels = answer.visit == CANCEL_VISIT
        if cancels or answer.event_key in run.state.used:
            note = {"what": "cancelled" if cancels else "answered", "flow": run.flow, "run": run.id}
            yield {
                "event_id": answer.event["id"],
                "source": answer.event["source"],
                "notes": [note],
            }


async def set_aside(tx: Tx, catalog: Catalog, run_id: str, reason: str) -> None:
    """Fail a run whose turn can't be taken. Its news is kept for a retry."""
    now = (await catalog.present(tx)).now
    runs, _ = await store.lock(tx, [run_id])
    news, _ = await store.take_signals(tx, [run_id], Budget())
    round_ = Round()
    for run in runs:
        project = await catalog.project(tx, run.version)
        turn, listened_at = Turn(run, project, project.flows[run.flow], now), list(open_waits(run))
        fail(turn, f"its turn could not be taken: {reason}", run.step)
        round_.add(turn, listened_at, news[run_id])
    await round_.write(tx)


async def postpone(tx: Tx, run_id: str, reason: str) -> None:
    """For a run that can't even be failed: raise the alarm, and keep its news for later."""
    if run := await store.postpone(tx, run_id, _TRY_AGAIN_AFTER):
        failure: NewFailure = {
            "id": derive(run_id, "postponed"),
            "kind": "run",
            "lane": failures.NO_LANE,
            "payload": {},
            "event_id": run.event_id,
            "source": run.source,
            "about": {"flow": run.flow, "run": run_id},
            "cause": "unprocessable",
            "reason": f"the run can't be read or saved, and is tried again each hour: {reason}",
        }
        await failures.add(tx, [failure])


async def _tell_failed(
    tx: Tx, round_: Round, now: datetime, news: Sequence[Signal], budget: Budget
) -> None:
    """A failed run keeps its news for a retry, unless that news is its cancellation."""
    cancelled = {s["run_id"]: str(s["value"]) for s in news if s["kind"] == "cancel"}
    round_.parked += [signal for signal in news if signal["run_id"] not in cancelled]
    if cancelled:
        budget.spend(size=await store.failed_size(tx, list(cancelled)))
        runs = await store.as_they_failed(tx, list(cancelled))
        blocked = [(run, s) for run in runs for s in run.state.root.family() if s.awaits_effect]
        await withdraw_steps(tx, [visit_id(run, strand) for run, strand in blocked])
        await failures.forget(tx, list(cancelled))
        await cancels.add(tx, [of_run(id_, reason, now) for id_, reason in cancelled.items()])
        why = "its parent was cancelled"
        children = await store.cancel_failed(tx, cancelled)
        await signals.send(
            tx, [{"run_id": id_, "kind": "cancel", "value": why} for id_ in children]
        )


def _failure(run: Run) -> NewFailure:
    """It holds the only clear copy of the run, so forgetting it forgets the run's values."""
    return {
        "id": run.id,
        "kind": "run",
        "lane": ORDERS_LANE,
        "payload": {"do": "retry", "run": run},
        "event_id": run.event_id,
        "source": run.source,
        "about": {"flow": run.flow, "run": run.id} | ({"step": run.step} if run.step else {}),
        "cause": "step_failed" if run.step else "template",
        "reason": run.reason or "",
    }
