"""Loading what is known of a batch's recipients: their details and their preferences."""

from collections.abc import Collection, Iterable, Mapping
from datetime import datetime

from sqlalchemy import text

from recado.messages.addresses import DETAILS
from recado.rules.directory import Directory
from recado.rules.erasure import was_erased
from recado.store import recipients
from recado.store.sql import Tx, over_rows

_DETAILS = ", ".join(f"'{d}', {d}" for d in DETAILS)
_TIMES = ", ".join(f"'{d}', CASE WHEN {d}_at > :since THEN {d}_at END" for d in DETAILS)
# One JSON value for the whole batch: the driver's work per row would cost more than the query.
_LOAD = text(f"""
    WITH wanted AS (SELECT ARRAY(SELECT json_array_elements_text(:rows)) AS ids)
    SELECT json_strip_nulls(json_object_agg(id, json_build_object({_DETAILS}))),
           json_strip_nulls(json_object_agg(id, json_build_object({_TIMES}))
               FILTER (WHERE greatest({", ".join(f"{d}_at" for d in DETAILS)}) > :since)),
           (SELECT json_agg(json_build_array(recipient_id, notification, channel, enabled))
            FROM preferences WHERE recipient_id = ANY((SELECT ids FROM wanted)::text[])),
           coalesce((SELECT max(at) FROM erasures) < :since, true)
    FROM recipients WHERE id = ANY((SELECT ids FROM wanted)::text[])
""")


async def load(tx: Tx, ids: Collection[str], event_times: Iterable[datetime]) -> Directory:
    """What is known of these people, for completing events of those times."""
    if not ids:
        return Directory()
    since = min(event_times)
    [(details, times, preferences, none_erased)] = await over_rows(
        tx, _LOAD, list(ids), since=since
    )
    directory = Directory(details or {}, none_erased=none_erased)
    for recipient_id, later in (times or {}).items():
        directory.updated_at[recipient_id] = {
            name: datetime.fromisoformat(time) for name, time in later.items()
        }
    for recipient_id, notification, channel, enabled in preferences or ():
        directory.preferences.setdefault(recipient_id, {})[notification, channel] = enabled
    return directory


async def to_erased(
    tx: Tx, directory: Directory, messages: Mapping[str, tuple[str, datetime]]
) -> set[str]:
    """Which of the messages, each given as its recipient's mark and its age, must not leave.

    One that was being planned while its recipient was erased is in the queue for a moment.
    """
    if directory.none_erased or not messages:
        return set()
    marks, times = zip(*messages.values(), strict=True)
    erased = await recipients.erased_at(tx, set(marks), min(times))
    return {id_ for id_, (mark, as_of) in messages.items() if was_erased(erased, mark, as_of)}
