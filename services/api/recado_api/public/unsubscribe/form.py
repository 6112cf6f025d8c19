"""The hosted page's switches, and what a submitted form changes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from recado.definitions import Project
from recado.rules.consent import ADDRESS, ANY, Preferences
from recado.rules.links import Grant
from recado_api.public.topics import Changes, Topic, categories_of, topic_of, topic_of_one


@dataclass(frozen=True, slots=True)
class Row:
    topic: Topic
    switches: dict[str, bool]
    """By channel."""

    def field(self, channel: str) -> str:
        return f"{channel} {self.topic.scope}"


def rows(project: Project, grant: Grant, preferences: Preferences) -> list[Row]:
    """Categories, labelled notifications and the mail's own: the rest may be internal."""
    topics = {topic.scope: topic for topic in categories_of(project, grant.locale).values()}
    for each in project.notifications.values():
        if each.label and not each.category:
            topics[each.name] = topic_of_one(project, each, grant.locale)
    own = topic_of(project, grant.notification, grant.locale)
    topics.setdefault(own.scope, own)
    only_mail = grant.holder.startswith(ADDRESS)
    found = []
    for topic in sorted(topics.values(), key=lambda topic: topic.locked):
        if channels := [c for c in topic.channels if c == "mail" or not only_mail]:
            found.append(Row(topic, {c: topic.is_on(preferences, c) for c in channels}))
    return found


def changes(
    shown: Sequence[Row], preferences: Preferences, sent: Mapping[str, Sequence[str]]
) -> Changes:
    """Only the switches that were moved count, so a stale tab undoes no later choice."""
    if "no_mail" in sent:
        forgotten: Changes = {
            key: None for key, on in preferences.items() if on and key[1] == "mail"
        }
        return forgotten | {(ANY, "mail"): False}
    before, after = set(sent.get("was", ())), set(sent.get("on", ()))
    moved = before ^ after
    found: Changes = {}
    for row in shown:
        for channel in row.switches:
            if (field := row.field(channel)) in moved and not row.topic.locked:
                found |= row.topic.switched(preferences, channel, on=field in after)
    return found
