"""What a batch decided, gathered so that each table is written once."""

from dataclasses import dataclass, field
from datetime import datetime

from recado.messages.whatsapp import Send
from recado.rules.conversations import Conversation
from recado.rules.outcomes import Down
from recado.rules.runs import Signal
from recado.rules.tasks import NewFailure, NewTask
from recado.store import failures, signals, suppressions, tasks, trace
from recado.store.sql import Tx
from recado_whatsapp.conversations import clear_orders, messages
from recado_whatsapp.conversations.messages import Message
from recado_whatsapp.conversations.people import names_of


@dataclass(slots=True)
class Effects:
    now: datetime
    changed: dict[str, Message] = field(default_factory=dict)
    queued: list[NewTask] = field(default_factory=list)
    put_back: list[Message] = field(default_factory=list)
    """Those whose task in `queued` takes the place of one that has ended."""
    reported: list[Message] = field(default_factory=list)
    """Those whose state a status gave or confirmed."""
    lanes: dict[str, Down | None] = field(default_factory=dict)
    """What statuses said of each lane. `write` leaves this out: see `refusals.tell_lanes`."""
    unlisted: list[str] = field(default_factory=list)
    listed: list[NewFailure] = field(default_factory=list)
    told: list[Signal] = field(default_factory=list)
    words: list[suppressions.Suppression] = field(default_factory=list)
    traced: list[trace.Entry] = field(default_factory=list)

    def note(self, of: Message | Send, what: str, why: str | None, **about: object) -> None:
        if of.event_id:
            note = {"what": what, "why": why, "task": of.id, "channel": of.channel, **about}
            self.traced.append({"event_id": of.event_id, "source": of.source, "notes": [note]})

    def finish_step(
        self, send: Send, conversation_id: str, provider_id: str | None, skipped: str | None
    ) -> None:
        """A question ends this way only when nobody was asked."""
        if step := send.step:
            value = {"id": send.id, "provider_id": provider_id, "conversation": conversation_id}
            unasked = {} if send.answer_within is None else {"timed_out": True}
            result = {**value, **unasked, **({"skipped": skipped} if skipped else {})}
            self.told.append(Signal(run_id=step.run, visit=step.visit, kind="result", value=result))

    def fail_step(self, send: Send, reason: str | None, **known: object) -> None:
        if step := send.step:
            value = {**known, "error": reason}
            self.told.append(Signal(run_id=step.run, visit=step.visit, kind="error", value=value))

    def consent(
        self, conversation: Conversation, channel: str, refusal: str | None, at: datetime
    ) -> None:
        for address in names_of(conversation):
            self.words.append({"channel": channel, "address": address, "reason": refusal, "at": at})

    async def write(self, tx: Tx) -> None:
        await messages.save(tx, self.changed.values())
        await failures.unlist(tx, self.unlisted)
        await failures.add(tx, self.listed)
        await tasks.add(tx, self.queued)
        await messages.restore_tasks(tx, self.put_back)
        await clear_orders.release(tx, self.changed.values(), self.reported)
        await signals.send(tx, self.told)
        await suppressions.save(tx, self.words)
        await trace.append(tx, "whatsapp", self.traced)
