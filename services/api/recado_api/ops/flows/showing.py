"""One run, step by step. Nothing that leaves here holds a secret."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import select, text

from recado.definitions import Flow
from recado.messages.ids import derive
from recado.rules.runs import ACTIVE, ORDERS_LANE
from recado.store.sql import Tx, over_ids
from recado.store.versions import Catalog
from recado.tables.workflow import run_log, runs
from recado_api.ops.choosing import NotFound, id_range
from recado_api.ops.flows.listing import SUMMARIES, Summary
from recado_api.ops.masking import listed_secrets, masked, masked_for_run

MOST_CHILDREN = 100

# One statement, so that an order that is just becoming a run is seen as one or the other.
_STARTING_WITH = text("""
    SELECT ARRAY(SELECT CAST(id AS text) FROM runs WHERE id BETWEEN :low AND :high LIMIT 2),
        EXISTS (SELECT FROM tasks WHERE id BETWEEN :low AND :high AND lane = :lane),
        coalesce(
            (SELECT reason FROM failures WHERE id BETWEEN :low AND :high AND lane = :lane LIMIT 1),
            (SELECT note ->> 'why' FROM trace, json_array_elements(CAST(notes AS json)) AS note
             WHERE event_id = :given AND service = 'workflow' AND note ->> 'what' = 'skipped'
               AND note ->> 'flow' IS NOT NULL LIMIT 1))
""")
_TASKS = text("""
    SELECT t.id, t.lane, t.tries, t.lease IS NOT NULL,
           CASE WHEN t.lease IS NULL THEN least(t.due_at, t.was_due_at) END, t.reason, l.reason
    FROM tasks t LEFT JOIN lanes l ON l.name = t.lane WHERE t.id = ANY(:ids)
""")
_MESSAGES = text("""
    SELECT m.id, q.deadline FROM messages m LEFT JOIN questions q USING (id) WHERE m.id = ANY(:ids)
