"""What a recipient turns on and off with one switch: a category, or a single notification."""

from collections.abc import Sequence
from dataclasses import dataclass

from recado.definitions.languages import label_in
from recado.definitions.notifications import CHANNELS, Notification
from recado.definitions.project import Project
from recado.rules.consent import CATEGORY, Preferences

Changes = dict[tuple[str, str], bool | None]
"""None forgets a choice."""


@dataclass(frozen=True, slots=True)
class Topic:
    scope: str
    """What preferences call it."""
    label: str
    members: Sequence[Notification]
    """Critical notifications count only where there are no others."""

    @property
    def locked(self) -> bool:
        return all(member.critical for member in self.members)

    @property
    def channels(self) -> list[str]:
        return [c for c in CHANNELS if any(c in member.channels for member in self.members)]

    def is_on(self, preferences: Preferences, channel: str) -> bool:
        """Whether any of it would be sent."""
        return any(
            channel in member.channels and not member.objection(preferences, channel)
            for member in self.members
        )

    def switched(self, preferences: Preferences, channel: str, *, on: bool) -> Changes:
        """The changes that turn it on or off on this channel, whatever was chosen before."""
        own = [(member.name, channel) for member in self.members if channel in member.channels]
        changes: Changes = dict.fromkeys([*own, (self.scope, channel)])
        if not on:
            return changes | {(self.scope, channel): False}
        # The least that works, so that undoing an unsubscribe opts into nothing new.
        rest = {key: enabled for key, enabled in preferences.items() if key not in changes}
        for added in ({}, {(self.scope, channel): True}):
            if self.is_on(rest | added, channel):
                return changes | added
        return changes | dict.fromkeys(own, True)


def topic_of_one(project: Project, notification: Notification, locale: str) -> Topic:
    label = label_in(notification.label, notification.name, locale, project.app.locale)
    return Topic(notification.name, label, [notification])


def categories_of(project: Project, locale: str) -> dict[str, Topic]:
    """Those that have notifications, in the order of recado.yaml."""
    declared = project.app.categories
    members: dict[str, list[Notification]] = {name: [] for name in declared}
    for notification in project.notifications.values():
        if notification.category:
            members.setdefault(notification.category, []).append(notification)
    topics = {}
    for name, own in members.items():
        label = declared[name].label if name in declared else None
        if own:
            shown = label_in(label, name, locale, project.app.locale)
            topics[name] = Topic(CATEGORY + name, shown, [n for n in own if not n.critical] or own)
    return topics


def topic_of(project: Project, name: str, locale: str) -> Topic:
    """What unsubscribing from a notification's mail turns off, even if it is gone by now."""
    notification = project.notifications.get(name)
    if notification is None:
        return Topic(name, label_in(None, name, locale, locale), [])
    if notification.category:
        return categories_of(project, locale)[notification.category]
    return topic_of_one(project, notification, locale)
