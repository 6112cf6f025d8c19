"""The settings that every service and command reads from `RECADO_*` variables."""

from datetime import timedelta
from typing import Annotated, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    FilePath,
    PositiveInt,
    SecretStr,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, SettingsConfigDict

from recado.rules.durations import parse_duration


def _duration(value: object) -> object:
    return parse_duration(value) if isinstance(value, str) else value


def comma_separated(value: object) -> object:
    return [part.strip() for part in value.split(",")] if isinstance(value, str) else value


Duration = Annotated[timedelta, BeforeValidator(_duration)]


class KafkaSettings(BaseSettings):
    """All that a producer needs."""

    model_config = SettingsConfigDict(
        env_prefix="RECADO_",
        env_ignore_empty=True,
        extra="ignore",
        frozen=True,
        hide_input_in_errors=True,
    )

    kafka_brokers: str
    kafka_security_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = "PLAINTEXT"
    kafka_sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "SCRAM-SHA-512"
    kafka_username: str | None = None
    kafka_password: SecretStr | None = None
    kafka_ca_file: FilePath | None = None
    kafka_session_timeout: Duration = timedelta(seconds=10)
    topic_prefix: str = Field(default="", pattern=r"^[A-Za-z0-9._-]*$")

    @model_validator(mode="after")
    def _sasl_has_credentials(self) -> Self:
        has_both = self.kafka_username and self.kafka_password
        if "SASL" in self.kafka_security_protocol and not has_both:
            raise ValueError("SASL needs RECADO_KAFKA_USERNAME and RECADO_KAFKA_PASSWORD")
        return self

    def topic(self, name: str) -> str:
        return self.topic_prefix + name


class Settings(KafkaSettings):
    database_url: SecretStr
    database_direct_url: SecretStr | None = None
    database_connections: PositiveInt = 8

    partitions: PositiveInt = 12
    topic_replicas: PositiveInt | None = None
    migrate_lock_timeout: Duration = timedelta(seconds=3)

    http_host: str = "127.0.0.1"
    http_port: int = Field(default=8000, ge=0, le=65535)
    log_format: Literal["json", "text"] = "json"
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    batch_size: PositiveInt = 1000
    task_lease: Duration = timedelta(seconds=30)
    shutdown_grace: Duration = timedelta(seconds=25)
    stuck_after: Duration = Field(default=timedelta(minutes=3), gt=timedelta(0))
    stalled_after: Duration = Field(default=timedelta(minutes=1), gt=timedelta(0))
    heartbeat_every: Duration = Field(
        default=timedelta(seconds=5), gt=timedelta(0), le=timedelta(seconds=10)
    )
    shadow: bool = False

    @field_validator("database_url", "database_direct_url")
    @classmethod
    def _is_postgres(cls, url: SecretStr | None) -> SecretStr | None:
        if url and not url.get_secret_value().startswith(("postgresql://", "postgres://")):
            raise ValueError("must look like postgresql://user:password@host:5432/database")
        return url

    def group(self, name: str) -> str:
        return f"{self.topic_prefix}recado-{name}"
