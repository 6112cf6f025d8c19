"""Reading inbox pages, the one request that every page view of a frontend makes.

A round trip through the pool costs several times what the query does. So requests that arrive
together share one prepared statement on a kept connection, and Postgres writes their JSON.
"""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import TypeAlias

import psycopg

from recado.messages.text import dump_json
from recado.runtime.database import is_outage
from recado.runtime.postgres import open_session
from recado.runtime.settings import Settings
from recado_api.public.store import ITEM

PER_PAGE = 20
READERS = 2
MOST_AT_ONCE = 32
READ_ONLY_SECONDS = 1
"""How long a connection to a read-only server is used before looking for the primary again."""

# The plan is kept, so it must not depend on how small the table was when it was made.
_SESSION = """
    SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off; SET enable_bitmapscan = off
"""
# The counts come from indexes alone; only the page's rows are read from the table.
_PAGES = f"""
    SELECT unread + read, unread, (
        SELECT coalesce(json_agg(item), '[]')::text FROM (SELECT {ITEM} FROM (
            SELECT id, type, data, read_at, created_at FROM notifications WHERE recipient_id = who
            ORDER BY created_at DESC, id DESC LIMIT {PER_PAGE} OFFSET skip) AS page) AS item)
    FROM ROWS FROM (json_to_recordset(%s::json) AS (who text, skip bigint))
        WITH ORDINALITY AS asked(who, skip, turn),
    LATERAL (SELECT count(*) AS unread FROM notifications
        WHERE recipient_id = who AND read_at IS NULL) AS u,
    LATERAL (SELECT count(*) AS read FROM notifications
        WHERE recipient_id = who AND read_at IS NOT NULL) AS r
    ORDER BY turn
"""

Found: TypeAlias = tuple[int, int, str]
"""How many items there are, how many are unread, and the page's as JSON."""


@dataclass(frozen=True, slots=True)
class _Request:
    user: str
    page: int
    answer: asyncio.Future[Found]


class Pages:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._waiting: asyncio.Queue[_Request] = asyncio.Queue()

    async def read(self, user: str, page: int) -> Found:
        request = _Request(user, page, asyncio.Future())
        self._waiting.put_nowait(request)
        return await request.answer

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        readers = [asyncio.create_task(self._serve()) for _ in range(READERS)]
        try:
            yield
        finally:
            for reader in readers:
                reader.cancel()
            await asyncio.wait(readers)

    async def _serve(self) -> None:
        reader = _Reader(self._settings)
        try:
            while True:
                batch = [await self._waiting.get()]
                while len(batch) < MOST_AT_ONCE and not self._waiting.empty():
                    batch.append(self._waiting.get_nowait())
                await _answer(reader, batch)
        finally:
            await reader.close()


class _Reader:
    """A connection that opens on first use, and again after a restart or a failover."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._connection: psycopg.AsyncConnection | None = None
        self._opened_at = 0.0

    async def read(self, asked: str) -> list[Found]:
        if self._connection:
            try:
                found = await (await self._connection.execute(_PAGES, [asked])).fetchall()
                if not self._may_be_stale(self._connection.info):
                    return found
                await self._connection.close()
            except psycopg.Error:
                if not self._connection.closed:
                    raise
        self._connection = await open_session(self._settings)
        self._opened_at = time.monotonic()
        await self._connection.execute(_SESSION)
        self._connection.prepare_threshold = 0
        return await (await self._connection.execute(_PAGES, [asked])).fetchall()

    def _may_be_stale(self, info: psycopg.ConnectionInfo) -> bool:
        """An old primary goes on answering reads. These two cost no query."""
        states = map(info.parameter_status, ("default_transaction_read_only", "in_hot_standby"))
        return "on" in states and time.monotonic() > self._opened_at + READ_ONLY_SECONDS

    async def close(self) -> None:
        if self._connection:
            await self._connection.close()


async def _answer(reader: _Reader, batch: list[_Request]) -> None:
    asked = dump_json([{"who": each.user, "skip": (each.page - 1) * PER_PAGE} for each in batch])
    try:
        for request, found in zip(batch, await reader.read(asked), strict=True):
            if not request.answer.done():
                request.answer.set_result(found)
    except Exception as error:
        if len(batch) > 1 and not is_outage(error):
            for request in batch:
                await _answer(reader, [request])
        for request in batch:
            if not request.answer.done():
                request.answer.set_exception(error)
