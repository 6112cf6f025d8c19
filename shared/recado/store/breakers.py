"""The recent failures of each consumer and lane, which replicas share and restarts keep."""

from dataclasses import asdict
from datetime import timedelta

from sqlalchemy import text

from recado.rules.breakers import State
from recado.store.sql import Tx

ACCEPTED_FOR = timedelta(hours=1)

_STATE = "failures, bad_kind, halted, coalesce(accepted_until > now(), false)"
_LOCK = text(f"SELECT {_STATE} FROM breakers WHERE name = :name FOR UPDATE")
_ADD = text("INSERT INTO breakers VALUES (:name, 0, NULL, false) ON CONFLICT DO NOTHING")
_SAVE = text("""
    UPDATE breakers SET failures = :failures, bad_kind = :bad_kind, halted = :halted
    WHERE name = :name
""")
_CLEAR = text("DELETE FROM breakers WHERE name = :name")
_ACCEPT = text("""
    UPDATE breakers SET halted = false, accepted_until = now() + :length
    WHERE halted AND name = coalesce(:name, name) RETURNING name
""")


async def lock(tx: Tx, name: str, *, create: bool) -> State:
    if create:
        await tx.execute(_ADD, {"name": name})
    row = (await tx.execute(_LOCK, {"name": name})).first()
    return State(*row) if row else State()


async def save(tx: Tx, name: str, state: State) -> None:
    await tx.execute(_CLEAR if state == State() else _SAVE, {"name": name, **asdict(state)})


async def accept(tx: Tx, name: str | None) -> list[str]:
    """Let a halted consumer or lane, or all of them, set failures aside. Returns their names."""
    return sorted(await tx.scalars(_ACCEPT, {"name": name, "length": ACCEPTED_FOR}))
