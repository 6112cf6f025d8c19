"""New runs, and what they must know before their first step."""

from typing import Any

from recado.definitions import Flow
from recado.messages.events import AS_OF, Event, event_from_json
from recado.messages.ids import derive
from recado.messages.text import BadInput
from recado.messages.topics import PRIORITY
from recado.rules.conversations import not_asked_for
from recado.rules.matching import Shape, counting_from, match_keys
from recado.rules.runs import Mode
from recado_workflow.engine.cancels import cancel_on
from recado_workflow.engine.state import Run, State, Strand
from recado_workflow.engine.turn import Turn
from recado_workflow.engine.waiting import keys_for

QUIET = "recadoquiet"
"""The attribute in which an event gives the reason why it must start no flow."""
CONVERSATION = "recadoconversation"
"""The attribute that names the conversation whose runs an event starts."""


def reason_not_to_start(flow: Flow, event: Event) -> str | None:
    """For an event of the type that the flow starts on."""
    if quiet := event.attributes.get(QUIET):
        return str(quiet)[:200]
    condition = flow.trigger.condition if flow.trigger else None
    return not_asked_for(event, condition.source if condition else None)


def new_run(run_id: str, flow: Flow, version: int, mode: Mode, trigger: Event, key: str) -> Run:
    state = State(
        Strand(next(iter(flow.steps))), trigger.time, [key], trigger.depth, trigger.origin
    )
    if CONVERSATION in trigger.attributes:
        state.conversation = str(trigger.attributes[CONVERSATION])
    return Run(
        run_id,
        flow.name,
        version,
        mode,
        "pending",
        trigger.id,
        trigger.source,
        None,
        trigger.as_json(),
        state,
        since=counting_from(trigger.time),
    )


def child_run(run_id: str, flow: Flow, parent: Run, visit: int, data: Any) -> Run:
    """Its trigger has the time that its parent had got to, so lag costs it no answer."""
    clock = parent.state.clock
    trigger = Event(run_id, f"recado/flows/{parent.flow}", "recado.subflow", clock, data, {})
    trigger.attributes = handed_down(parent) | parent.lineage
    child = new_run(run_id, flow, parent.version, parent.mode, trigger, parent.state.used[0])
    child.event_id, child.source, child.parent_id = parent.event_id, parent.source, parent.id
    child.state.parent_visit = visit
    child.state.used = list(dict.fromkeys([parent.state.used[0], parent.state.used[-1]]))
    child.state.stubs, child.state.conversation = parent.state.stubs, parent.state.conversation
    child.state.cancelled_with = cancel_on(parent)
    return child


def handed_down(run: Run) -> dict[str, str]:
    """The attributes that a run's events and subflows take from its trigger."""
    trigger = run.trigger
    as_of = event_from_json(trigger).as_of.isoformat() if AS_OF in trigger else trigger["time"]
    attributes = {AS_OF: as_of}
    attributes |= {name: trigger[name] for name in ("traceparent", PRIORITY) if name in trigger}
    return attributes


def qualify(turn: Turn) -> tuple[bool, list[str]]:
    """Whether the run should go ahead, and its keys if its flow is `unique`.

    It also fills in what cancels the run. Raises `BadInput` if a template can't be worked out.
    """
    flow, run = turn.flow, turn.run
    condition = flow.trigger.condition if run.state.conditional and flow.trigger else None
    if not (condition or flow.unique or flow.cancel_on) or run.mode == "test":
        run.state.cancel_keys = []
        return True, []
    scope = turn.scope
    if condition and not condition.holds(scope):
        return False, []
    keys = unique_keys(turn)
    run.state.cancel_keys = [key for each in flow.cancel_on for key in keys_for(each, scope)]
    return True, keys


def unique_keys(turn: Turn) -> list[str]:
    """The run's key as written and, where that differs, in its common spelling.

    A subflow or a test run has none: it must not displace the runs that events start.
    """
    flow = turn.flow
    if flow.unique is None or turn.run.parent_id or turn.run.mode == "test":
        return []
    value = flow.unique.key.value(turn.scope)
    keys = match_keys(Shape(turn.project.renames.stored_as("flow", flow.name), ()), [value])
    if not keys or value == "":
        raise BadInput(f"the unique key must be text or a number: {flow.unique.key.source}")
    return [derive("unique", key) for key in keys]
