"""A definition that takes a second one's name takes its choices and tracked items too."""

from sqlalchemy import text

from recado.definitions import Project
from recado.definitions.renames import Noun
from recado.rules.consent import CATEGORY
from recado.store.expiries import COLUMNS
from recado.store.sql import Tx

_ITEM = COLUMNS.removeprefix("expiry, ")

_COPY_CHOICES = text("""
    INSERT INTO preferences AS own
        (recipient_id, notification, channel, enabled, paused_by, chosen_at)
    SELECT recipient_id, :into, channel, enabled, paused_by, chosen_at FROM preferences
    WHERE notification = :other ORDER BY 1, 3
    ON CONFLICT (recipient_id, notification, channel)
    DO UPDATE SET enabled = excluded.enabled, paused_by = excluded.paused_by,
        chosen_at = excluded.chosen_at
    WHERE own.chosen_at < excluded.chosen_at
""")
_COPY_ITEMS = text(f"""
    INSERT INTO tracked AS own ({COLUMNS})
    SELECT :into, {_ITEM} FROM tracked WHERE expiry = :other ORDER BY key
    ON CONFLICT (expiry, key)
    DO UPDATE SET ({_ITEM}) = (excluded.{_ITEM.replace(", ", ", excluded.")})
    WHERE own.changed_at < excluded.changed_at
""")


async def merge(tx: Tx, live: Project, new: Project) -> None:
    """A plain rename has nothing to copy: it goes on under the name that it is stored as."""
    nouns: tuple[Noun, ...] = ("notification", "category", "expiry")
    for noun in nouns:
        copy = _COPY_ITEMS if noun == "expiry" else _COPY_CHOICES
        prefix = CATEGORY if noun == "category" else ""
        for name in new.defined[noun]:
            into, *others = new.renames.names(noun, name)
            for other in {live.renames.stored_as(noun, each) for each in others} - {into}:
                await tx.execute(copy, {"into": prefix + into, "other": prefix + other})
