"""An operator's action with a key is done once, and a repeat gets the first one's reply."""

from base64 import urlsafe_b64encode
from collections.abc import Callable, Coroutine
from dataclasses import replace
from hashlib import sha256
from typing import Any
from uuid import UUID

from cryptography.fernet import Fernet
from pydantic_core import from_json, to_json
from sqlalchemy import func, insert, select
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import Response

from recado.store.sql import Tx
from recado.tables.common import action_replies
from recado_api.dependencies import Context

Handler = Callable[[Request], Coroutine[Any, Any, Response]]


async def once(request: Request, handle: Handler, key: str, content: bytes) -> Response:
    """The action and its reply commit together. An action that is refused doesn't use its key.

    The key covers the content, so the same key with other content is another action. A reply may
    hold a person's details, which an erasure wouldn't find here. It is therefore encrypted with a
    digest of its request, and only a repeat of that request can read it.
    """
    context: Context = request.app.state.context
    asked = to_json([request.method, request.url.path, request.url.query, key])
    digest = sha256(asked + content).digest()
    cipher = Fernet(urlsafe_b64encode(digest))
    action_id = str(UUID(bytes=sha256(digest).digest()[:16]))

    async def act(tx: Tx) -> Response:
        await tx.execute(select(func.pg_advisory_xact_lock(func.hashtextextended(action_id, 0))))
        kept = select(action_replies.c.reply).where(action_replies.c.id == action_id)
        if reply := await tx.scalar(kept):
            return _unpacked(cipher.decrypt(reply))
        request.scope["context"] = replace(context, transaction=tx)
        response = await handle(request)
        if response.status_code < 400:
            reply = cipher.encrypt(_packed(response))
            await tx.execute(insert(action_replies).values(id=action_id, reply=reply))
        return response

    return await context.transact(act)


def _packed(response: Response) -> bytes:
    return to_json([bytes(response.body), response.status_code, response.raw_headers])


def _unpacked(packed: bytes) -> Response:
    body, status, headers = from_json(packed)
    return Response(body, status, Headers(raw=[(n.encode(), v.encode()) for n, v in headers]))
