"""How far each group has read. Kafka forgets that after a week, and when a topic is deleted."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import text

from recado.store.sql import Tx, over_rows


@dataclass(frozen=True, slots=True)
class Position:
    topic: str
    partition: int
    next_offset: int
    topic_id: str | None


_SAVE = text("""
    INSERT INTO positions
    SELECT :group, * FROM json_to_recordset(:rows) AS r(
        topic text, partition int, next_offset bigint, topic_id text)
    ORDER BY topic, partition
    ON CONFLICT (consumer_group, topic, partition) DO UPDATE
    SET next_offset = excluded.next_offset, topic_id = excluded.topic_id
""")
_LOAD = text("""
    SELECT topic, partition, next_offset, topic_id FROM positions
    WHERE consumer_group = :group
""")


async def save(tx: Tx, group: str, positions: Sequence[Position]) -> None:
    await over_rows(tx, _SAVE, positions, group=group)


async def load(tx: Tx, group: str) -> dict[tuple[str, int], Position]:
    """By topic and partition."""
    rows = await tx.execute(_LOAD, {"group": group})
    return {(row.topic, row.partition): Position(*row) for row in rows}
