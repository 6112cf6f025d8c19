"""What in Postgres itself holds work up: locks, and being read-only."""

from collections.abc import Sequence

from sqlalchemy import text

from recado.store.sql import Tx

# From our waiting sessions along the queue, to the oldest holder that isn't waiting itself. A
# statement's text is left out, since it may quote anything.
_HOLDER = text("""
    WITH RECURSIVE ahead (pid, relation) AS (
        SELECT unnest(pg_blocking_pids(pid)), l.relation
        FROM pg_locks l JOIN pg_stat_activity a USING (pid)
        WHERE NOT granted AND datname = current_database() AND usename = session_user
        UNION
        SELECT unnest(pg_blocking_pids(pid)), relation FROM ahead)
    SELECT pid, application_name, usename, CAST(CAST(relation AS regclass) AS text) AS relation,
           state
    FROM ahead LEFT JOIN pg_stat_activity USING (pid)
    WHERE cardinality(pg_blocking_pids(pid)) = 0
    ORDER BY xact_start NULLS FIRST, relation LIMIT 1
""")
_UNREADABLE = text("""
    SELECT DISTINCT relname FROM pg_locks l JOIN pg_class c ON c.oid = l.relation
    WHERE mode = 'AccessExclusiveLock' AND relname = ANY(CAST(:tables AS name[]))
      AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
      AND pg_table_is_visible(c.oid)
    ORDER BY 1
""")
_READ_ONLY = text(
    "SELECT pg_is_in_recovery() OR current_setting('default_transaction_read_only') = 'on'"
)


async def awaited_lock(tx: Tx) -> str | None:
    """The lock that our transactions are waiting for and who holds it, in words."""
    if (holder := (await tx.execute(_HOLDER)).first()) is None:
        return None
    where = f" on {holder.relation}" if holder.relation else ""
    about = [holder.application_name, holder.usename and f"user {holder.usename}", holder.state]
    who = ", ".join(filter(None, about)) or "a prepared transaction"
    return f"waiting for a lock{where}, held by pid {holder.pid} ({who})"


async def unreadable(tx: Tx, tables: Sequence[str]) -> list[str]:
    """Those of the tables that a query would have to wait for."""
    return list(await tx.scalars(_UNREADABLE, {"tables": list(tables)}))


async def is_read_only(tx: Tx) -> bool:
    return bool(await tx.scalar(_READ_ONLY))
