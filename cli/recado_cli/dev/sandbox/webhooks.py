"""Posts webhooks to the api, signed and retried as each provider does. They go nowhere else."""

import asyncio
import hmac
import json
from base64 import b64encode
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, urldefrag, urlencode, urlsplit

import aiohttp

from recado.messages.whatsapp import Provider
from recado_cli.dev.sandbox.account import Account

_BATCH = 200


@dataclass(slots=True)
class Webhook:
    provider: Provider
    payload: dict[str, Any]
    """One of Meta's changes, or Twilio's form."""
    url: str = ""
    """Twilio's, as it is known in public."""
    over: asyncio.Event = field(default_factory=asyncio.Event)


class Courier:
    def __init__(self, account: Account) -> None:
        self.api_url: str | None = None
        self.held = False
        self.waiting: dict[Provider, list[Webhook]] = {"meta": [], "twilio": []}
        self._account = account

    def add(self, webhook: Webhook) -> Webhook:
        self.waiting[webhook.provider].append(webhook)
        return webhook

    async def run(self, provider: Provider) -> None:
        """Post in order, until cancelled. Meta's go in batches of whatever is waiting."""
        queue = self.waiting[provider]
        async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=15)) as http:
            while True:
                if self.held or not (queue and self.api_url):
                    await asyncio.sleep(0.02)
                    continue
                batch = queue[: _BATCH if provider == "meta" else 1]
                if provider == "twilio":
                    await self._as_twilio(http, batch[0])
                elif not await self._as_meta(http, batch):
                    await asyncio.sleep(0.3)
                    continue
                del queue[: len(batch)]
                for webhook in batch:
                    webhook.over.set()

    async def _as_meta(self, http: aiohttp.ClientSession, batch: list[Webhook]) -> bool:
        entries = [{"id": "102290129340398", "changes": [hook.payload]} for hook in batch]
        text = json.dumps({"object": "whatsapp_business_account", "entry": entries})
        # Meta escapes slashes too, which breaks a receiver that checks a re-serialised body.
        body = text.replace("/", "\\/").encode()
        digest = hmac.digest(self._account.app_secret.encode(), body, "sha256").hex()
        headers = {"X-Hub-Signature-256": f"sha256={digest}", "Content-Type": "application/json"}
        return await self._post(http, "/webhooks/meta", body, headers) == 200

    async def _as_twilio(self, http: aiohttp.ClientSession, webhook: Webhook) -> None:
        url, fragment = urldefrag(webhook.url)
        policy = {"rc": "1", "rp": "ct"} | dict(parse_qsl(fragment))
        signed = url + "".join(name + value for name, value in sorted(webhook.payload.items()))
        digest = hmac.digest(self._account.auth_token.encode(), signed.encode(), "sha1")
        headers = {
            "X-Twilio-Signature": b64encode(digest).decode(),
            "Content-Type": "application/x-www-form-urlencoded",
        }
        target = f"/webhooks/twilio?{urlsplit(url).query}".removesuffix("?")
        for attempt in range(int(policy["rc"]) + 1):
            await asyncio.sleep(0.3 * attempt)
            status = await self._post(http, target, urlencode(webhook.payload).encode(), headers)
            if ("ct" if status is None else f"{status // 100}xx") not in policy["rp"].split(","):
                return

    async def _post(
        self, http: aiohttp.ClientSession, target: str, body: bytes, headers: dict[str, str]
    ) -> int | None:
        """The HTTP status, or None where there was no reply."""
        try:
            async with http.post(f"{self.api_url}{target}", data=body, headers=headers) as reply:
                await reply.read()
                return reply.status
        except (aiohttp.ClientError, TimeoutError):
            return None
