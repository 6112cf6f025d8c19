"""A recipient's choices, checked against the project. Every way to give one is checked here."""

from difflib import get_close_matches
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field, StrictBool, ValidationError

from recado.definitions.notifications import CHANNELS, Notification
from recado.definitions.project import Project
from recado.definitions.renames import Renames
from recado.messages.recipients import Update
from recado.messages.text import BadInput
from recado.rules.consent import ANY, CATEGORY, Choices

Subject = Literal["notification", "category"]


class Preference(BaseModel, extra="forbid"):
    notification: str = Field(default=ANY, max_length=255)
    category: str | None = Field(default=None, max_length=255, exclude_if=lambda c: c is None)
    channel: str = Field(default=ANY, max_length=255)
    enabled: StrictBool | None = Field(description="Null forgets the choice.")

    def scope(self, project: Project | None) -> str:
        """What it is stored under. It may give any name that its subject has had."""
        renames = project.renames if project else Renames()
        if self.category is None:
            return renames.stored_as("notification", self.notification)
        return CATEGORY + renames.stored_as("category", self.category)


class Mistake(NamedTuple):
    field: str
    message: str
    kind: Literal["invalid", "unused_channel", "critical"] = "invalid"


def subject_of(project: Project | None, scope: str) -> tuple[Subject, str]:
    """Whether a stored choice is about a notification or a category, and its present name."""
    noun: Subject = "category" if scope.startswith(CATEGORY) else "notification"
    name = scope.removeprefix(CATEGORY)
    return noun, project.current_name(noun, name) if project else name


def members_of(project: Project, scope: str) -> list[Notification]:
    """The notifications that a choice about this notification, category or `ANY` covers."""
    if notification := project.notification_called(scope):
        return [notification]
    everything = project.notifications.values()
    return [
        n for n in everything if scope in (ANY, n.category and f"{CATEGORY}{n.category_stored_as}")
    ]


def mistake_in(project: Project | None, choice: Preference) -> Mistake | None:
    """What is wrong with the choice. The project is None until one has been applied."""
    channel = choice.channel
    if channel not in (ANY, *CHANNELS):
        known = ", ".join(CHANNELS)
        return Mistake("channel", f"there is no channel {channel!r}: use one of {known}")
    if choice.category is not None and choice.notification != ANY:
        return Mistake("category", "name a notification or a category, not both")
    if (scope := choice.scope(project)) == ANY:
        vague = Mistake("channel", "name a notification, a category or a channel")
        return vague if channel == ANY else None
    field: Subject = "notification" if choice.category is None else "category"
    name, names = getattr(choice, field), project.defined[field] if project else ()
    if project is None or project.current_name(field, name) not in names:
        guess = "".join(f": is it {n!r}?" for n in get_close_matches(name, names, 1))
        return Mistake(field, f"there is no {field} {getattr(choice, field)!r}{guess}")
    # A declared category may have no notifications yet, and then any choice about it is kept.
    if members := members_of(project, scope):
        used = [c for c in CHANNELS if any(c in member.channels for member in members)]
        if channel not in (ANY, *used):
            cure = f"name {' or '.join(used)}, or no channel"
            return Mistake("channel", f"{name!r} isn't sent by {channel}: {cure}", "unused_channel")
        if choice.enabled is False and all(member.critical for member in members):
            return Mistake("enabled", f"{name!r} is critical, and can't be turned off", "critical")
    return None


def choices_in(update: Update, project: Project) -> Choices:
    """The choices of an operator or a scenario. Raises `BadInput` for the first mistake."""
    choices, refusal = choices_and_refusal(update, project)
    if refusal:
        raise BadInput(refusal)
    return choices


def choices_and_refusal(update: Update, project: Project) -> tuple[Choices, str | None]:
    """An event's choices, and why any were left out. Raises `BadInput` for an invalid one.

    An application sends all that it has stored, whatever the definitions have become since. So a
    choice that could have no effect must not cost the person the opt-outs and details beside it.
    """
    choices: Choices = {}
    refusal = None
    for position, given in enumerate(update.preferences, 1):
        try:
            choice = Preference.model_validate(given)
        except ValidationError as error:
            first = error.errors()[0]
            raise BadInput(f"preference {position}: `{first['loc'][0]}`: {first['msg']}") from None
        mistake = mistake_in(project, choice)
        if mistake is None or mistake.kind == "unused_channel":
            choices[choice.scope(project), choice.channel] = choice.enabled
        elif mistake.kind == "critical":
            refusal = refusal or f"preference {position}: {mistake.message}"
        else:
            raise BadInput(f"preference {position}: {mistake.message}")
    return choices, refusal
