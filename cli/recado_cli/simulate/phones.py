"""The whatsapp service's rules, with its conversations, questions and opt-outs in memory."""

from collections import defaultdict
from collections.abc import Collection
from datetime import timedelta
from functools import partial
from typing import Any, Protocol

from recado.messages.ids import derive
from recado.messages.whatsapp import Inbound, MessageReceived, Send
from recado.rules.conversations import Conversation, Status, announcement, is_id, set_status
from recado.rules.outcomes import Done, Failed, Skipped
from recado.rules.phones import is_user_id
from recado.rules.runs import Signal
from recado_cli.simulate.stage import Stage
from recado_whatsapp import rules
from recado_whatsapp.conversations.questions import Question
from recado_whatsapp.effects import Effects
from recado_whatsapp.receiving.replies import hear


class Runs(Protocol):
    def post(self, *signals: Signal) -> None: ...
    def started_in(self, conversation_id: str) -> set[str]: ...
    def family(self, run_id: str | None) -> set[str]: ...


class Phones:
    runs: Runs

    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._conversations: dict[str, Conversation] = {}
        """By id, phone and user id."""
        self._opt_outs: dict[tuple[str, str], str | None] = {}
        self._questions: dict[str, list[Question]] = defaultdict(list)
        """By conversation, newest first."""
        self._asked: dict[str, Question] = {}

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
        spared = self.runs.family(to.by_run)
        if end := rules.dismissal(send, to, spared, self._inside(to)):
            self.runs.post(end)
            return Skipped(end["value"])
        if reason := rules.objection(send, to, self._opt_outs.get((send.channel, to.id)), spared):
            return Skipped(reason)
        form = rules.allowed_form(send.content, send.channel, to.heard_at, now)
        if isinstance(form, Failed):
            return form
        content = form.model_dump(mode="json", exclude_defaults=True)
        self._stage.record("message", address=to.phone or send.to, content=content, **details)
        if send.step and send.answer_within is not None:
            deadline = now + timedelta(seconds=send.answer_within)
            question = Question(send.id, to.id, send.step.run, send.step.visit, now, deadline)
            self._asked[send.id] = question
            self._questions[to.id].insert(0, question)
            self._stage.at(deadline, partial(self._time_out, question))
        return Done()

    def receive(self, message: MessageReceived, sender: Conversation) -> None:
        now = self._stage.now
        sender.name = message.sender.name or sender.name
        if message.channel == "whatsapp":
            sender.heard_at = message.at
        effects, inbound = Effects(now), Inbound(provider="meta", received_at=now, update=message)
        if answered := hear(inbound, sender, self._questions[sender.id], None, effects):
            del self._asked[answered.id]
        for word in effects.words:
            self._opt_outs[word["channel"], sender.id] = word["reason"]
        self.runs.post(*effects.told)
        self._stage.unread += [task["payload"]["value"] for task in effects.queued]

    def change(
        self, of: Conversation, status: Status, assignee: str | None, by_run: str | None, cause: str
    ) -> None:
        if (news := set_status(of, status, assignee, by_run)) is None:
            return
        task = announcement(of, derive(of.id, cause), news[0], self._stage.now, news[1])
        self._stage.emit(task["payload"]["value"])
        for run in sorted(self._inside(of) - self.runs.family(by_run)) if status != "open" else ():
            why = f"the conversation was {status}"
            self.runs.post({"run_id": run, "kind": "cancel", "value": why})

    def withdraw(self, ids: Collection[str]) -> None:
        for id_ in ids:
            if question := self._asked.pop(id_, None):
                self._questions[question.conversation_id].remove(question)

    def _inside(self, conversation: Conversation) -> set[str]:
        asking = {question.run_id for question in self._questions.get(conversation.id, ())}
        return self.runs.started_in(conversation.id) | asking

    def _time_out(self, question: Question) -> None:
        if question.id in self._asked:
            self.withdraw([question.id])
            self.runs.post(question.signal("result", {"timed_out": True}))
