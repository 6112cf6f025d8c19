"""What the api reads from `RECADO_*` variables. No secret has a default."""

from datetime import timedelta
from typing import Annotated, Self

from pydantic import Field, HttpUrl, IPvAnyNetwork, SecretStr, field_validator, model_validator
from pydantic_settings import NoDecode

from recado.runtime import settings as common
from recado.runtime.phone_settings import Credential, PhoneSettings

SHORTEST_KEY = 16
SHORTEST_JWT_SECRET = 32  # RFC 7518, section 3.2.


class Settings(PhoneSettings):
    api_key: SecretStr | None = None
    admin_key: SecretStr | None = None

    jwt_secret: SecretStr | None = None
    jwks_url: HttpUrl | None = None
    jwt_issuer: str | None = None
    jwt_audience: str | None = None
    jwt_id_claim: str = "sub"

    whoami_url: HttpUrl | None = None
    whoami_id_path: str | None = Field(default=None, pattern=r"^[^.]+(\.[^.]+)*$")
    whoami_cache: common.Duration = timedelta(seconds=30)

    meta_app_secret: Credential | None = None
    meta_verify_token: Credential | None = None

    pusher_key: str | None = Field(default=None, pattern=r"^[A-Za-z0-9_.-]+$")
    pusher_secret: SecretStr | None = None
    pusher_model: str = Field(default="App.Models.User", pattern=r"^[A-Za-z0-9_=@,.-]+$")
    pusher_subscribe_within: common.Duration = timedelta(seconds=30)
    pusher_signature_lifetime: common.Duration = timedelta(minutes=5)

    cors_origins: Annotated[tuple[str, ...], NoDecode] = ()

    console_user_header: str | None = Field(default=None, pattern=r"^[A-Za-z0-9-]+$")
    console_proxies: Annotated[tuple[IPvAnyNetwork, ...], NoDecode] = ()
    console_proxy_secret: SecretStr | None = None

    _proxies_are_listed = field_validator("console_proxies", mode="before")(common.comma_separated)

    @model_validator(mode="after")
    def _our_tokens_can_be_told_from_others(self) -> Self:
        if self.jwks_url and not (self.jwt_issuer or self.jwt_audience):
            raise ValueError(
                "RECADO_JWKS_URL needs RECADO_JWT_ISSUER or RECADO_JWT_AUDIENCE, or tokens that "
                "the provider signed for other applications would be accepted. Set them to the "
                "`iss` and `aud` of your tokens"
            )
        return self

    @model_validator(mode="after")
    def _the_proxy_can_be_told_from_others(self) -> Self:
        if self.console_user_header and not self.console_proxy_secret:
            raise ValueError(
                "RECADO_CONSOLE_USER_HEADER needs RECADO_CONSOLE_PROXY_SECRET, which the proxy "
                "sends as X-Recado-Proxy-Secret. RECADO_CONSOLE_PROXIES alone can't tell the "
                "proxy from an ingress at the same addresses, which passes on anyone's header"
            )
        if self.console_user_header and not self.secret_key:
            raise ValueError("RECADO_CONSOLE_USER_HEADER needs RECADO_SECRET_KEY, to sign forms")
        return self

    @field_validator("api_key", "admin_key", "pusher_secret", "console_proxy_secret")
    @classmethod
    def _is_a_long_key(cls, key: SecretStr | None) -> SecretStr | None:
        # A key read from a file often ends in a line break, which no header can carry.
        return key and _at_least(SHORTEST_KEY, SecretStr(key.get_secret_value().strip()))

    @field_validator("pusher_model", mode="before")
    @classmethod
    def _is_a_class_with_dots(cls, model: str) -> str:
        return model.strip().replace("\\", ".").strip(".")

    @field_validator("jwt_secret")
    @classmethod
    def _is_a_long_secret(cls, secret: SecretStr | None) -> SecretStr | None:
        return secret and _at_least(SHORTEST_JWT_SECRET, secret)

    @field_validator("cors_origins", mode="before")
    @classmethod
    def _are_origins(cls, origins: object) -> object:
        if not isinstance(origins, str):
            return origins
        return tuple(_origin(part.strip()) for part in origins.split(",") if part.strip())


def _at_least(length: int, secret: SecretStr) -> SecretStr:
    if len(secret) < length:
        raise ValueError(f"must have at least {length} characters: try `openssl rand -hex 32`")
    return secret


def _origin(spelling: str) -> str:
    """As a browser sends it: in lower case, without a default port or a final slash."""
    scheme, _, host = spelling.lower().removesuffix("/").partition("://")
    if not host or "/" in host or "*" in spelling:
        raise ValueError(f"{spelling!r} is not an origin such as https://app.example.com")
    default_port = {"http": ":80", "https": ":443"}.get(scheme, "")
    return f"{scheme}://{host.removesuffix(default_port)}"
