"""A recipient's choices, checked against the project. Every way to give one is checked here."""

from difflib import get_close_matches
from typing import NamedTuple

from pydantic import BaseModel, Field, StrictBool, ValidationError

from recado.definitions.notifications import CHANNELS, Notification
from recado.definitions.project import Project
from recado.messages.recipients import Update
from recado.messages.text import BadInput
from recado.rules.consent import ANY, CATEGORY, Choices


class Preference(BaseModel, extra="forbid"):
    notification: str = Field(default=ANY, max_length=255)
    category: str | None = Field(default=None, max_length=255, exclude_if=lambda c: c is None)
    channel: str = Field(default=ANY, max_length=255)
    enabled: StrictBool | None = Field(description="Null forgets the choice.")

    @property
    def scope(self) -> str:
        return self.notification if self.category is None else CATEGORY + self.category


class Mistake(NamedTuple):
    field: str
    message: str


def members_of(project: Project, scope: str) -> list[Notification]:
    """The notifications that a choice about this notification, category or `ANY` covers."""
    if scope in project.notifications:
        return [project.notifications[scope]]
    everything = project.notifications.values()
    return [n for n in everything if scope in (ANY, n.category and CATEGORY + n.category)]


def mistake_in(project: Project | None, choice: Preference) -> Mistake | None:
    """What is wrong with the choice. The project is None until one has been applied."""
    channel = choice.channel
    if channel not in (ANY, *CHANNELS):
        known = ", ".join(CHANNELS)
        return Mistake("channel", f"there is no channel {channel!r}: use one of {known}")
    if choice.category is not None and choice.notification != ANY:
        return Mistake("category", "name a notification or a category, not both")
    if choice.scope == ANY:
        vague = Mistake("channel", "name a notification, a category or a channel")
        return vague if channel == ANY else None
    field = "notification" if choice.category is None else "category"
    name, names = choice.scope.removeprefix(CATEGORY), _names(project, field)
    if project is None or getattr(choice, field) not in names:
        guess = "".join(f": is it {n!r}?" for n in get_close_matches(name, names, 1))
        return Mistake(field, f"there is no {field} {getattr(choice, field)!r}{guess}")
    # A declared category may have no notifications yet, and then any choice about it is kept.
    if members := members_of(project, choice.scope):
        used = [c for c in CHANNELS if any(c in member.channels for member in members)]
        if channel not in (ANY, *used):
            cure = f"name {' or '.join(used)}, or no channel"
            return Mistake("channel", f"{name!r} isn't sent by {channel}: {cure}")
        if choice.enabled is False and all(member.critical for member in members):
            return Mistake("enabled", f"{name!r} is critical, and can't be turned off")
    return None


def choices_in(update: Update, project: Project) -> Choices:
    """The choices of an event or an operator. Raises `BadInput` for the first mistake."""
    choices: Choices = {}
    for position, given in enumerate(update.preferences, 1):
        try:
            choice = Preference.model_validate(given)
        except ValidationError as error:
            first = error.errors()[0]
            raise BadInput(f"preference {position}: `{first['loc'][0]}`: {first['msg']}") from None
        if mistake := mistake_in(project, choice):
            raise BadInput(f"preference {position}: {mistake.message}")
        choices[choice.scope, choice.channel] = choice.enabled
    return choices


def _names(project: Project | None, field: str) -> set[str]:
    if project is None:
        return set()
    if field == "notification":
        return set(project.notifications)
    used = {each.category for each in project.notifications.values() if each.category}
    return used | set(project.app.categories)
