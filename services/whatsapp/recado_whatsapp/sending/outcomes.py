"""What follows from attempts. A status may have come first, and then its word stands."""

from collections.abc import Sequence
from datetime import timedelta

from recado.messages.whatsapp import Provider
from recado.rules.conversations import Conversation
from recado.rules.delivery import ACCEPTED, state_after
from recado.rules.outcomes import Done, Failed, Later, Retry, Skipped, Unknown
from recado.rules.retries import Again
from recado.rules.secrets import mask, mask_copies
from recado.runtime.cancels import BEHIND
from recado.store import lanes
from recado.store.sql import Tx
from recado.store.tasks import Settled
from recado_whatsapp import opt_outs, rules
from recado_whatsapp.conversations import clear_orders, messages, people, questions, store
from recado_whatsapp.conversations.messages import Message
from recado_whatsapp.effects import Effects
from recado_whatsapp.providers import Accepted
from recado_whatsapp.receiving import early
from recado_whatsapp.sending import refusals
from recado_whatsapp.sending.claims import Claim
from recado_whatsapp.sending.files import queue_files
from recado_whatsapp.sending.late import fail_late


async def record(
    tx: Tx, attempts: Sequence[Settled], *, provider: Provider | None, status_wait: timedelta
) -> None:
    await store.take_turn(tx)
    stored = await messages.load(tx, [attempt.task.id for attempt in attempts])
    sightings = [_sighting(attempt, stored[attempt.task.id]) for attempt in attempts]
    effects = Effects(max(attempt.task.claimed_at for attempt in attempts))
    reported = {id_: message for id_, message in stored.items() if rules.progress(message.state)}
    effects.reported += reported.values()
    for attempt, conversation in zip(attempts, await people.recognise(tx, sightings), strict=True):
        assert conversation is not None
        message = effects.changed[attempt.task.id] = stored[attempt.task.id]
        _note_handover(attempt, message)
        if _was_turned_away(attempt, message):
            await _wait_again(tx, attempt, message, conversation, effects)
            continue
        if accepted := _accepted(attempt):
            message.provider, message.provider_id = provider, accepted.provider_id
        if not rules.progress(message.state):
            _apply(attempt, message, conversation, effects)
        elif isinstance(attempt.verdict, Again):
            continue
        else:
            if not isinstance(attempt.outcome, Done):
                effects.unlisted.append(message.id)
            if message.state == "failed":
                await fail_late(tx, message, conversation, attempt.task.context.send, effects)
                continue
        await _tell_step(tx, attempt, message, conversation, effects)
    went = [a.task.context for a in attempts if stored[a.task.id].state in (*ACCEPTED, "unknown")]
    await queue_files(tx, [claim for claim in went if claim.file_follows], effects)
    for attempt in attempts:
        if attempt.task.probe and isinstance(attempt.outcome, Done | Unknown):
            id_ = attempt.task.id
            await _judge_probe(tx, attempt, stored[id_], status_wait, reported=id_ in reported)
    secret = [a.task.context.send for a in attempts if _needs_keeping(a, stored[a.task.id])]
    await clear_orders.keep(tx, secret)
    await effects.write(tx)
    await early.release(tx, [each.provider_id for each in map(_accepted, attempts) if each])


def _accepted(attempt: Settled) -> Accepted | None:
    return attempt.outcome.result if isinstance(attempt.outcome, Done) else None


def _note_handover(attempt: Settled, message: Message) -> None:
    claim: Claim = attempt.task.context
    handover = message.handover
    handover.update(claim.message.task or {})
    if claim.send.step:
        handover["step"] = True
    if claim.send.answer_within is not None:
        handover["answer_within"] = claim.send.answer_within


def _was_turned_away(attempt: Settled, message: Message) -> bool:
    accepted = _accepted(attempt)
    return (
        refusals.is_turned_away(message)
        and isinstance(attempt.outcome, Done | Unknown)
        and (accepted is None or accepted.provider_id == message.provider_id)
    )


async def _wait_again(
    tx: Tx, attempt: Settled, message: Message, conversation: Conversation, effects: Effects
) -> None:
    """Its step hasn't been told, and is told of the attempt that gets through."""
    await questions.close(tx, [message.id])
    if not isinstance(attempt.verdict, Again):
        effects.unlisted.append(message.id)
        refusals.put_back(message, conversation, attempt.task.context.send, effects)


async def _judge_probe(
    tx: Tx, attempt: Settled, message: Message, wait: timedelta, *, reported: bool
) -> None:
    lane = message.channel
    if down := refusals.outage(message):
        await refusals.tell_lanes(tx, {lane: down})
    elif attempt.task.context.message.state != "pending":  # Nothing was sent this time.
        return
    elif reported and rules.proves_account(lane, message.state):
        await refusals.tell_lanes(tx, {lane: None})
    elif await lanes.await_status(tx, lane, wait):
        message.handover["probe"] = True


def _needs_keeping(attempt: Settled, message: Message) -> bool:
    ended = not isinstance(attempt.verdict, Again)
    return ended and message.resend is None and message.state in clear_orders.AWAITING_STATUS


def _sighting(attempt: Settled, message: Message) -> people.Sighting:
    if (accepted := _accepted(attempt)) and message.channel == "whatsapp":
        return people.Sighting(accepted.party, message.conversation_id, on_whatsapp=True)
    return people.Sighting(conversation_id=message.conversation_id)


def _apply(attempt: Settled, message: Message, to: Conversation, effects: Effects) -> None:
    claim: Claim = attempt.task.context
    outcome = attempt.outcome
    if claim.in_doubt or (message.state == "skipped" and not _accepted(attempt)):
        return
    if isinstance(outcome, Unknown):
        message.state = "unknown"
    elif isinstance(attempt.verdict, Again):
        message.state = "pending"
    elif isinstance(outcome, Failed | Retry):
        message.state = "failed"
    else:
        message.state = state_after(outcome, attempt.verdict)
    message.reason = attempt.reason
    message.throttles += isinstance(outcome, Later) and not outcome.planned and outcome != BEHIND
    if isinstance(outcome, Failed | Retry):
        message.error = mask_copies(mask(outcome.result), claim.send.secrets)
    if isinstance(outcome, Failed) and outcome.cause == "opted_out":
        stopped = opt_outs.refused_for(message.channel, outcome.result["code"])
        effects.consent(to, stopped, attempt.reason, effects.now)


async def _tell_step(
    tx: Tx, attempt: Settled, message: Message, conversation: Conversation, effects: Effects
) -> None:
    claim: Claim = attempt.task.context
    send = claim.send
    asks = send.answer_within is not None
    if send.step is None:
        return
    if isinstance(attempt.verdict, Again):
        if asks and message.state == "pending":  # It hasn't been asked after all.
            await questions.close(tx, [send.id])
        return
    if asks and message.state in ACCEPTED:
        return
    if asks and not claim.simulated and not await questions.close(tx, [send.id]):
        return
    if message.state in ("failed", "unknown"):
        code = (message.error or {}).get("code")
        effects.fail_step(send, attempt.reason, id=send.id, state=message.state, code=code)
        return
    skipped = attempt.reason if isinstance(attempt.outcome, Skipped) else None
    effects.finish_step(send, conversation.id, message.provider_id, skipped)
