"""From a bearer token to a recipient's id."""

import time
from typing import Any

import httpx
import jwt
from jwt.types import Options

from recado.messages.addresses import recipient_id
from recado.messages.text import BadInput, storable
from recado_api.auth.jwks import ALGORITHMS, KeySet
from recado_api.auth.whoami import WhoAmI, value_at
from recado_api.replies import Refusal
from recado_api.settings import Settings

MAX_TOKEN_LENGTH = 8192
CLOCK_SKEW = 10


class Users:
    """A token that none of our keys signed goes to the host application, where there is one."""

    def __init__(self, settings: Settings, http: httpx.AsyncClient) -> None:
        self._settings = settings
        self._secret = settings.jwt_secret.get_secret_value() if settings.jwt_secret else None
        self._keys = KeySet(http, str(settings.jwks_url)) if settings.jwks_url else None
        self._host = WhoAmI(http, settings) if settings.whoami_url else None
        self._options: Options = {
            "require": ["exp"],
            "verify_aud": False,  # `_check_audience` also knows `client_id`.
            # Laravel's `sub` is a number.
            "verify_sub": False,
            "verify_jti": False,
        }

    async def identify(self, token: str) -> str:
        return (await self.check(token))[0]

    async def check(self, token: str) -> tuple[str, float]:
        """Whose token it is, and for how many seconds that answer holds."""
        if not (self._secret or self._keys or self._host):
            names = "RECADO_JWT_SECRET, RECADO_JWKS_URL or RECADO_WHOAMI_URL"
            raise Refusal(503, f"This route is off until {names} is set.")
        if len(token) > MAX_TOKEN_LENGTH or not (token.isascii() and token.isprintable()):
            raise Refusal(401, f"A token has at most {MAX_TOKEN_LENGTH:,} ASCII characters.")
        try:
            claims = await self._claims(token)
            self._check_audience(claims)
            return self._user(claims), int(claims["exp"]) + CLOCK_SKEW - time.time()
        except (jwt.DecodeError, jwt.InvalidAlgorithmError) as error:
            if self._host is None:
                raise _refused(error) from None
        except (jwt.PyJWTError, BadInput) as error:
            raise _refused(error) from None
        return await self._host.identify(token), self._host.remembered_for(token)

    def _check_audience(self, claims: dict[str, Any]) -> None:
        """Cognito's access tokens have no `aud`, and name the application in `client_id`."""
        wanted, named = self._settings.jwt_audience, claims.get("aud", claims.get("client_id"))
        if wanted and wanted not in (named if isinstance(named, list) else [named]):
            raise jwt.InvalidAudienceError("its audience is not RECADO_JWT_AUDIENCE")

    def _user(self, claims: dict[str, Any]) -> str:
        # Auth0's custom claims are URLs, whose dots aren't a path.
        name = self._settings.jwt_id_claim
        if (found := claims.get(name, value_at(claims, name))) is None:
            raise jwt.MissingRequiredClaimError(name)
        return recipient_id(found)

    async def _claims(self, token: str) -> dict[str, Any]:
        if self._keys:
            header = jwt.get_unverified_header(token)
            if header.get("alg") in ALGORITHMS:
                key = await self._keys.find(header.get("kid"), header["alg"])
                return self._verified(token, key, header["alg"])
        if self._secret is None:
            raise jwt.InvalidAlgorithmError("it isn't signed with a key of RECADO_JWKS_URL")
        return self._verified(token, self._secret, "HS256")

    def _verified(self, token: str, key: Any, algorithm: str) -> dict[str, Any]:
        return jwt.decode(
            token,
            key,
            [algorithm],
            self._options,
            issuer=self._settings.jwt_issuer,
            leeway=CLOCK_SKEW,
        )


def _refused(error: Exception) -> Refusal:
    return Refusal(401, f"The token was refused: {storable(str(error))[:200]}.")
