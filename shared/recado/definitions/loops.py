"""Flows that can start themselves. A condition or the data may end such a loop, so it is legal."""

import re
from collections import deque
from collections.abc import Iterator

from recado.definitions.documents import locate, read_document
from recado.definitions.flows import Flow
from recado.definitions.kinds import YAML_SUFFIXES
from recado.definitions.notifications import Notification
from recado.definitions.problems import Flaw, KeyPath, Problem
from recado.definitions.project import Project
from recado.definitions.steps import MESSAGES, Step

_EXPRESSIONS = re.compile(r"\{[{%].*[%}]\}", re.DOTALL)
_ADVICE = "make sure that an `if` or the data ends the loop, or it runs into the limits on runs"


def loop_warnings(project: Project) -> Iterator[Problem]:
    """One for each such flow, at the step with which its shortest loop begins."""
    starts = {name: dict(_started_by(flow, project)) for name, flow in project.flows.items()}
    for name in project.flows:
        if loop := _shortest_loop(name, starts):
            way = f": {' > '.join([name, *loop])}" if len(loop) > 1 else ""
            flaw = Flaw(f"flow `{name}` can trigger itself{way}", _ADVICE, starts[name][loop[0]])
            file = next(f for end in YAML_SUFFIXES if (f := f"flows/{name}{end}") in project.files)
            yield locate(flaw, file, read_document(file, project.files[file])[0])


def _shortest_loop(name: str, starts: dict[str, dict[str, KeyPath]]) -> list[str] | None:
    ways: dict[str, list[str]] = {name: []}
    ahead = deque([name])
    while ahead:
        for started in starts[current := ahead.popleft()]:
            if started == name:
                return [*ways[current], name]
            if started not in ways:
                ways[started] = [*ways[current], started]
                ahead.append(started)
    return None


def _started_by(flow: Flow, project: Project) -> Iterator[tuple[str, KeyPath]]:
    """The flows that its steps can start, each with the step's place."""
    for node in flow.walk():
        if node.step.subflow:
            yield node.step.subflow.flow, node.path
        for event_type in _events_of(node.step, project):
            yield from ((other.name, node.path) for other in project.flows_for(event_type))


def _events_of(step: Step, project: Project) -> list[str]:
    """The types of the events that the step can cause, also by the messages that those send."""
    types = list(_emitted(step.emit.type.source, project)) if step.emit else []
    if step.notify and (notification := project.notification_called(step.notify.name)):
        types += _reports_of(notification)
    if step.kind in MESSAGES:
        types.append("whatsapp.message_status")
    if change := step.conversation:
        what = "assigned" if change.assign else "blocked" if change.block else "released"
        types.append(f"whatsapp.conversation_{what}")
    for event_type in types:  # It grows meanwhile.
        for notification in project.notifications_for(event_type):
            types += [each for each in _reports_of(notification) if each not in types]
    return types


def _emitted(template: str, project: Project) -> Iterator[str]:
    """`order.{{ … }}` may be any type that begins so. With no text at all, nothing can be told."""
    pieces = _EXPRESSIONS.split(template)
    if not any(pieces):
        return
    pattern = re.compile(".*".join(map(re.escape, pieces)))
    triggers = [flow.trigger.event for flow in project.flows.values() if flow.trigger]
    triggers += [notification.event for notification in project.notifications.values()]
    yield from filter(pattern.fullmatch, dict.fromkeys(t for types in triggers for t in types))


def _reports_of(notification: Notification) -> Iterator[str]:
    yield from (f"notification.{outcome}" for outcome in notification.outcomes)
    if notification.whatsapp or notification.sms:
        yield "whatsapp.message_status"
