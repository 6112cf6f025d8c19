"""How a command finds its servers, and says so when they aren't there."""

import os
from collections.abc import Awaitable, Callable, Coroutine
from getpass import getuser
from pathlib import Path
from typing import Any, TypeVar

import uvloop
from aiokafka.errors import KafkaError
from dotenv import dotenv_values
from pydantic import ValidationError

from recado.runtime.database import DatabaseError, connect, describe
from recado.runtime.kafka import KafkaUnavailable
from recado.runtime.migrate import MigrationBlocked, SchemaTooOld, require_schema
from recado.runtime.postgres import UnsuitableDatabase
from recado.runtime.settings import Settings
from recado.store.sql import Tx
from recado.store.versions import NothingApplied
from recado_cli.terminal import fail

S = TypeVar("S", bound=Settings)
T = TypeVar("T")

DEV_SETTINGS = Path(".recado/env")


def load_settings(kind: type[S], folder: Path = Path()) -> S:
    """From the environment or, where that names no database, from the folder's `recado dev`."""
    if not os.environ.get("RECADO_DATABASE_URL"):
        nearby = [folder.resolve(), *folder.resolve().parents, Path.cwd()]
        found = next((path for near in nearby if _is_ours(path := near / DEV_SETTINGS)), None)
        for name, value in (dotenv_values(found, interpolate=False) if found else {}).items():
            os.environ.setdefault(name, value or "")
    try:
        return kind()
    except ValidationError as error:
        fail("\n".join(mistake(each) for each in error.errors()))


def _is_ours(path: Path) -> bool:
    """Another user's file in a shared parent folder must not choose our servers."""
    return os.access(path, os.R_OK) and path.stat().st_uid == os.getuid()


def mistake(error: Any) -> str:
    message = error["msg"].removeprefix("Value error, ")
    if not error["loc"]:
        return str(message)
    name = f"RECADO_{error['loc'][0].upper()}"
    if error["type"] == "missing":
        return f"{name} isn't set. Set it, or run this in a folder where `recado dev` is running."
    return f"{name}: {message}"


def complete(work: Coroutine[Any, Any, T]) -> T:
    """Run the work to its end."""
    try:
        return uvloop.run(work)
    except DatabaseError as error:
        fail(f"Postgres (RECADO_DATABASE_URL): {describe(error)}")
    except KafkaError as error:
        fail(f"Kafka (RECADO_KAFKA_BROKERS): {error}")
    except (
        KafkaUnavailable,
        MigrationBlocked,
        NothingApplied,
        SchemaTooOld,
        UnsuitableDatabase,
    ) as error:
        fail(error)


def in_transaction(work: Callable[[Tx], Awaitable[T]], folder: Path = Path()) -> T:
    async def transact(settings: Settings) -> T:
        async with connect(settings) as db, db.begin() as tx:
            await require_schema(tx)
            return await work(tx)

    return complete(transact(load_settings(Settings, folder)))


def operator() -> str:
    """Who the audit trail says ran a command."""
    try:
        return f"cli:{getuser()}"
    except (KeyError, OSError):  # A container's user often has no name.
        return f"cli:{os.getuid()}"