""")


class NotStarted(NotFound):
    """The run is ordered, and the workflow service has yet to create it."""


@dataclass(slots=True)
class Visit:
    step: str | None
    kind: str | None
    status: str
    began_at: datetime
    ended_at: datetime | None = None
    input: Any = None
    output: Any = None


@dataclass(frozen=True, slots=True)
class PendingTask:
    lane: str
    tries: int
    under_way: bool
    due_at: datetime | None
    reason: str | None
    paused_because: str | None


@dataclass(frozen=True, slots=True)
class Block:
    """What one step waits for: events, a time, a task, a subflow or a reply."""

    step: str
    events: list[str]
    until: datetime | None
    task: PendingTask | None
    subflow: str | None
    reply: bool = False
    """Its question is open."""
    handed_over: bool = False
    """The whatsapp service has yet to read its message."""


class Detail(Summary):
    trigger: dict[str, Any]
    vars: dict[str, Any]
    steps: list[Visit]
    waiting_for: list[Block]
    cancel_on: list[str]
    children: list[Summary]
    """The first `MOST_CHILDREN`."""


async def resolve(tx: Tx, given: str) -> str:
    """The id of the one run that starts so. Raises `NotFound`, with the reason if one is known."""
    if (bounds := id_range(given)) is None:
        raise NotFound("that is not a run's id, or its first 4 or more digits")
    given = given.strip()
    found = await tx.execute(_STARTING_WITH, {**bounds, "lane": ORDERS_LANE, "given": given})
    ids, ordered, refusal = found.one()
    if len(ids) > 1:
        raise NotFound(f"several runs start with {given}: give more of the id")
    if ids:
        return str(ids[0])
    if ordered:
        raise NotStarted(f"run {given} is yet to start: is the workflow service running?")
    if refusal:
        raise NotFound(f"no run was started: {refusal}")
    raise NotFound(f"no run has the id {given}: it may be past its retention")


async def show(tx: Tx, catalog: Catalog, given_id: str) -> Detail:
    run_id = await resolve(tx, given_id)
    whole = SUMMARIES.add_columns(runs.c.trigger, runs.c.state).where(runs.c.id == run_id)
    if (run := (await tx.execute(whole)).first()) is None:
        raise NotFound(f"run {run_id} has just been pruned")
    project = await catalog.project(tx, run.version)
    flow, active = project.flows[run.flow], run.status in ACTIVE
    listed = await listed_secrets(tx, catalog) | set(project.app.secrets)
    log = select(run_log.c.at, run_log.c.entries).where(run_log.c.run_id == run_id)
    turns = (await tx.execute(log.order_by(run_log.c.at))).all()
    facts = {"trigger": run.trigger, "vars": run.state.get("vars", {})}
    shown = masked_for_run(facts | {"log": [turn.entries for turn in turns]}, run.state, listed)
    children = SUMMARIES.where(runs.c.parent_id == run_id).order_by(runs.c.created_at)
    return Detail(
        **{name: getattr(run, name) for name in Summary.model_fields},
        trigger=shown["trigger"],
        vars=shown["vars"],
        steps=_visits(flow, zip((turn.at for turn in turns), shown["log"], strict=True)),
        waiting_for=await _blocks(tx, flow, run_id, run.state["root"], listed) if active else [],
        cancel_on=[name for each in flow.cancel_on for name in each.event] if active else [],
        children=[
            Summary(**row._asdict()) for row in await tx.execute(children.limit(MOST_CHILDREN))
        ],
    )


def _visits(flow: Flow, turns: Iterable[tuple[datetime, list[dict[str, Any]]]]) -> list[Visit]:
    """A step that blocked has two entries in the log, which make one visit."""
    visits: list[Visit] = []
    blocked: dict[int | None, Visit] = {}
    for at, entries in turns:
        # A fork is logged after the steps inside it, and numbered before them.
        for entry in sorted(entries, key=lambda entry: entry.get("visit", 0)):
            visit = blocked.pop(entry.get("visit"), None)
            if visit is None:
                node = flow.nodes.get(entry["step"])
                visit = Visit(entry["step"], node.step.kind if node else None, entry["status"], at)
                visits.append(visit)
            visit.status, visit.output = entry["status"], entry.get("output")
            visit.input = entry.get("input", visit.input)
            if visit.status == "waiting":
                blocked[entry["visit"]] = visit
            else:
                visit.ended_at = at
    return visits


async def _blocks(
    tx: Tx, flow: Flow, run_id: str, root: dict[str, Any], listed: set[str]
) -> list[Block]:
    strands = {derive(run_id, each["step"], each["visit"]): each for each in _blocked(root)}
    tasks = {
        task_id: PendingTask(*masked(facts, listed))
        for task_id, *facts in await over_ids(tx, _TASKS, list(strands))
    }
    deadlines = {row.id: row.deadline for row in await over_ids(tx, _MESSAGES, list(strands))}
    blocks = []
    for visit_id, strand in strands.items():
        step, waiting = flow.nodes[strand["step"]].step, strand["waiting"] or {}
        awaited = zip(
            step.wait.awaited if step.wait else (), waiting.get("answers", ()), strict=False
        )
        events = [name for each, answer in awaited if answer is None for name in each.event]
        until = datetime.fromisoformat(waiting["deadline"]) if waiting.get("deadline") else None
        child = visit_id if step.subflow else None
        task, deadline = tasks.get(visit_id), deadlines.get(visit_id)
        unread = bool(step.whatsapp or step.sms or step.ask) and visit_id not in deadlines
        blocks.append(
            Block(strand["step"], events, until or deadline, task, child, bool(deadline), unread)
        )
    return blocks


def _blocked(strand: dict[str, Any]) -> Iterator[dict[str, Any]]:
    if strand.get("fork"):
        for inner in strand["fork"]["strands"]:
            yield from _blocked(inner)
    elif strand.get("blocked"):
        yield strand
