"""Tokens that only the host application can check, such as Laravel Sanctum's."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Callable
from hashlib import sha256
from typing import Any

import httpx

from recado.messages.addresses import recipient_id
from recado.messages.text import BadInput
from recado_api.auth.remote import fetch, unavailable
from recado_api.replies import Refusal
from recado_api.settings import Settings

MOST_REMEMBERED = 10_000

_SETTING = "RECADO_WHOAMI_URL"
_USUAL_PATHS = ("id", "data.id")


class WhoAmI:
    """Remembers accepted tokens briefly, by their hash. Requests with one token share a lookup."""

    def __init__(
        self,
        http: httpx.AsyncClient,
        settings: Settings,
        clock: Callable[[], float] = time.monotonic,
        most: int = MOST_REMEMBERED,
    ) -> None:
        self._http = http
        self._url = str(settings.whoami_url)
        self._paths = (settings.whoami_id_path,) if settings.whoami_id_path else _USUAL_PATHS
        self._lifetime = settings.whoami_cache.total_seconds()
        self._clock = clock
        self._most = most
        self._known: OrderedDict[bytes, tuple[str, float]] = OrderedDict()
        self._asking: dict[bytes, asyncio.Task[str]] = {}

    async def identify(self, token: str) -> str:
        digest = sha256(token.encode()).digest()
        if (known := self._known.get(digest)) and self._clock() < known[1]:
            return known[0]
        if digest not in self._asking:
            self._asking[digest] = asyncio.create_task(self._learn(digest, token))
        return await asyncio.shield(self._asking[digest])

    def remembered_for(self, token: str) -> float:
        """The seconds until the application will be asked about this token again."""
        known = self._known.get(sha256(token.encode()).digest())
        return known[1] - self._clock() if known else self._lifetime

    async def _learn(self, digest: bytes, token: str) -> str:
        self._known.pop(digest, None)
        try:
            user = await self._ask(token)
        finally:
            del self._asking[digest]
        self._known[digest] = (user, self._clock() + self._lifetime)
        if len(self._known) > self._most:
            self._known.popitem(last=False)
        return user

    async def _ask(self, token: str) -> str:
        headers = {"authorization": f"Bearer {token}"}
        status, document = await fetch(self._http, self._url, _SETTING, headers)
        if status in (401, 403):
            raise Refusal(401, "The token was refused by the application.")
        if status != 200:
            raise unavailable(_SETTING, f"answered {status}")
        found = (value_at(document, path) for path in self._paths)
        try:
            return recipient_id(next((value for value in found if value is not None), None))
        except BadInput:
            where = " or ".join(f"`{path}`" for path in self._paths)
            trouble = f"gave no id at {where}: set RECADO_WHOAMI_ID_PATH"
            raise unavailable(_SETTING, trouble) from None


def value_at(document: Any, path: str) -> object:
    for name in path.split("."):
        document = document.get(name) if isinstance(document, dict) else None
    return document
