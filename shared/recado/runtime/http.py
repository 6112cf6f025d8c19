"""Serving an ASGI app for as long as a service runs."""

import asyncio
import signal
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

import uvicorn
from starlette.types import ASGIApp

from recado.messages.text import BadInput
from recado.runtime.settings import Settings
from recado.runtime.transactions import nap

MAX_FRAME_BYTES = 10_000
UNREAD_REPLY_MS = 60_000


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config) -> None:
        super().__init__(config)
        self.leaving = asyncio.Event()

    async def main_loop(self) -> None:
        """Keeps the Date header current. The stock loop wakes ten times as often, to poll."""
        while not self.leaving.is_set():
            await self.on_tick(0)
            await nap(self.leaving, 1)

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """The service decides when to stop, and in what order."""
        yield


def stop_signal() -> asyncio.Event:
    """An event that SIGTERM or Ctrl-C sets."""
    stopping = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    return stopping


@asynccontextmanager
async def serving(app: ASGIApp, settings: Settings) -> AsyncIterator[None]:
    """Serve in the background. On leaving, requests under way get the shutdown grace."""
    host, port = settings.http_host, settings.http_port
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise BadInput(
            f"can't listen on {host}:{port} ({error.strerror}): set RECADO_HTTP_PORT"
        ) from None
    # Or closing the connection of a peer that has stopped reading would wait for ever.
    if option := getattr(socket, "TCP_USER_TIMEOUT", None):
        listener.setsockopt(socket.IPPROTO_TCP, option, UNREAD_REPLY_MS)
    grace = int(settings.shutdown_grace.total_seconds())
    server = _Server(
        uvicorn.Config(
            app,
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,  # The console trusts a proxy by its own address.
            lifespan="off",
            ws_max_size=MAX_FRAME_BYTES,
            ws_per_message_deflate=False,
            timeout_graceful_shutdown=grace,
        )
    )
    serve = asyncio.create_task(server.serve([listener]))
    try:
        yield
    finally:
        server.leaving.set()
        await serve
