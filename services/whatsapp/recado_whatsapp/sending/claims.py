"""What is true of a message and its recipient at the moment of sending."""

from collections.abc import Sequence
from dataclasses import dataclass

from recado.messages.whatsapp import Send
from recado.rules import erasure
from recado.rules.conversations import MARKETING, Conversation
from recado.rules.delivery import ACCEPTED
from recado.rules.directory import Directory
from recado.rules.outcomes import Failed
from recado.runtime.cancels import CancelCheck, Lookup
from recado.store import conversations, signals, suppressions
from recado.store.directory import load as load_directory
from recado.store.directory import to_erased
from recado.store.sql import Tx
from recado.store.tasks import Task
from recado.store.versions import Catalog
from recado_whatsapp import rules
from recado_whatsapp.conversations import messages, people, questions, store
from recado_whatsapp.conversations.messages import Message
from recado_whatsapp.sending.addresses import brought_up_to_date
from recado_whatsapp.sending.orders import sighting_of, task_of
from recado_whatsapp.sending.refusals import is_turned_away


@dataclass(slots=True)
class Claim:
    send: Send
    message: Message
    conversation: Conversation
    simulated: bool
    cancels: Lookup
    objection: str | None = None
    error: Failed | None = None
    no_marketing: str | None = None
    """How the person stopped marketing messages, if they did."""
    file_follows: bool = False
    """Its text went, or may have gone, without its media."""

    @property
    def conversation_ids(self) -> tuple[str, str]:
        """They differ after a merge."""
        return self.conversation.id, self.message.conversation_id

    @property
    def in_doubt(self) -> bool:
        """An earlier attempt may have sent it, and it is held for a status to say."""
        return self.message.state == "unknown"


async def prepare(
    catalog: Catalog, check: CancelCheck, tx: Tx, claimed: Sequence[Task], *, shadow: bool
) -> None:
    """Give each task its `Claim`, and open the questions among them."""
    await store.take_turn(tx)
    sends = {task.id: Send.model_validate(task.payload) for task in claimed}
    stored = await messages.load(tx, sends)
    found = await conversations.load(tx, {message.conversation_id for message in stored.values()})
    cancels = await check.look_up(tx, {id_: send.cancel_on for id_, send in sends.items()})
    retried, unsent = [], []
    for task in claimed:
        send, message = sends[task.id], stored[task.id]
        conversation, simulated = found[message.conversation_id], shadow or send.simulate
        task.context = Claim(send, message, conversation, simulated, cancels[task.id])
        if task.abandoned:
            continue
        # Only the failed list gives back a task with no word of its last attempt.
        if task.reason is None and message.state in ("unknown", "failed"):
            message.state, message.reason, message.error = "pending", None, None
            retried.append(message)
        elif is_turned_away(message):
            message.error = None
            retried.append(message)
        if message.state == "pending":
            unsent.append(task.context)
    await messages.save(tx, retried)
    ids = {send.recipient_id for send in sends.values() if send.recipient_id}
    directory = await load_directory(tx, ids, (sends[t.id].as_of or t.claimed_at for t in claimed))
    await _readdress(tx, catalog, unsent, directory)
    # First, so that a run doesn't count as inside a conversation by a question yet to be asked.
    await _object(tx, [task.context for task in claimed], directory)
    arrived = [task.context for task in claimed if _arrived_after_all(task.context.message)]
    asked = [
        {"id": c.send.id, "conversation_id": c.conversation.id, "seconds": c.send.answer_within}
        | dict(c.send.step)
        for c in (*unsent, *arrived)
        if c.send.step and c.send.answer_within is not None and not c.simulated
    ]
    await questions.open_(tx, asked)


def _arrived_after_all(message: Message) -> bool:
    """It was turned away, which closed its question, and then reported as delivered."""
    return message.state in ACCEPTED and message.provider_id in message.handover.get("refused", ())


async def _readdress(
    tx: Tx, catalog: Catalog, claims: Sequence[Claim], directory: Directory
) -> None:
    """A reply stays in the conversation that the person began."""
    if not directory.details:
        return
    app, moved = (await catalog.present(tx)).project.app, []
    for claim in claims:
        if claim.send.reply_in in claim.conversation_ids:
            continue
        newest = brought_up_to_date(claim.send, directory, app)
        if isinstance(newest, Failed):
            claim.error = newest
            continue
        if newest.to != claim.send.to:
            moved.append(claim)
        claim.send = newest
    if not moved:
        return
    rows = []
    found = await people.recognise(tx, [sighting_of(claim.send.to, app) for claim in moved])
    for claim, conversation in zip(moved, found, strict=True):
        if conversation is None:
            claim.error = Failed(f"there is no conversation {claim.send.to}", "bad_number")
            continue
        claim.conversation, claim.message.conversation_id = conversation, conversation.id
        row = {"id": claim.send.id, "conversation_id": conversation.id, "address": claim.send.to}
        rows.append({**row, "payload": task_of(claim.send, conversation.id)["payload"]})
    await messages.move(tx, rows)


async def _object(tx: Tx, claims: Sequence[Claim], directory: Directory) -> None:
    live = await questions.live_runs(tx, {c.send.step.run for c in claims if c.send.step})
    opted_out = await _opt_outs(tx, claims)
    dated = {c.send.id: (rules.erasure_mark(c.send), c.send.as_of) for c in claims if c.send.as_of}
    erased = await to_erased(tx, directory, dated)
    for claim in claims:
        send, conversation = claim.send, claim.conversation
        run, spared, inside = rules.run_of(send), set[str](), set[str]()
        if run and conversation.status != "open":
            spared = await conversations.spared_runs(tx, conversation)
            inside = await conversations.runs_inside(tx, conversation)
        claim.no_marketing = opted_out.get((MARKETING, conversation.id))
        if not (claim.simulated or claim.error):
            claim.error = rules.interruption(send, conversation, spared)
        if run and run not in live:
            claim.objection = "its run has ended"
        elif send.id in erased:
            claim.objection = erasure.REASON
            if run:
                await signals.send(tx, [{"run_id": run, "kind": "cancel", "value": erasure.REASON}])
        elif not claim.simulated and (end := rules.dismissal(send, conversation, spared, inside)):
            claim.objection = end["value"]
            await signals.send(tx, [end])
        else:
            reason = rules.objection(
                send, conversation, opted_out[send.channel, conversation.id], spared
            )
            chosen = directory.preferences.get(send.recipient_id or "", {})
            claim.objection = reason or rules.turned_off(send, claim.conversation_ids, chosen)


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
