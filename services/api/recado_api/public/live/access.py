"""Who may subscribe to an inbox, and for how long.

A client hands the `auth` that it was given to whichever replica it is connected to. Ours holds
the user's token, encrypted, so that replica can check the token again. The host application's
is Pusher's signature, which says nothing of a token, so it has a fixed lifetime.
"""

import asyncio
import hmac
import time
import zlib
from base64 import urlsafe_b64encode
from dataclasses import dataclass

from cryptography.fernet import Fernet, InvalidToken

from recado.runtime.logs import log_crash
from recado_api.auth.users import Users
from recado_api.public.live.client import Client
from recado_api.public.live.protocol import RECONNECT, App
from recado_api.replies import Refusal
from recado_api.settings import Settings

_SHORTEST_PAUSE = 1


def token_auth(app: App, socket_id: str, channel: str, token: str) -> str:
    # Compressed, so that the longest token still fits in a frame.
    content = zlib.compress(f"{socket_id}:{channel}:{token}".encode())
    return f"{app.key}:{_cipher(app).encrypt(content).decode()}"


@dataclass(frozen=True, slots=True)
class Access:
    app: App
    users: Users
    settings: Settings

    async def grant(self, client: Client, user: str, auth: str) -> str | None:
        """Close the connection once `auth` stops holding. Returns why not, if it doesn't now."""
        channel = self.app.channel(user)
        if hmac.compare_digest(auth.encode(), self.app.sign(client.socket_id, channel).encode()):
            watch = self._watch_signature(client)
        elif token := self._token_in(auth, f"{client.socket_id}:{channel}:"):
            if (seconds := await self._holds_for(token, user)) is None:
                return "The token has expired or was revoked."
            watch = self._watch_token(client, token, user, seconds)
        else:
            return "The signature is not that of this socket and channel."
        client.stop_watching(user)
        client.watches[user] = asyncio.create_task(watch)
        return None

    def _token_in(self, auth: str, prefix: str) -> str | None:
        try:
            content = _cipher(self.app).decrypt(auth.removeprefix(f"{self.app.key}:").encode())
        except InvalidToken:
            return None
        text = zlib.decompress(content).decode()
        return text.removeprefix(prefix) if text.startswith(prefix) else None

    async def _holds_for(self, token: str, user: str) -> float | None:
        """The seconds until the token's next check, or None if it is refused."""
        try:
            owner, seconds = await self.users.check(token)
        except Refusal as refusal:
            # An outage of the application or of the key set signs nobody out.
            return None if refusal.status == 401 else self.settings.whoami_cache.total_seconds()
        return seconds if owner == user else None

    async def _watch_token(
        self, client: Client, token: str, user: str, seconds: float | None
    ) -> None:
        try:
            while seconds is not None:
                await asyncio.sleep(max(seconds, _SHORTEST_PAUSE))
                seconds = await self._holds_for(token, user)
        except Exception as error:
            log_crash("a subscription's token couldn't be checked", error)
        client.close(RECONNECT, "The token has expired or was revoked.")

    async def _watch_signature(self, client: Client) -> None:
        # From the connection's start, or subscribing again would renew an old signature.
        lifetime = self.settings.pusher_signature_lifetime.total_seconds()
        await asyncio.sleep(client.connected_at + lifetime - time.monotonic())
        client.close(RECONNECT, "The signature has expired.")


def _cipher(app: App) -> Fernet:
    return Fernet(urlsafe_b64encode(hmac.digest(app.secret, b"tokens", "sha256")))
