"""The SQL of cancels, and of the delays that listen for them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from operator import attrgetter
from typing import TypeVar

from sqlalchemy import text

from recado.messages.cancels import Cancellable
from recado.rules.cancels import Cancel, Reasons, keys_of, reasons_for
from recado.store import tasks
from recado.store.sql import Tx, over_ids, over_rows

K = TypeVar("K")

_ADD = text("""
    INSERT INTO cancels (key, event, event_id, type, time, reason)
    SELECT * FROM json_to_recordset(:rows)
        AS r(key uuid, event uuid, event_id text, type text, time timestamptz, reason text)
    ON CONFLICT DO NOTHING
""")
_LOAD = text("SELECT key, event, event_id, type, time, reason FROM cancels WHERE key = ANY(:ids)")
_LISTEN = text("""
    INSERT INTO delay_keys (key, task)
    SELECT * FROM json_to_recordset(:rows) AS r(key uuid, task uuid) ON CONFLICT DO NOTHING
""")
_LISTENERS = text("SELECT DISTINCT task FROM delay_keys WHERE key = ANY(:ids)")


async def add(tx: Tx, cancels: Sequence[Cancel]) -> None:
    """Store them, and have the delays that they may cancel looked at now.

    Two replicas can miss each other here. That only costs time: a delay looks again when it is due.
    """
    if cancels:
        await over_rows(tx, _ADD, sorted(cancels, key=attrgetter("key", "event")))
        listeners = await over_ids(tx, _LISTENERS, list({cancel.key for cancel in cancels}))
        await tasks.hasten(tx, [row.task for row in listeners])


async def reasons(tx: Tx, messages: Mapping[K, Cancellable]) -> dict[K, Reasons]:
    """It costs no query unless one of the messages can be cancelled."""
    by_key = defaultdict(list)
    keys = {key for cancellable in messages.values() for key in keys_of(cancellable)}
    for row in await over_ids(tx, _LOAD, list(keys)):
        by_key[row.key].append(Cancel(*row))
    return {id_: reasons_for(cancellable, by_key) for id_, cancellable in messages.items()}


async def listen(tx: Tx, by_task: Mapping[str, Cancellable]) -> None:
    """While these tasks are open, their cancels are kept, and each makes its task due."""
    rows = [{"key": key, "task": task} for task, each in by_task.items() for key in keys_of(each)]
    await over_rows(tx, _LISTEN, rows)
