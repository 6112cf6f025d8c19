"""The lanes to phones. A message that may have gone is never sent again unasked."""

from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

from recado.messages.whatsapp import Content, Party
from recado.rules import quiet
from recado.rules.delivery import SHADOW
from recado.rules.outcomes import Done, Failed, Later, Outcome, Skipped, Unknown
from recado.rules.retries import Policy
from recado.runtime.cancels import BEHIND, CancelCheck
from recado.runtime.lanes import Lane
from recado.runtime.service import Service
from recado.store.tasks import Task
from recado_whatsapp import rules
from recado_whatsapp.providers import Sender
from recado_whatsapp.sending.claims import Claim, prepare
from recado_whatsapp.sending.outcomes import record
from recado_whatsapp.settings import Settings

_BACKOFF = [timedelta(seconds=seconds) for seconds in (2, 15, 60, 300, 900)]
_TEST_RUN = Skipped("a test run: recorded, not sent", simulated=True)


def phone_lane(
    name: str, settings: Settings, service: Service, check: CancelCheck, sender: Sender | None
) -> Lane:
    """A lane without a sender only simulates."""

    async def attempt(task: Task) -> Outcome:
        claim: Claim = task.context
        if claim.message.state != "pending":
            if sender and isinstance(form := _form(claim, task), Content):
                claim.file_follows = sender.drops_caption(form)
            return _without_sending(claim, task, settings.status_wait)
        if not await check.catch_up(service.transactions, task, claim.cancels):
            return BEHIND
        if reason := claim.cancels.reason or claim.objection:
            return Skipped(reason)
        if claim.send.quiet_hours:
            start, end, zone = claim.send.quiet_hours
            if held := quiet.hold(quiet.Hours(start, end), zone, task.claimed_at):
                return held
        if claim.simulated or sender is None:
            return _TEST_RUN if claim.send.simulate else SHADOW
        form = claim.error or _form(claim, task)
        if not isinstance(form, Content):
            return form
        return await _send(sender, claim, form, task.claimed_at)

    return Lane(
        name,
        attempt,
        settings.phone_senders,
        _policy,
        partial(prepare, service.catalog, check, shadow=settings.shadow),
        partial(record, provider=sender.name if sender else None, status_wait=settings.status_wait),
        sender.rate if sender and not settings.shadow else None,
    )


def _policy(task: Task) -> Policy:
    claim: Claim = task.context
    backoff = [timedelta(seconds=seconds) for seconds in claim.send.backoff] or _BACKOFF
    # The one turn that a doubt earns is for reading its status: see `_without_sending`.
    turns = task.doubts + (0 if claim.in_doubt else 1)
    return Policy(claim.send.tries or len(_BACKOFF) + 1, backoff, turns)


def _form(claim: Claim, task: Task) -> Content | Failed | Skipped:
    heard_at = claim.conversation.heard_at
    return rules.allowed_form(claim.send, heard_at, task.claimed_at, claim.no_marketing)


def _without_sending(claim: Claim, task: Task, status_wait: timedelta) -> Outcome:
    """For a message that an earlier attempt, or a status, has had a say on."""
    message = claim.message
    if not claim.in_doubt:
        return Done(f"it is {message.state} already")
    doubt = message.reason or ""
    left = message.updated_at + status_wait - task.claimed_at
    return Later(doubt, left) if left > timedelta(0) else Unknown(doubt)


async def _send(sender: Sender, claim: Claim, content: Content, now: datetime) -> Outcome:
    conversation, send = claim.conversation, claim.send
    if send.channel == "whatsapp":
        to = Party(phone=conversation.wa_id or conversation.phone, user_id=conversation.user_id)
    elif conversation.phone:
        to = Party(phone=conversation.phone)
    else:
        return Failed("an SMS needs a phone number, and only a user id is known", "bad_number")
    left = send.too_late_at - now if send.too_late_at else None
    if apart := sender.drops_caption(content):
        content = content.model_copy(update={"media": None})
    outcome = await sender.send(send.id, to, content, left)
    claim.file_follows = apart and isinstance(outcome, Done | Unknown)
    closed = isinstance(outcome, Failed) and outcome.cause == rules.WINDOW_CLOSED
    template = rules.allowed_template(send, claim.no_marketing) if closed else None
    if isinstance(template, Skipped):
        return template
    if template and not content.template:
        outcome = await sender.send(send.id, to, template, left)
    if isinstance(outcome, Later):
        outcome = replace(outcome, after=rules.throttle_wait(claim.message.throttles))
    return outcome
