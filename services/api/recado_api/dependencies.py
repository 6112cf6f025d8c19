"""What routes ask for: the connections, and who is calling."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from hmac import compare_digest
from typing import Annotated, TypeVar

from fastapi import Depends, Request
from fastapi.security import HTTPBearer
from pydantic import SecretStr
from sqlalchemy.ext.asyncio import AsyncEngine
from starlette.types import ASGIApp, Receive, Scope, Send

from recado.runtime.kafka import Publisher
from recado.store.sql import Tx
from recado.store.versions import Catalog
from recado_api import database
from recado_api.auth.users import Users
from recado_api.replies import Refusal
from recado_api.settings import Settings

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Context:
    settings: Settings
    db: AsyncEngine
    publisher: Publisher
    catalog: Catalog
    transaction: Tx | None = None
    """The one that the whole request runs in, if it has one."""

    async def transact(self, work: Callable[[Tx], Awaitable[T]]) -> T:
        if self.transaction is None:
            return await database.run(self.db, work, atomic=True)
        async with self.transaction.begin_nested():
            return await work(self.transaction)


def context_of(request: Request) -> Context:
    context: Context = request.scope.get("context") or request.app.state.context
    return context


async def _context(request: Request) -> Context:
    return context_of(request)


# Each check is its own OpenAPI scheme, since FastAPI charges for every level of dependencies.
class _Key(HTTPBearer):
    def __init__(self, setting: str, scheme: str) -> None:
        self._setting = setting
        self._variable = f"RECADO_{setting.upper()}"
        super().__init__(scheme_name=scheme, description=f"The value of {self._variable}.")

    async def __call__(self, request: Request) -> str:  # type: ignore[override]
        key: SecretStr | None = getattr(request.app.state.context.settings, self._setting)
        if key is None:
            raise Refusal(503, f"This route is off until {self._variable} is set.")
        if not compare_digest(
            bearer_token(request).encode("latin-1"), key.get_secret_value().encode()
        ):
            raise Refusal(401, f"The bearer token is not {self._variable}.")
        return self._setting.replace("_", " ")


class _UserToken(HTTPBearer):
    async def __call__(self, request: Request) -> str:  # type: ignore[override]
        users: Users = request.app.state.users
        return await users.identify(bearer_token(request))


def bearer_token(request: Request) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not token.strip():
        raise Refusal(401, "Send the header `Authorization: Bearer TOKEN`.")
    return token.strip()


def admin_key_first(app: ASGIApp, prefix: str) -> ASGIApp:
    """FastAPI reads a body parameter whole, however large, before a dependency can refuse it."""

    async def check(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and scope["path"].startswith(f"{prefix}/"):
            try:
                await _admin_key(Request(scope))
            except Refusal as refusal:
                return await refusal.reply()(scope, receive, send)
        return await app(scope, receive, send)

    return check


_admin_key = _Key("admin_key", "AdminKey")
admin_key = Depends(_admin_key)
api_key = Depends(_Key("api_key", "ApiKey"))
user_token = _UserToken(
    scheme_name="UserToken", description="A JWT, or a token that the host application knows."
)

Ctx = Annotated[Context, Depends(_context)]
Operator = Annotated[str, admin_key]
"""The actor's name for the audit."""
User = Annotated[str, Depends(user_token)]
"""The id of the recipient who is calling."""
