"""Connecting to Kafka, and publishing to it."""

import asyncio
import ssl
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Any

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.conn import collect_hosts, create_conn
from aiokafka.errors import (
    KafkaConnectionError,
    KafkaError,
    MessageSizeTooLargeError,
    SaslAuthenticationFailed,
    UnsupportedSaslMechanismError,
)
from aiokafka.helpers import create_ssl_context

from recado.messages.text import BadInput
from recado.runtime.settings import KafkaSettings

PUBLISH_TIMEOUT = 10


class KafkaUnavailable(Exception):
    """Kafka didn't confirm. It may have the messages all the same; sending again is safe."""


@dataclass(slots=True)
class Message:
    topic: str
    """Without the prefix."""
    value: bytes | None
    key: bytes | None = None
    headers: Sequence[tuple[str, bytes | None]] = ()
    timestamp_ms: int | None = None


def client_options(settings: KafkaSettings) -> dict[str, Any]:
    options: dict[str, Any] = {
        "bootstrap_servers": [broker.strip() for broker in settings.kafka_brokers.split(",")],
        "client_id": "recado",
        "security_protocol": settings.kafka_security_protocol,
        "request_timeout_ms": 15_000,
    }
    if "SSL" in settings.kafka_security_protocol:
        options["ssl_context"] = create_ssl_context(cafile=settings.kafka_ca_file)
    if "SASL" in settings.kafka_security_protocol:
        password = settings.kafka_password
        options["sasl_mechanism"] = settings.kafka_sasl_mechanism
        options["sasl_plain_username"] = settings.kafka_username
        options["sasl_plain_password"] = password and password.get_secret_value()
    return options


async def start_client(client: Any, settings: KafkaSettings) -> None:
    """Start any aiokafka client. A refused login or certificate is named in the error."""
    try:
        await client.start()
    except KafkaConnectionError:
        # The client only logs why it couldn't connect, so we ask a broker once more.
        if refusal := await _refusal(settings):
            raise KafkaConnectionError(refusal) from None
        raise


async def stop_client(client: AIOKafkaConsumer | AIOKafkaProducer, patience: float = 1) -> None:
    """Stop it, but wait no more seconds than that for brokers that are away.

    A stop that is cut short leaves the client's own tasks running, so it goes on unwatched. It
    may also end in a `CancelledError` of its own, which must not pass for ours.
    """
    connections = client.client if isinstance(client, AIOKafkaProducer) else client._client

    async def stop() -> None:
        try:
            with suppress(KafkaError, OSError):
                await client.stop()
        finally:
            await connections.close()

    await asyncio.wait([asyncio.ensure_future(stop())], timeout=patience)


async def _refusal(settings: KafkaSettings) -> str | None:
    options = client_options(settings) | {"request_timeout_ms": 10_000}
    for host, port, _ in collect_hosts(options.pop("bootstrap_servers")):
        try:
            (await create_conn(host, port, **options)).close()
        except ssl.SSLCertVerificationError as error:
            return (
                f"the certificate of {host}:{port} isn't trusted ({error.verify_message}): "
                "check RECADO_KAFKA_CA_FILE"
            )
        except SaslAuthenticationFailed:
            return (
                f"{host}:{port} refused the login: "
                "check RECADO_KAFKA_USERNAME and RECADO_KAFKA_PASSWORD"
            )
        except UnsupportedSaslMechanismError as error:
            return f"check RECADO_KAFKA_SASL_MECHANISM: {error}"
        except (KafkaError, OSError):
            continue
    return None


@asynccontextmanager
async def admin(settings: KafkaSettings) -> AsyncIterator[AIOKafkaAdminClient]:
    client = AIOKafkaAdminClient(**client_options(settings))
    try:
        await start_client(client, settings)
        yield client
    finally:
        await client.close()


class Publisher:
    """An idempotent producer that connects on first use, and afresh after any trouble."""

    def __init__(self, settings: KafkaSettings) -> None:
        self._settings = settings
        self._producer: AIOKafkaProducer | None = None
        self._connecting = asyncio.Lock()

    async def __aenter__(self) -> "Publisher":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._discard(self._producer)

    async def publish(self, messages: Sequence[Message]) -> None:
        """Return once Kafka has every message. Raises `BadInput` for one that is too large."""
        producer = self._producer
        try:
            async with asyncio.timeout(PUBLISH_TIMEOUT):
                producer = producer or await self._connect()
                sent = [await self._enqueue(producer, message) for message in messages]
                await (sent[0] if len(sent) == 1 else asyncio.gather(*sent))
        except MessageSizeTooLargeError:
            raise BadInput("the message is larger than Kafka accepts") from None
        except (KafkaError, OSError) as error:
            await self._discard(producer)
            reason = str(error) or f"no confirmation within {PUBLISH_TIMEOUT} s"
            raise KafkaUnavailable(f"Kafka is unavailable: {reason}") from None

    async def _enqueue(self, producer: AIOKafkaProducer, message: Message) -> Any:
        return await producer.send(
            self._settings.topic(message.topic),
            b"" if message.value is None and message.key is None else message.value,
            message.key,
            timestamp_ms=message.timestamp_ms,
            headers=list(message.headers),
        )

    async def _connect(self) -> AIOKafkaProducer:
        async with self._connecting:
            if self._producer is None:
                producer = AIOKafkaProducer(
                    **client_options(self._settings),
                    enable_idempotence=True,
                    compression_type="lz4",
                    max_batch_size=128 * 1024,
                )
                try:
                    await start_client(producer, self._settings)
                except BaseException:
                    await stop_client(producer)
                    raise
                self._producer = producer
            return self._producer

    async def _discard(self, producer: AIOKafkaProducer | None) -> None:
        if producer is not None and producer is self._producer:
            self._producer = None
            await stop_client(producer)
