"""A replica's subscribers, and what it pushes to them when Postgres hints at a change.

Whenever it may have missed a hint it closes their connections, since reconnecting is what makes
a client catch up.
"""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial

import structlog
from sqlalchemy.ext.asyncio import AsyncEngine

from recado.runtime.database import describe
from recado.runtime.listen import hear_for, listening
from recado.runtime.transactions import nap
from recado.store import live
from recado_api import database
from recado_api.public.live import protocol, store
from recado_api.public.live.client import Client
from recado_api.settings import Settings

log = structlog.get_logger()

READ_AT_ONCE = 200
MOST_UNPUSHED = 100_000
COALESCE_SECONDS = 0.05
LINGER_SECONDS = 2
RECOUNT_SECONDS = 60


class Hub:
    def __init__(self, settings: Settings, db: AsyncEngine) -> None:
        self.app = protocol.configured_app(settings)
        self.clients: set[Client] = set()
        self.stopping = False
        self._settings = settings
        self._db = db
        self._subscribers: dict[str, set[Client]] = {}
        self._counts: dict[str, int] = {}
        self._new: list[str] = []
        self._changed: set[str] = set()
        self._wanted = asyncio.Event()
        self._listening = asyncio.Event()
        self._hinted = asyncio.Event()

    async def subscribe(self, client: Client, user: str) -> None:
        """Return once every later change will be heard of. The count follows."""
        self._wanted.set()
        await self._listening.wait()
        client.users.add(user)
        self._subscribers.setdefault(user, set()).add(client)
        self._changed.add(user)
        self._hinted.set()

    def unsubscribe(self, client: Client, user: str) -> None:
        if user in client.users:
            client.users.remove(user)
            self._subscribers[user].remove(client)
            if not self._subscribers[user]:
                del self._subscribers[user]
                self._counts.pop(user, None)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """On leaving, tell the clients to reconnect, which takes them to another replica."""
        task = asyncio.create_task(self._run())
        try:
            yield
        finally:
            self.stopping = True
            self._close_all(protocol.RECONNECT, "This replica is stopping.")
            task.cancel()
            await asyncio.wait([task])
            with suppress(TimeoutError):
                async with asyncio.timeout(2):
                    while self.clients:
                        await asyncio.sleep(0.01)

    async def _run(self) -> None:
        while True:
            await self._wanted.wait()
            try:
                async with asyncio.TaskGroup() as tasks:
                    pushing = tasks.create_task(self._push())
                    await self._listen()
                    pushing.cancel()
            except ExceptionGroup as errors:
                log.warning("live inbox interrupted", reason=describe(errors.exceptions[0]))
                self._close_all(protocol.BACK_OFF, "Changes may have been missed.")
                self._new.clear()
                await asyncio.sleep(1)

    async def _listen(self) -> None:
        """For as long as there are subscribers, so that writers send no hints in vain."""
        async with listening(self._settings, live.CHANNEL) as connection:
            await connection.execute(live.WATCH)
            self._listening.set()
            try:
                while self._wanted.is_set():
                    await hear_for(LINGER_SECONDS, connection, self._hear)
                    if not self._subscribers:
                        self._wanted.clear()
            finally:
                self._listening.clear()

    def _hear(self, payload: str) -> None:
        for user, item in live.unpack(payload):
            if user in self._subscribers:
                self._changed.add(user)
                self._hinted.set()
                if item:
                    self._new.append(item)
        if len(self._new) > MOST_UNPUSHED:
            raise OverflowError("items arrive faster than they can be pushed")

    async def _push(self) -> None:
        recount_at = time.monotonic() + RECOUNT_SECONDS
        while True:
            await nap(self._hinted, recount_at - time.monotonic())
            self._hinted.clear()
            new, changed, self._new, self._changed = self._new, self._changed, [], set()
            for ids in _slices(new):
                for user, item in await database.run(self._db, partial(store.broadcasts, ids=ids)):
                    self._broadcast(user, protocol.NOTIFICATION, item)
            await self._push_counts(list(changed), always=True)
            # A writer that dies just after its commit sends no hint.
            if time.monotonic() >= recount_at:
                await self._push_counts(list(self._subscribers), always=False)
                recount_at = time.monotonic() + RECOUNT_SECONDS
            await asyncio.sleep(COALESCE_SECONDS)

    async def _push_counts(self, users: list[str], *, always: bool) -> None:
        for some in _slices(users):
            counts = await database.run(self._db, partial(store.unread, users=some))
            for user, count in counts.items():
                if user in self._subscribers and (always or count != self._counts.get(user)):
                    self._counts[user] = count
                    self._broadcast(user, protocol.UNREAD, {"unread_count": count})

    def _broadcast(self, user: str, event: str, data: object) -> None:
        if self.app and user in self._subscribers:
            frame = protocol.frame(event, data, self.app.channel(user))
            for client in self._subscribers[user]:
                client.send(frame)

    def _close_all(self, code: int, reason: str) -> None:
        for client in self.clients:
            client.close(code, reason)


def _slices(ids: list[str]) -> list[list[str]]:
    return [ids[at : at + READ_AT_ONCE] for at in range(0, len(ids), READ_AT_ONCE)]
