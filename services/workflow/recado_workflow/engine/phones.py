"""The steps that talk to a person: `whatsapp`, `sms`, `ask` and `conversation`."""

from dataclasses import replace
from typing import Any

from recado.definitions.content import addressed
from recado.definitions.phone import Ask
from recado.definitions.recipients import not_understood
from recado.definitions.steps import END
from recado.definitions.text_language import step_content
from recado.definitions.waits import period
from recado.messages.events import event_from_json
from recado.messages.whatsapp import Choosable, Send, StepRef
from recado.render.expressions import Scope
from recado.rules.conversations import Status, assignee_of
from recado.rules.phone_content import choice_in, choices
from recado.rules.sends import handing_over, phone_details
from recado_workflow.engine import effects, masking
from recado_workflow.engine.cancels import cancel_on
from recado_workflow.engine.recipients import addressee
from recado_workflow.engine.state import Reply
from recado_workflow.engine.turn import Change, Exit, Visit

_UNANSWERED = {"text": None, "button_id": None, "media": None}


def begin_message(visit: Visit) -> Exit | None:
    """Block the strand on a message. The whatsapp service tells it the outcome, or the reply."""
    turn, run, step = visit.turn, visit.turn.run, visit.node.step
    message = step.whatsapp or step.sms or step.ask
    assert message is not None
    if (whom := addressee(visit, message.to)) is None:
        return None
    about = {"flow": run.flow, "run": run.id, "step": visit.node.name}
    for why in filter(None, (whom.given.dropped, *not_understood(whom.person.details))):
        turn.notes.append({"what": "noted", "why": why, **about})
    scope = addressed(visit.scope, whom.person)
    to, content = whom.address, step_content(message, scope)
    if step.ask:
        visit.strand.asked_in = scope.locale, scope.timezone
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
        critical=message.critical,
        recipient_id=whom.given.id,
        given=phone_details(whom.given),
        as_of=event_from_json(run.trigger).as_of,
        reply_in=run.state.conversation,
        cancel_on=[cancel_on(run)],
        # No notification has this name, so only a choice about the whole channel applies.
        choosable=Choosable(notification=f"flow:{run.flow}"),
        event_id=run.event_id,
        source=run.source,
        lineage=run.lineage,
        about=about,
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
        offered = choices(step_content(ask, _as_asked(visit)))
        choice = choice_in(offered, result["text"], result["button_id"])
        result |= {"text": choice.title, "button_id": choice.id} if choice else {}
    return _unanswered(visit, result) or Exit(result | {"timed_out": False})


def _as_asked(visit: Visit) -> Scope:
    if (asked_in := visit.strand.asked_in) is None:
        return visit.scope
    return replace(visit.scope, locale=asked_in[0], timezone=asked_in[1])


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
    if (whom := addressee(visit, step.to)) is None:
        return None
    to, state = whom.address, {"status": status, "assignee": assignee}
    visit.input = {"to": to, **state}
    if run.simulated:
        return effects.pretend(visit, {"id": to, **state})
    visit.turn.changes.append(
        Change(visit.id, run.id, visit.strand.visit, to, status, assignee, run.lineage)
    )
    return None
