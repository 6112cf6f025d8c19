"""The notifier's settings."""

import re
from datetime import timedelta
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field, PositiveInt, SecretStr, field_validator
from pydantic_settings import NoDecode

from recado.runtime.link_settings import LinkSettings
from recado.runtime.settings import Duration, comma_separated
from recado_notifier.channels.smtp_url import parse_smtp_url


class Settings(LinkSettings):
    http_port: int = 8001

    smtp_url: SecretStr = SecretStr("smtp://127.0.0.1:25")
    smtp_ca_file: Path | None = None
    smtp_ehlo_name: str | None = None
    smtp_connections: PositiveInt = 20
    mail_backoff: Annotated[
        tuple[Duration, ...], NoDecode, BeforeValidator(comma_separated), Field(min_length=1)
    ] = tuple(timedelta(seconds=s) for s in (5, 60, 300, 900, 1800, 3600, 7200, 14400))
    address_wait: Duration = timedelta(minutes=10)

    @field_validator("smtp_url")
    @classmethod
    def _is_smtp(cls, url: SecretStr) -> SecretStr:
        parse_smtp_url(url.get_secret_value())
        return url

    @field_validator("smtp_ehlo_name")
    @classmethod
    def _is_host_name(cls, name: str | None) -> str | None:
        if name and not re.fullmatch(r"[\w.-]{1,253}|\[[\w.:]{1,50}\]", name, re.ASCII):
            raise ValueError("give a host name in ASCII, such as mail.example.com")
        return name
