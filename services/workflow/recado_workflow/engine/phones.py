"""The steps that talk to a person: `whatsapp`, `sms`, `ask` and `conversation`."""

from typing import Any

from recado.definitions.phone import Ask
from recado.definitions.steps import END
from recado.definitions.waits import period
from recado.messages.addresses import read_phone_recipient
from recado.messages.text import BadInput
from recado.messages.whatsapp import Send, StepRef
from recado.render.expressions import Template
from recado.rules.conversations import Status, assignee_of
from recado.rules.phone_content import choice_in, choices
from recado.rules.sends import address_of, handing_over
from recado_workflow.engine import effects, masking
from recado_workflow.engine.state import Reply
from recado_workflow.engine.turn import Change, Exit, Visit

_UNANSWERED = {"text": None, "button_id": None, "media": None}


def begin_message(visit: Visit) -> Exit | None:
    """Block the strand on a message. The whatsapp service tells it the outcome, or the reply."""
    turn, run, step = visit.turn, visit.turn.run, visit.node.step
    message = step.whatsapp or step.sms or step.ask
    assert message is not None
    to, content = _address(visit, message.to), message.content(visit.scope)
    patience = period(message.timeout, visit.scope) if isinstance(message, Ask) else None
    visit.input = {"to": to, **content.model_dump(exclude_defaults=True)}
    if run.simulated and not step.ask:
        return effects.pretend(visit, {"id": visit.id})
    if run.simulated:
        stubbed = visit.node.name in run.state.stubs
        pretended = effects.pretend(visit, {**_UNANSWERED, "timed_out": not stubbed})
        return _unanswered(visit, pretended.result) or pretended
    masking.remember_secrets(turn)
    retry = step.retry if "retry" in step.model_fields_set else None
    send = Send(
        id=visit.id,
        channel=message.sent_by,
        to=to,
        content=content,
        origin="flow",
        event_id=run.event_id,
        source=run.source,
        about={"flow": run.flow, "run": run.id, "step": visit.node.name},
        secrets=masking.copied_secrets(turn, content.model_dump()),
        step=StepRef(run=run.id, visit=visit.strand.visit),
        tries=retry.tries if retry else None,
        backoff=[pause.total_seconds() for pause in retry.backoff] if retry else [],
        answer_within=patience.total_seconds() if patience is not None else None,
    )
    turn.tasks.append(handing_over(send))
    return None


def end_ask(visit: Visit, reply: Reply) -> Exit:
    result = _UNANSWERED | effects.end_effect(visit, reply).result
    ask = visit.node.step.ask
    if ask and (ask.buttons or ask.menu) and (result["text"] or result["button_id"]):
        offered = choices(ask.content(visit.scope))
        choice = choice_in(offered, result["text"], result["button_id"])
        result |= {"text": choice.title, "button_id": choice.id} if choice else {}
    return _unanswered(visit, result) or Exit(result | {"timed_out": False})


def _unanswered(visit: Visit, result: dict[str, Any]) -> Exit | None:
    """A question that was never sent gets no answer either, and the steps below count on one."""
    if result.get("timed_out") or result.get("skipped"):
        return Exit(result | {"timed_out": True}, visit.node.step.on_timeout or END, "timed out")
    return None


def begin_conversation(visit: Visit) -> Exit | None:
    step, run = visit.node.step.conversation, visit.turn.run
    assert step is not None
    assignee = assignee_of(step.assign.text(visit.scope)) if step.assign else None
    status: Status = "assigned" if assignee else "blocked" if step.block else "open"
    to, state = _address(visit, step.to), {"status": status, "assignee": assignee}
    visit.input = {"to": to, **state}
    if run.simulated:
        return effects.pretend(visit, {"id": to, **state})
    visit.turn.changes.append(Change(visit.id, run.id, visit.strand.visit, to, status, assignee))
    return None


def _address(visit: Visit, template: Template | None) -> str:
    to = template.value(visit.scope) if template else _triggers_conversation(visit)
    person = read_phone_recipient(to).details
    if "phone" not in person:
        raise BadInput("`to` must give a phone, a recipient with one, or a conversation's id")
    return address_of(person, visit.turn.project.app)


def _triggers_conversation(visit: Visit) -> str:
    match visit.turn.run.trigger:
        case {"data": {"conversation": {"id": str(conversation_id)}}}:
            return conversation_id
    raise BadInput("the trigger is not from a conversation, so the step needs `to`")
