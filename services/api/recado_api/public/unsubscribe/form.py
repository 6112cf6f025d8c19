"""The hosted page's switches, and what a submitted form changes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from recado.definitions import Project
from recado.definitions.notifications import CHANNELS
from recado.rules.consent import ADDRESS, ANY, Choices, Preferences
from recado.rules.links import Grant
from recado_api.public.topics import Row, rows, topic_of


@dataclass(frozen=True, slots=True)
class Form:
    rows: Sequence[Row]
    channels_off: Sequence[str]
    """Those that are turned off as a whole. Each has a button that turns it back on."""

    @property
    def sends_mail(self) -> bool:
        ticked = any(row.switches.get("mail") and not row.topic.locked for row in self.rows)
        return ticked or "mail" not in self.channels_off

    @staticmethod
    def field(row: Row, channel: str) -> str:
        return f"{channel} {row.topic.scope}"

    def changes(self, sent: Mapping[str, Sequence[str]]) -> Choices:
        """Only the switches that were moved count, so a stale tab undoes no later choice."""
        before, after = set(sent.get("was", ())), set(sent.get("on", ()))
        moved = before ^ after
        found: Choices = {(ANY, c): True for c in self.channels_off if c in sent.get("resume", ())}
        for row in self.rows:
            for channel in row.switches:
                if (field := self.field(row, channel)) in moved and not row.topic.locked:
                    found[row.topic.scope, channel] = field in after
        if "no_mail" in sent:
            found = {key: on for key, on in found.items() if key[1] != "mail"}
            found[ANY, "mail"] = False
        return found


def form_for(project: Project, grant: Grant, preferences: Preferences) -> Form:
    own = topic_of(project, grant.notification, grant.locale)
    shown = rows(project, preferences, grant.locale, also={own.name})
    if grant.holder.startswith(ADDRESS):
        shown = [
            replace(row, switches={c: on for c, on in row.switches.items() if c == "mail"})
            for row in shown
            if "mail" in row.topic.channels
        ]
    return Form(shown, [c for c in CHANNELS if preferences.get((ANY, c)) is False])
