"""The preferences that an event or an operator gives, checked against the project."""

from collections.abc import Sequence
from typing import Any

from recado.definitions.notifications import CHANNELS
from recado.definitions.project import Project
from recado.messages.recipients import Update
from recado.messages.text import BadInput
from recado.rules.consent import ANY, CATEGORY, Choices


def choices_in(update: Update, project: Project) -> Choices:
    """Raises `BadInput` for a choice about something that the project doesn't have."""
    categories = {n.category for n in project.notifications.values()} | set(project.app.categories)
    known: dict[str, Sequence[str | None]] = {
        "notification": [ANY, *project.notifications],
        "category": [None, *categories],
        "channel": [ANY, *CHANNELS],
    }
    choices: Choices = {}
    for position, given in enumerate(update.preferences, 1):
        choice: dict[str, Any] = {"notification": ANY, "category": None, "channel": ANY}
        choice |= given
        where = f"preference {position}"
        if unknown := choice.keys() - {*known, "enabled"}:
            raise BadInput(f"{where} has the unknown key {min(unknown)!r}")
        if not isinstance(choice.get("enabled", ""), bool | None):
            raise BadInput(f"{where}: `enabled` must be true, false or null")
        for key, values in known.items():
            if choice[key] not in values:
                raise BadInput(f"{where}: there is no {key} {choice[key]!r}")
        category, name = choice["category"], choice["notification"]
        if category and name != ANY:
            raise BadInput(f"{where} names a notification and a category: give one")
        if (category, name, choice["channel"]) == (None, ANY, ANY):
            raise BadInput(f"{where} must name a notification, a category or a channel")
        choices[CATEGORY + category if category else name, choice["channel"]] = choice["enabled"]
    return choices
