"""A flow's steps and the ways between them, in words, and those that a run has taken."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from recado.definitions.flows import Node
from recado.definitions.steps import END, Step
from recado.render.expressions import Template
from recado_api.ops.flows.showing import Visit

_UNUSUAL = {
    "on_timeout": ("timeout", "warn"),
    "on_past": ("past", "warn"),
    "on_error": ("error", "bad"),
}
_OPEN = ("waiting", "cancelled", "retried")


@dataclass(frozen=True, slots=True)
class Way:
    to: str
    label: str = ""
    tone: str = "plain"


@dataclass(slots=True)
class Trail:
    """Where a run has been."""

    status: dict[str, str] = field(default_factory=dict)
    visits: Counter[str] = field(default_factory=Counter)
    taken: set[tuple[str, str]] = field(default_factory=set)


def ways(node: Node) -> list[Way]:
    """One for each step that it can lead to, the usual one first."""
    found: dict[str, Way] = {}
    for way in _exits(node):
        if same := found.get(way.to):
            way = Way(way.to, f"{same.label or 'done'} / {way.label}", same.tone)
        found[way.to] = way
    return list(found.values())


def _exits(node: Node) -> Iterator[Way]:
    step, exits = node.step, dict(node.exits())
    if ("next",) in exits:
        yield Way(node.next, "otherwise" if step.branch else "")
    for choice in step.branch or ():
        yield Way(choice.next, choice.condition.source if choice.condition else "otherwise")
    if step.ask or (step.wait and step.wait.timeout):
        exits.setdefault(("on_timeout",), END)
    for key, (label, tone) in _UNUSUAL.items():
        if target := exits.get((key,)):
            yield Way(target, label, tone)


def trail(nodes: dict[str, Node], visits: Sequence[Visit]) -> Trail:
    found = Trail()
    for visit in visits:
        if visit.step is None or visit.status == "retried":
            continue
        found.visits[visit.step] += 1
        # Of a for_each's many visits, one that is still waiting is the news.
        if found.status.get(visit.step) != "waiting":
            found.status[visit.step] = visit.status
        if target := _left_for(nodes[visit.step], visit):
            found.taken.add((visit.step, target))
    return found


def _left_for(node: Node, visit: Visit) -> str | None:
    step = node.step
    unusual = {
        "timed out": step.on_timeout or END,
        "too late": END,
        "past": step.on_past,
        "failed": step.on_error,
    }
    if visit.status in unusual or visit.status in _OPEN:
        return unusual.get(visit.status)
    return str(visit.output["next"]) if step.branch and visit.output else node.next


def gist(step: Step) -> str:
    """What it does, in a line that follows its kind."""
    if step.wait:
        events = [name for each in step.wait.awaited for name in each.event]
        limit = f" · {step.wait.timeout.source}" if step.wait.timeout else ""
        return (" and " if step.wait.all else " or ").join(events) + limit
    if step.sleep:
        until, before = _source(step.sleep.until), _source(step.sleep.before)
        return _source(step.sleep.duration) or (
            f"{before} before {until}" if before else f"until {until}"
        )
    if step.http:
        method = step.http.method or ("POST" if step.http.body else "GET")
        return f"{method} {step.http.connection}{_source(step.http.path)}"
    if message := step.whatsapp or step.sms or step.ask:
        return _source(message.text or message.template)
    if handover := step.conversation:
        other = "block" if handover.block else "release"
        return f"to {_source(handover.assign)}" if handover.assign else other
    return _named(step)


def _named(step: Step) -> str:
    if step.for_each:
        return _source(step.for_each.items.source)
    if step.set:
        return ", ".join(step.set.source) if isinstance(step.set.source, dict) else ""
    if step.parallel:
        return "until the first ends" if step.join == "any" else "until all end"
    if called := step.notify or step.job:
        return called.name
    return step.subflow.flow if step.subflow else _source(step.emit and step.emit.type)


def _source(template: object) -> str:
    if not isinstance(template, Template):
        return ""
    text = " ".join(template.source.split())
    return text[2:-2].strip() if text.rfind("{{") == 0 and text.endswith("}}") else text
