"""A run, in lines for a terminal."""

from collections.abc import Iterator

from recado_api.ops.flows import Detail
from recado_api.ops.flows.showing import Block
from recado_cli.listings import SHORT_ID, brief, one_line, when
from recado_cli.terminal import say

_STYLES = {
    "failed": "red",
    "waiting": "yellow",
    "timed out": "yellow",
    "too late": "yellow",
    "skipped": "dim",
}


def tell_run(run: Detail, indent: str = "", *, values: bool = True) -> None:
    for line, style in _lines(run, values):
        say(indent + line, style)


def _lines(run: Detail, values: bool) -> Iterator[tuple[str, str]]:
    state = ": ".join(filter(None, [run.status, run.reason and one_line(run.reason)]))
    yield f"Run {run.id} of {run.flow} (version {run.version}, {run.mode}): {state}", "bold"
    if values:
        cause = f"run {run.parent_id}" if run.parent_id else f"{run.event_id} from {run.source}"
        yield f"  Started at {when(run.created_at)} by {cause}", ""
        yield f"  Data: {brief(run.trigger['data'])}", "dim"
    width = max((len(visit.step or "") for visit in run.steps), default=0)
    for visit in run.steps:
        took = (visit.ended_at or visit.began_at) - visit.began_at
        status = visit.status + (f" after {took.total_seconds():,.1f} s" if took else "")
        if visit.kind == "wait" and visit.status == "done" and "id" in visit.output:
            status += one_line(f", by event {visit.output['id']}")
        line = (
            f"  {when(visit.began_at)}  {visit.step or '':{width}}  {visit.kind or '':8}  {status}"
        )
        yield line, _STYLES.get(visit.status, "")
        for name, value in {"in": visit.input, "out": visit.output}.items():
            if values and value is not None:
                yield f"      {name:3} {brief(value)}", "dim"
    for block in run.waiting_for:
        yield f"  {block.step} {one_line(_outlook(block))}", "yellow"
    if run.cancel_on:
        yield f"  A matching {' or '.join(run.cancel_on)} cancels it.", ""
    for child in run.children if values else ():
        yield f"  Subflow {child.flow}: {child.status}. recado flow show {child.id[:SHORT_ID]}", ""
    if run.status == "failed":
        yield f"  To go on from the failed step: recado flow retry {run.id[:SHORT_ID]}", ""


def _outlook(block: Block) -> str:
    if task := block.task:
        due = f"next at {when(task.due_at)}" if task.due_at else "one is under way"
        paused = task.paused_because and f"the lane is paused: {task.paused_because}"
        facts = [f"waits for {task.lane}; tries used: {task.tries}", due, task.reason, paused]
        return "; ".join(filter(None, facts))
    if block.subflow:
        return f"waits for run {block.subflow}."
    until = f" until {when(block.until)}" if block.until else ""
    if block.reply:
        return f"waits for a reply{until}."
    if block.handed_over:
        return "waits for the whatsapp service to take its message."
    if block.events:
        return f"waits for {', '.join(block.events)}{until or ', with no timeout'}."
    return f"sleeps{until}." if until else "has its result, and is about to go on."
