"""One connected client's frames on their way out."""

import asyncio
import secrets
import time

from recado_api.public.live.protocol import BACK_OFF

MOST_WAITING_BYTES = 1_000_000


class Client:
    """Sending never waits: a client that falls too far behind is dropped."""

    def __init__(self) -> None:
        self.socket_id = f"{secrets.randbelow(10**15)}.{secrets.randbelow(10**15)}"
        self.users: set[str] = set()
        self.connected_at = time.monotonic()
        self.watches: dict[str, asyncio.Task[None]] = {}
        """By user, the task that closes the connection when its right to that inbox ends."""
        self.closed: asyncio.Future[tuple[int, str]] = asyncio.Future()
        self._frames: asyncio.Queue[bytes] = asyncio.Queue()
        self._waiting_bytes = 0

    def send(self, frame: bytes) -> None:
        if self._waiting_bytes > MOST_WAITING_BYTES:
            self.close(BACK_OFF, "The client reads too slowly.")
        elif not self.closed.done():
            self._waiting_bytes += len(frame)
            self._frames.put_nowait(frame)

    async def next_frame(self) -> str:
        frame = await self._frames.get()
        self._waiting_bytes -= len(frame)
        return frame.decode()

    def stop_watching(self, user: str) -> None:
        if watch := self.watches.pop(user, None):
            watch.cancel()

    def close(self, code: int, reason: str) -> None:
        if not self.closed.done():
            self.closed.set_result((code, reason))
