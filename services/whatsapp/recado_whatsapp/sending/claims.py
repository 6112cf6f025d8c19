"""What is true of a message and its recipient at the moment of sending."""

from collections.abc import Sequence
from dataclasses import dataclass

from recado.messages.whatsapp import Send
from recado.rules import consent
from recado.rules.conversations import MARKETING, Conversation
from recado.rules.outcomes import Failed
from recado.store import conversations, preferences, signals, suppressions
from recado.store.sql import Tx
from recado.store.tasks import Task
from recado_whatsapp import rules
from recado_whatsapp.conversations import messages, questions, store
from recado_whatsapp.conversations.messages import Message


@dataclass(slots=True)
class Claim:
    send: Send
    message: Message
    conversation: Conversation
    simulated: bool
    objection: str | None = None
    error: Failed | None = None
    no_marketing: str | None = None
    """How the person stopped marketing messages, if they did."""
    file_follows: bool = False
    """Its text went, or may have gone, without its media."""

    @property
    def in_doubt(self) -> bool:
        """An earlier attempt may have sent it, and it is held for a status to say."""
        return self.message.state == "unknown"


async def prepare(tx: Tx, claimed: Sequence[Task], *, shadow: bool) -> None:
    """Give each task its `Claim`, and open the questions among them."""
    await store.take_turn(tx)
    stored = await messages.load(tx, [task.id for task in claimed])
    found = await conversations.load(tx, {message.conversation_id for message in stored.values()})
    retried, asked = [], []
    for task in claimed:
        send, message = Send.model_validate(task.payload), stored[task.id]
        conversation = found[message.conversation_id]
        claim = task.context = Claim(send, message, conversation, shadow or send.simulate)
        if task.abandoned:
            continue
        # Only the failed list gives back a task with no word of its last attempt.
        if task.reason is None and message.state in ("unknown", "failed"):
            message.state, message.reason, message.error = "pending", None, None
            retried.append(message)
        if send.step and send.answer_within is not None and message.state == "pending":
            question = {"id": send.id, "conversation_id": conversation.id, **dict(send.step)}
            asked += [] if claim.simulated else [question | {"seconds": send.answer_within}]
    await messages.save(tx, retried)
    # First, so that a run doesn't count as inside a conversation by a question yet to be asked.
    await _object(tx, [task.context for task in claimed])
    await questions.open_(tx, asked)


async def _object(tx: Tx, claims: Sequence[Claim]) -> None:
    live = await questions.live_runs(tx, {c.send.step.run for c in claims if c.send.step})
    opted_out = await _opt_outs(tx, claims)
    choosers = {c.send.recipient_id for c in claims if c.send.recipient_id and c.send.choosable}
    chosen = await preferences.load(tx, choosers)
    for claim in claims:
        send, conversation = claim.send, claim.conversation
        run, spared, inside = rules.run_of(send), set[str](), set[str]()
        if run and conversation.status != "open":
            spared = await conversations.spared_runs(tx, conversation)
            inside = await conversations.runs_inside(tx, conversation)
        claim.no_marketing = opted_out.get((MARKETING, conversation.id))
        claim.error = None if claim.simulated else rules.interruption(send, conversation, spared)
        if run and run not in live:
            claim.objection = "its run has ended"
        elif not claim.simulated and (end := rules.dismissal(send, conversation, spared, inside)):
            claim.objection = end["value"]
            await signals.send(tx, [end])
        else:
            reason = rules.objection(
                send, conversation, opted_out[send.channel, conversation.id], spared
            )
            claim.objection = reason or _unwanted(send, chosen.get(send.recipient_id or "", {}))


def _unwanted(send: Send, choices: consent.Preferences) -> str | None:
    """It may have waited here, through an outage or quiet hours, since the notifier checked."""
    if (what := send.choosable) is None:
        return None
    return consent.objection(
        choices,
        what.notification,
        send.channel,
        opt_in=what.opt_in,
        critical=send.critical,
        category=what.category,
    )


async def _opt_outs(tx: Tx, claims: Sequence[Claim]) -> dict[tuple[str, str], str | None]:
    aliases = await store.aliases(tx, {claim.conversation.id for claim in claims})
    reasons = {}
    channels: set[str] = {claim.send.channel for claim in claims}
    channels |= {MARKETING for claim in claims if claim.send.content.template}
    for channel in channels:
        words = await suppressions.load(tx, channel, [a for own in aliases.values() for a in own])
        for id_, own in aliases.items():
            said = [(words[a]["at"], words[a]["reason"]) for a in own if a in words]
            reasons[channel, id_] = rules.newest_word(said)
    return reasons
