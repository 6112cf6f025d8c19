"""Bringing the topics and the schema up to date."""

import asyncio
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path

import structlog
from aiokafka.admin import NewTopic
from aiokafka.errors import TopicAlreadyExistsError, for_code
from psycopg.errors import DeadlockDetected, LockNotAvailable
from sqlalchemy import Connection, text
from sqlalchemy.exc import DBAPIError

from recado import tables
from recado.messages import topics
from recado.messages.text import BadInput
from recado.runtime.database import connect
from recado.runtime.kafka import admin
from recado.runtime.settings import Settings
from recado.store.sql import Tx

MIGRATIONS = Path(tables.__file__).parent / "migrations"
LOCK_TRIES = 5

log = structlog.get_logger()

_ONE_AT_A_TIME = text("SELECT pg_advisory_xact_lock(hashtext('recado migrate'))")
# Better to fail and be run again than to queue every running service behind a lock.
_LOCK_TIMEOUT = text("SELECT set_config('lock_timeout', :ms, true)")
_LOCK_HOLDERS = text("""
    SELECT format('pid %s (%s) holds %s', pid, application_name, string_agg(DISTINCT relname, ', '))
    FROM pg_locks l JOIN pg_stat_activity a USING (pid) JOIN pg_class c ON c.oid = l.relation
    WHERE granted AND datname = current_database() AND relkind = 'r' AND pid <> pg_backend_pid()
    GROUP BY pid, application_name, xact_start ORDER BY xact_start LIMIT 3
""")
_INSTALL = text("""
    INSERT INTO installation SELECT now() - interval '1 hour'
    WHERE NOT EXISTS (SELECT FROM installation)
""")
_MOVE = text("UPDATE installation SET send_from = :send_from, send_from_given = true")


class SchemaTooOld(Exception):
    """This code needs migrations that the database hasn't had."""


class MigrationBlocked(Exception):
    """Another transaction kept a lock that the migration needs. Run it again later."""


async def migrate(settings: Settings, send_from: datetime | None = None) -> None:
    """Safe to repeat, and to run from several places at once."""
    # Topics first: services start once the schema is there, and a broker may create a missing
    # topic for them with a single partition.
    await _create_topics(settings)
    patience = settings.migrate_lock_timeout
    async with connect(settings) as db:
        for attempt in range(1, LOCK_TRIES + 1):
            try:
                async with db.begin() as tx:
                    return await _migrate_schema(tx, patience, send_from)
            except DBAPIError as error:
                if not isinstance(error.orig, LockNotAvailable | DeadlockDetected):
                    raise
            if attempt < LOCK_TRIES:
                log.warning("a table is locked: trying again", attempt=attempt)
                # The services that queued behind us catch up meanwhile.
                await asyncio.sleep(patience.total_seconds())
        async with db.connect() as tx:
            holders = "; ".join(await tx.scalars(_LOCK_HOLDERS)) or "none is open any more"
    raise MigrationBlocked(
        f"a table stayed locked through {LOCK_TRIES} tries, and the schema is unchanged. "
        f"Run `recado migrate` again once the oldest transactions have ended: {holders}"
    )


async def _migrate_schema(tx: Tx, patience: timedelta, send_from: datetime | None) -> None:
    await tx.execute(_ONE_AT_A_TIME)
    # To Postgres, zero means no limit.
    await tx.execute(_LOCK_TIMEOUT, {"ms": str(max(1, patience // timedelta(milliseconds=1)))})
    if await _revision(tx) < _newest_revision():
        await tx.run_sync(_upgrade)
    await tx.execute(_INSTALL)
    if send_from:
        await tx.execute(_MOVE, {"send_from": send_from})


async def require_schema(tx: Tx) -> None:
    """A newer schema is fine: migrations are safe beside the previous version's services."""
    if (revision := await _revision(tx)) < _newest_revision():
        raise SchemaTooOld(
            f"the database is at revision {revision} and this version needs "
            f"{_newest_revision()}: run `recado migrate`"
        )


async def _revision(tx: Tx) -> int:
    if await tx.scalar(text("SELECT to_regclass('recado_revision')")) is None:
        return 0
    return int(await tx.scalar(text("SELECT version_num FROM recado_revision")) or 0)


@cache
def _newest_revision() -> int:
    return max(int(path.name[:4]) for path in (MIGRATIONS / "versions").glob("0*.py"))


def _upgrade(connection: Connection) -> None:
    from alembic import command, config  # Only here, to spare the services its memory.

    alembic = config.Config(attributes={"connection": connection})
    alembic.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(alembic, "head")


def replication(brokers: int, wanted: int | None) -> tuple[int, int]:
    """The copies of a new topic, and how many must have a record: one broker may be away."""
    if wanted and wanted > brokers:
        raise BadInput(f"RECADO_TOPIC_REPLICAS is {wanted}, but the brokers up number {brokers}")
    replicas = wanted or min(3, brokers)
    return replicas, max(1, replicas - 1)


async def _create_topics(settings: Settings) -> None:
    wanted = {settings.topic(name) for name in topics.ALL}
    async with admin(settings) as kafka:
        missing = wanted - set(await kafka.list_topics())
        if not missing:
            return
        brokers = len((await kafka.describe_cluster())["brokers"])
        replicas, least = replication(brokers, settings.topic_replicas)
        in_sync = {"min.insync.replicas": str(least)}
        reply = await kafka.create_topics(
            [NewTopic(name, settings.partitions, replicas, None, in_sync) for name in missing]
        )
        for name, code, *message in reply.topic_errors:
            if code not in (0, TopicAlreadyExistsError.errno):
                raise for_code(code)(f"topic {name} could not be created: {message}")
        async with asyncio.timeout(30):
            while wanted - set(await kafka.list_topics()):
                await asyncio.sleep(0.05)
