"""The limit on the data that one run hands to events, subflows, connections and jobs."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pydantic_core import to_json

from recado.definitions.models import parts_in
from recado.definitions.steps import Step
from recado.messages.events import MAX_EVENT_BYTES
from recado.messages.text import BadInput
from recado.render.expressions import Scope, Template
from recado_workflow.engine.turn import Visit

MAX_PASSED_ON = 200_000_000

_KINDS = ("emit", "notify", "subflow", "http", "job")
_AT_ONCE = ("set", "branch", "emit", "notify")
_CURE = "give each step only the data that it needs, such as `data: {id: …}`"


def check_step(visit: Visit) -> None:
    if visit.turn.run.state.passed_on > MAX_PASSED_ON and visit.node.step.kind in _KINDS:
        raise BadInput(f"the run has passed on more than {MAX_PASSED_ON:,} bytes of data: {_CURE}")


def check_for_each(visit: Visit, items: int) -> None:
    """Fail before the first item, if what every item copies from the trigger is too much."""
    loop, left = visit.node.step.for_each, MAX_PASSED_ON - visit.turn.run.state.passed_on
    if loop is None or items * MAX_EVENT_BYTES <= left:
        return
    size, shared = 0, visit.turn.shared_data
    # The data that `notify` steps share is stored again after each wait.
    shares = shared.is_large and all(step.kind in _AT_ONCE for step in loop.steps.values())
    for step in loop.steps.values():
        if step.condition or step.branch or step.wait or step.ask:
            break
        if step.kind in _KINDS:
            for value in _from_trigger(step, visit.scope):
                size += (
                    0 if shares and step.notify and value is shared.data else len(to_json(value))
                )
        if step.next:
            break
    if size and items * size > left:
        raise BadInput(
            f"{items:,} items would each pass on {size:,} bytes of the trigger, over the limit of "
            f"{MAX_PASSED_ON:,} for a run: {_CURE}"
        )


def _from_trigger(step: Step, scope: Scope) -> Iterator[Any]:
    if (inheriting := step.notify or step.subflow) and not inheriting.data:
        yield scope.names["trigger"]["data"]
    for _, part in parts_in(getattr(step, step.kind)):
        if isinstance(part, Template) and {read.path[0] for read in part.reads} == {"trigger"}:
            with suppress(BadInput):  # The step itself will report it.
                yield part.value(scope)
