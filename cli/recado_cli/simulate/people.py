"""Recipients, their preferences and their audiences, in memory."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import datetime

from recado.definitions import Project
from recado.definitions.choices import choices_and_refusal
from recado.definitions.switches import Chosen, Key
from recado.messages.addresses import Recipient
from recado.messages.events import Event
from recado.messages.recipients import ERASED, SUBSCRIBED, UPDATED, audience_name, read_update
from recado.messages.text import BadInput
from recado.rules.consent import ADDRESS, holder, mailbox
from recado.rules.directory import Directory, Learned, learn
from recado.rules.erasure import Person, was_erased
from recado.rules.phones import known_phone
from recado_notifier.recipients.changes import people_in


class People:
    """It starts out knowing nobody. A subclass may look further, in `recall` and `members`."""

    def __init__(self) -> None:
        self.directory = Directory()
        self.erased: dict[str, datetime] = {}
        self.audiences: dict[str, dict[str, bool]] = defaultdict(dict)
        self._learned: Learned = {}
        self._paused_by: dict[str, dict[Key, str]] = defaultdict(dict)

    def recall(self, whose: str) -> None:
        """Called before the directory's entries under this id are read or changed."""

    def members(self, audience: str) -> list[str]:
        return sorted(id_ for id_, subscribed in self.audiences[audience].items() if subscribed)

    def known_ids(self, ids: Collection[str]) -> set[str]:
        for id_ in ids:
            self.recall(id_)
        return {i for i in ids if i in self.directory.details or self.directory.preferences.get(i)}

    def meet(self, recipients: Iterable[Recipient], time: datetime) -> None:
        for recipient in recipients:
            if whose := holder(recipient):
                self.recall(whose)
            learn(self._learned, recipient, time)
            if recipient.id in self._learned:
                known = self.directory.details.setdefault(recipient.id, {})
                for name, (value, at) in self._learned[recipient.id].items():
                    self.directory.updated_at.setdefault(recipient.id, {})[name] = at
                    known[name] = value
                    if not value:
                        del known[name]
            if address := self.directory.complete(recipient, time).details.get("email"):
                self.recall(ADDRESS + mailbox(address))

    def change(self, project: Project, event: Event) -> None:
        """Act on one of the events that change recipients and audiences."""
        if event.type == ERASED:
            return self._erase(project, read_update(event.data).id, event.time)
        for id_, details in people_in(event).items():
            if was_erased(self.erased, id_, event.as_of):
                continue
            self.meet([Recipient(id_, {k: v or "" for k, v in details.items()})], event.time)
            if event.type != UPDATED:
                audience = audience_name(event.data.get("audience"))
                self.audiences[audience][id_] = event.type == SUBSCRIBED
                continue
            preferences = self.directory.preferences.setdefault(id_, {})
            chosen = Chosen(preferences, self._paused_by[id_])
            given, refusal = choices_and_refusal(read_update(event.data), project)
            chosen.choose(project, given)
            if refusal:
                raise BadInput(refusal)
        return None

    def _erase(self, project: Project, id_: str, time: datetime) -> None:
        self.recall(id_)
        known = self.directory.details.pop(id_, {})
        addresses = filter(
            None, (known.get("email"), known.get("phone"), known_phone(known, project.app))
        )
        self.erased |= dict.fromkeys({id_, *Person(id_, None, list(addresses)).marks}, time)
        self._learned.pop(id_, None)
        self._paused_by.pop(id_, None)
        self.directory.updated_at.pop(id_, None)
        self.directory.preferences.pop(id_, None)
        for members in self.audiences.values():
            members.pop(id_, None)
