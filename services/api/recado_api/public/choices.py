"""What a recipient may choose, and what their choices come to."""

from collections.abc import Mapping, Sequence
from difflib import get_close_matches

from pydantic import BaseModel, Field, StrictBool

from recado.definitions import Project
from recado.definitions.notifications import CHANNELS
from recado.rules.consent import ANY, CATEGORY, Preferences
from recado_api.public.topics import Topic, categories_of, topic_of_one


class Preference(BaseModel, extra="forbid"):
    notification: str = Field(default=ANY, max_length=255)
    category: str | None = Field(default=None, max_length=255, exclude_if=lambda c: c is None)
    channel: str = Field(default=ANY, max_length=255)
    enabled: StrictBool | None = Field(description="Null forgets the choice.")

    @property
    def scope(self) -> str:
        return self.notification if self.category is None else CATEGORY + self.category


class State(BaseModel):
    name: str
    label: str
    opt_in: bool
    locked: bool = Field(description="Critical: it is sent whatever the recipient chooses.")
    channels: dict[str, bool] = Field(description="Whether any of it would be sent, by channel.")


class NotificationState(State):
    category: str | None
    listed: bool = Field(description="False where it may be internal: show it no switch.")


class Overview(BaseModel):
    notifications: list[NotificationState]
    categories: list[State]
    channels: dict[str, bool] = Field(description="False where a whole channel is turned off.")
    preferences: list[Preference] = Field(description="The recipient's choices, as PUT takes them.")


def overview(project: Project | None, preferences: Preferences, locale: str) -> Overview:
    """Choices about what the project no longer has are left out, so that PUT takes the rest."""
    stored = [
        Preference(category=scope.removeprefix(CATEGORY), channel=channel, enabled=enabled)
        if scope.startswith(CATEGORY)
        else Preference(notification=scope, channel=channel, enabled=enabled)
        for (scope, channel), enabled in sorted(preferences.items())
    ]
    notifications, categories = _topics(project, locale)
    return Overview(
        notifications=[_notification_state(topic, preferences) for topic in notifications.values()],
        categories=[_state(topic, preferences) for topic in categories.values()],
        channels={channel: preferences.get((ANY, channel), True) for channel in CHANNELS},
        preferences=[each for each in stored if not _mistake(notifications, categories, each)],
    )


def mistakes(project: Project | None, choices: Sequence[Preference]) -> dict[str, list[str]]:
    """What is wrong with the choices, by field."""
    found, topics = {}, _topics(project, "")
    for index, choice in enumerate(choices):
        if mistake := _mistake(*topics, choice):
            field, message = mistake
            found[f"preferences.{index}.{field}"] = [message]
    return found


def _topics(project: Project | None, locale: str) -> tuple[dict[str, Topic], dict[str, Topic]]:
    if project is None:
        return {}, {}
    by_name = sorted(project.notifications.items())
    notifications = {name: topic_of_one(project, each, locale) for name, each in by_name}
    return notifications, categories_of(project, locale)


def _state(topic: Topic, preferences: Preferences) -> State:
    return State(
        name=topic.scope.removeprefix(CATEGORY),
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


def _mistake(
    notifications: Mapping[str, Topic], categories: Mapping[str, Topic], choice: Preference
) -> tuple[str, str] | None:
    field, name, among, channel = "notification", choice.notification, notifications, choice.channel
    if channel not in (ANY, *CHANNELS):
        return "channel", f"there is no channel {channel!r}: use one of {', '.join(CHANNELS)}"
    if choice.category is not None:
        if name != ANY:
            return "category", "name a notification or a category, not both"
        field, name, among = "category", choice.category, categories
    elif name == ANY:
        return (
            ("channel", "name a notification, a category or a channel") if channel == ANY else None
        )
    if name not in among:
        guess = "".join(f": is it {n!r}?" for n in get_close_matches(name, among, 1))
        return field, f"there is no {field} {name!r}{guess}"
    if channel not in (ANY, *among[name].channels):
        return "channel", f"{name!r} isn't sent by {channel}"
    if among[name].locked and choice.enabled is False:
        return "enabled", f"{name!r} is critical, and can't be turned off"
    return None
