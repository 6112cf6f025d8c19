"""What a recipient turns on and off with one switch: a category, or a single notification."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from recado.definitions.languages import label_in
from recado.definitions.notifications import CHANNELS, Notification
from recado.definitions.project import Project
from recado.definitions.switches import is_on, needs_own_opt_in
from recado.rules.consent import CATEGORY, Preferences


@dataclass(frozen=True, slots=True)
class Topic:
    scope: str
    """What choices about it are stored under."""
    name: str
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


@dataclass(frozen=True, slots=True)
class Row:
    """A topic's switches, as a page shows them."""

    topic: Topic
    switches: dict[str, bool]
    """By channel."""
    nested: bool = False
    """Whether it is a notification under its category's row."""


def rows(
    project: Project, preferences: Preferences, locale: str, also: Collection[str]
) -> list[Row]:
    """A switch for all that the recipient may know of, and for the notifications in `also`.

    A category's switches speak for its notifications, except those with a row of their own: the
    ones that need their own opt-in, and the ones about which the recipient has chosen.
    """
    chosen = {scope for scope, _ in preferences}

    def row(topic: Topic, channels: Sequence[str], *, nested: bool = False) -> Row:
        on = {c: topic.locked or is_on(project, preferences, (topic.scope, c)) for c in channels}
        return Row(topic, on, nested)

    def row_of_one(notification: Notification, *, nested: bool = False) -> Row:
        topic = topic_of_one(project, notification, locale)
        return row(topic, topic.channels, nested=nested)

    found = []
    for topic in categories_of(project, locale).values():
        regular = [n for n in topic.members if n.critical or not needs_own_opt_in(project, n)]
        found.append(row(topic, replace(topic, members=regular).channels))
        apart = [n for n in topic.members if n not in regular or n.stored_as in chosen]
        found += [row_of_one(each, nested=True) for each in apart if not each.critical]
    for name, each in sorted(project.notifications.items()):
        if not each.category and (
            each.label or each.opt_in or each.stored_as in chosen or name in also
        ):
            found.append(row_of_one(each))
    return sorted(found, key=lambda each: each.topic.locked)


def topic_of_one(project: Project, notification: Notification, locale: str) -> Topic:
    label = label_in(notification.label, notification.name, locale, project.app.locale)
    return Topic(notification.stored_as, notification.name, label, [notification])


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
            scope = CATEGORY + project.renames.stored_as("category", name)
            topics[name] = Topic(scope, name, shown, [n for n in own if not n.critical] or own)
    return topics


def topic_of(project: Project, name: str, locale: str) -> Topic:
    """What unsubscribing from a notification's mail turns off, even if it is gone by now."""
    notification = project.notification_called(name)
    if notification is None:
        scope = project.renames.stored_as("notification", name)
        return Topic(scope, name, label_in(None, name, locale, locale), [])
    if notification.category:
        return categories_of(project, locale)[notification.category]
    return topic_of_one(project, notification, locale)
