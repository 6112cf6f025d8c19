"""Reading recipients' choices, where nothing else about them is needed."""

from collections.abc import Collection

from sqlalchemy import text

from recado.store.sql import Tx, over_rows

_LOAD = text("""
    SELECT recipient_id, notification, channel, enabled FROM preferences
    WHERE recipient_id = ANY(ARRAY(SELECT json_array_elements_text(:rows)))
""")


async def load(tx: Tx, ids: Collection[str]) -> dict[str, dict[tuple[str, str], bool]]:
    """Those who chose nothing are left out."""
    found: dict[str, dict[tuple[str, str], bool]] = {}
    for recipient_id, scope, channel, enabled in await over_rows(tx, _LOAD, list(ids)):
        found.setdefault(recipient_id, {})[scope, channel] = enabled
    return found
