"""What a recipient may choose, and what their choices come to."""

from collections.abc import Sequence

from pydantic import BaseModel, Field

from recado.definitions import Project
from recado.definitions.choices import Preference, mistake_in, subject_of
from recado.definitions.notifications import CHANNELS
from recado.rules.consent import ANY, CATEGORY, Preferences
from recado_api.public.topics import Row, Topic, categories_of, rows, topic_of_one


class State(BaseModel):
    name: str
    label: str
    opt_in: bool
    locked: bool = Field(description="Critical: it is sent whatever the recipient chooses.")
    channels: dict[str, bool] = Field(description="Whether any of it would be sent, by channel.")


class NotificationState(State):
    category: str | None
    listed: bool = Field(description="False where it may be internal: show it no switch.")


class Switches(BaseModel):
    about: dict[str, str] = Field(description="Its `notification` or `category`, as in a choice.")
    label: str
    nested: bool = Field(description="A notification that belongs under the category before it.")
    locked: bool
    channels: dict[str, bool] = Field(description="How each switch stands.")


class Overview(BaseModel):
    switches: list[Switches] = Field(description="The rows of a preferences page, in order.")
    notifications: list[NotificationState]
    categories: list[State]
    channels: dict[str, bool] = Field(description="False where a whole channel is turned off.")
    preferences: list[Preference] = Field(description="The recipient's choices, as PUT takes them.")


def overview(project: Project | None, preferences: Preferences, locale: str) -> Overview:
    """Choices about what the project no longer has are left out, so that PUT takes the rest."""
    stored = [
        Preference(**{noun: name}, channel=channel, enabled=enabled)
        for (scope, channel), enabled in sorted(preferences.items())
        for noun, name in [subject_of(project, scope)]
        # What a merged definition left behind was copied to the one that it joined.
        if Preference(**{noun: name}, enabled=None).scope(project) == scope
    ]
    notifications, categories = _topics(project, locale)
    in_the_inbox = {name for name, topic in notifications.items() if "inbox" in topic.channels}
    shown = rows(project, preferences, locale, in_the_inbox) if project else []
    return Overview(
        switches=[_switches(row) for row in shown],
        notifications=[_notification_state(topic, preferences) for topic in notifications.values()],
        categories=[_state(topic, preferences) for topic in categories.values()],
        channels={channel: preferences.get((ANY, channel), True) for channel in CHANNELS},
        preferences=[each for each in stored if not mistake_in(project, each)],
    )


def mistakes(project: Project | None, choices: Sequence[Preference]) -> dict[str, list[str]]:
    """What is wrong with the choices, by field."""
    found = {}
    for index, choice in enumerate(choices):
        if mistake := mistake_in(project, choice):
            found[f"preferences.{index}.{mistake.field}"] = [mistake.message]
    return found


def _topics(project: Project | None, locale: str) -> tuple[dict[str, Topic], dict[str, Topic]]:
    if project is None:
        return {}, {}
    by_name = sorted(project.notifications.items())
    notifications = {name: topic_of_one(project, each, locale) for name, each in by_name}
    return notifications, categories_of(project, locale)


def _state(topic: Topic, preferences: Preferences) -> State:
    return State(
        name=topic.name,
        label=topic.label,
        opt_in=all(member.opt_in for member in topic.members),
        locked=topic.locked,
        channels={channel: topic.is_on(preferences, channel) for channel in topic.channels},
    )


def _notification_state(topic: Topic, preferences: Preferences) -> NotificationState:
    [one] = topic.members
    chosen = any(scope == topic.scope for scope, _ in preferences)
    listed = bool(one.label or one.category or one.inbox or one.opt_in or chosen)
    state = dict(_state(topic, preferences))
    return NotificationState(**state, category=one.category, listed=listed)


def _switches(row: Row) -> Switches:
    kind = "category" if row.topic.scope.startswith(CATEGORY) else "notification"
    about = {kind: row.topic.name}
    return Switches(
        about=about,
        label=row.topic.label,
        nested=row.nested,
        locked=row.topic.locked,
        channels=row.switches,
    )
