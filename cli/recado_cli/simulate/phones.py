"""The whatsapp service's rules, with its conversations, questions and opt-outs in memory."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime, timedelta
from functools import partial
from typing import Any, Protocol

from recado.messages.ids import derive
from recado.messages.whatsapp import Choice, ConsentChanged, Inbound, MessageReceived, Send
from recado.rules import erasure
from recado.rules.cancels import whole
from recado.rules.conversations import (
    MARKETING,
    Conversation,
    Status,
    announcement,
    is_id,
    set_status,
)
from recado.rules.outcomes import Done, Failed, Skipped
from recado.rules.phone_content import choices
from recado.rules.phones import is_user_id
from recado.rules.runs import Signal
from recado_cli.simulate.people import People
from recado_cli.simulate.stage import Stage
from recado_cli.simulate.taps import Shown, as_reported
from recado_whatsapp import rules
from recado_whatsapp.conversations.questions import Question
from recado_whatsapp.effects import Effects
from recado_whatsapp.receiving.replies import hear, heed_control


class Runs(Protocol):
    def post(self, *signals: Signal) -> None: ...
    def started_in(self, conversation_id: str) -> set[str]: ...
    def family(self, run_id: str | None) -> set[str]: ...


class Phones:
    runs: Runs

    def __init__(self, stage: Stage, people: People) -> None:
        self._stage, self._people = stage, people
        self._conversations: dict[str, Conversation] = {}
        """By id, phone and user id."""
        self._opt_outs: dict[tuple[str, str], str | None] = {}
        self._questions: dict[str, list[Question]] = defaultdict(list)
        """By conversation, newest first."""
        self._asked: dict[str, Question] = {}
        self._offered: dict[str, list[Choice]] = {}
        """The choices of each open question."""
        self._shown: dict[str, list[Shown]] = defaultdict(list)
        """By conversation, oldest first."""
        self._lapses: dict[str, datetime] = {}
        """When each assignment lapses, by conversation."""

    def find(self, alias: str) -> Conversation | None:
        return self._conversations.get(alias)

    def open(self, alias: str, stored_id: str | None = None) -> Conversation:
        """The person's conversation, which is new if need be. `stored_id` also names it."""
        if (found := self.find(alias)) is None:
            id_ = stored_id or (alias if is_id(alias) else derive("conversation", alias))
            user_id = alias if is_user_id(alias) else None
            phone = None if user_id or is_id(alias) else alias
            found = Conversation(id_, phone, None, user_id, None, "open", None, None, None)
        self._conversations |= dict.fromkeys([alias, found.id, stored_id or alias], found)
        return found

    def send(self, send: Send, **details: Any) -> Done | Skipped | Failed:
        to, now = self.open(send.to), self._stage.now
        chosen = self._people.directory.preferences.get(send.recipient_id or "", {})
        if rules.is_to_erased(send, now, self._people.erased):
            return Skipped(erasure.REASON)
        if reason := whole(self._stage.cancels.reasons(send.cancel_on)):
            return Skipped(reason)
        spared = self.runs.family(to.by_run)
        if end := rules.dismissal(send, to, spared, self._inside(to)):
            self.runs.post(end)
            return Skipped(end["value"])
        if reason := rules.objection(send, to, self._opt_outs.get((send.channel, to.id)), spared):
            return Skipped(reason)
        if reason := rules.turned_off(send, [to.id], chosen):
            return Skipped(reason)
        if error := rules.interruption(send, to, spared):
            return error
        form = rules.allowed_form(send, to.heard_at, now, self._opt_outs.get((MARKETING, to.id)))
        if isinstance(form, Failed | Skipped):
            return form
        self._shown[to.id].append(Shown(send.id, send.channel, form))
        content = form.model_dump(mode="json", exclude_defaults=True)
        self._stage.record("message", address=to.phone or send.to, content=content, **details)
        if send.step and send.answer_within is not None:
            deadline = now + timedelta(seconds=send.answer_within)
            question = Question(send.id, to.id, send.step.run, send.step.visit, now, deadline)
            self._asked[send.id], self._offered[send.id] = question, choices(send.content)
            self._questions[to.id].insert(0, question)
            self._stage.at(deadline, partial(self._time_out, question))
        return Done()

    def play(self, update: MessageReceived | ConsentChanged) -> None:
        """What a scenario's customer does. Raises `BadInput` for a tap that they couldn't make."""
        if isinstance(update, ConsentChanged):
            person, effects = self.open(update.person.phone or ""), Effects(self._stage.now)
            heed_control(self._inbound(update), person, effects)
            return self._take(effects, person)
        sender = self.open(update.sender.phone or "")
        if update.button_id:
            update = as_reported(update, self._shown[sender.id])
        return self.receive(update, sender, update.reply_to)

    def receive(
        self, message: MessageReceived, sender: Conversation, quoted: str | None = None
    ) -> None:
        sender.name = message.sender.name or sender.name
        if message.channel == "whatsapp":
            sender.heard_at = message.at
        effects, waiting = Effects(self._stage.now), self._questions[sender.id]
        if answered := hear(
            self._inbound(message), sender, waiting, quoted, self._offered, effects
        ):
            del self._asked[answered.id], self._offered[answered.id]
        self._take(effects, sender)
        self._attend(sender)

    def _inbound(self, update: MessageReceived | ConsentChanged) -> Inbound:
        return Inbound(provider="meta", received_at=self._stage.now, update=update)

    def _take(self, effects: Effects, sender: Conversation) -> None:
        for word in effects.words:
            self._opt_outs[word["channel"], sender.id] = word["reason"]
        self.runs.post(*effects.told)
        self._stage.unread += [task["payload"]["value"] for task in effects.queued]

    def change(
        self,
        of: Conversation,
        status: Status,
        assignee: str | None,
        by_run: str | None,
        cause: str,
        **lineage: int | str,
    ) -> None:
        if (news := set_status(of, status, assignee, by_run)) is None:
            return
        task = announcement(of, derive(of.id, cause), news[0], self._stage.now, news[1], **lineage)
        self._stage.emit(task["payload"]["value"])
        self._attend(of)
        for run in sorted(self._inside(of) - self.runs.family(by_run)) if status != "open" else ():
            why = f"the conversation was {status}"
            self.runs.post({"run_id": run, "kind": "cancel", "value": why})

    def withdraw(self, ids: Collection[str]) -> None:
        for id_ in ids:
            if question := self._asked.pop(id_, None):
                self._questions[question.conversation_id].remove(question)
                del self._offered[id_]

    def forget(self) -> None:
        """For a replay, whose taps are as they were reported."""
        self._shown.clear()

    def _attend(self, conversation: Conversation) -> None:
        if conversation.status == "assigned":
            quiet_for = self._stage.project.app.conversations.release_after
            at = self._lapses[conversation.id] = self._stage.now + quiet_for
            self._stage.at(at, partial(self._lapse, conversation, at))

    def _lapse(self, conversation: Conversation, at: datetime) -> None:
        if conversation.status == "assigned" and self._lapses[conversation.id] == at:
            self.change(conversation, "open", None, None, f"lapsed at {at.isoformat()}")

    def _inside(self, conversation: Conversation) -> set[str]:
        asking = {question.run_id for question in self._questions.get(conversation.id, ())}
        return self.runs.started_in(conversation.id) | asking

    def _time_out(self, question: Question) -> None:
        if question.id in self._asked:
            self.withdraw([question.id])
            self.runs.post(question.signal("result", {"timed_out": True}))
