"""Published project folders, and the facts that every batch starts from."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import text

from recado.definitions import Project, build
from recado.definitions.changes import successor
from recado.definitions.renames import RENAMES_FILE, Renames
from recado.messages.text import dump_json
from recado.store.merges import merge
from recado.store.sql import Tx

_KEPT_BUILT = 32

_NEWEST = text("SELECT max(id) FROM versions")
_RENAMES = text(f"SELECT files ->> '{RENAMES_FILE}' FROM versions ORDER BY id DESC LIMIT 1")
_ADD = text("INSERT INTO versions (files) VALUES (:files) RETURNING id")
_FILES = text("SELECT files FROM versions WHERE id = :id")
_EDITS = text("""
    SELECT id, ARRAY(
        SELECT key FROM json_each_text(files) AS now LEFT JOIN json_each_text(earlier) AS was
            USING (key) WHERE now.value IS DISTINCT FROM was.value)
    FROM (SELECT id, files, lag(files) OVER (ORDER BY id) AS earlier
          FROM versions WHERE id >= :known) AS each
    WHERE id > :known ORDER BY id
""")
_PRESENT = text("""
    SELECT now(), (SELECT max(id) FROM versions), send_from, send_from_given FROM installation
""")


class NothingApplied(Exception):
    """There are no definitions yet: wait for the first `recado apply`."""

    def __str__(self) -> str:
        return "no definitions yet: run `recado apply`"


@dataclass(frozen=True, slots=True)
class Published:
    version: int
    changed: list[str]
    """The files that were added, edited or removed. None were if the version isn't new."""


@dataclass(frozen=True, slots=True)
class Present:
    now: datetime
    version: int
    project: Project
    send_from: datetime
    send_from_given: bool = False

    def is_historic(self, recorded_at: datetime, happened_at: datetime) -> bool:
        """Whether an event is from before `send_from`, and so must send nothing.

        An operator gives that time to switch over from another system, which has sent whatever
        happened earlier, however late it reached Kafka.
        """
        return (happened_at if self.send_from_given else recorded_at) < self.send_from


async def newest(tx: Tx, *, lock: bool) -> int | None:
    """The live version. With `lock`, no other is published until the transaction ends."""
    if lock:
        await tx.execute(text("LOCK TABLE versions IN EXCLUSIVE MODE"))
    version: int | None = await tx.scalar(_NEWEST)
    return version


async def renames(tx: Tx) -> Renames:
    """The live version's, without building it."""
    return Renames(await tx.scalar(_RENAMES))


async def publish(tx: Tx, files: Mapping[str, str]) -> Published:
    """Make the files the live version, all at once. Raises `InvalidProject` for a mistake."""
    project = build(files)
    version = await newest(tx, lock=True)
    live = await Catalog().project(tx, version) if version else None
    return await replace(tx, live, successor(live, project))


async def replace(tx: Tx, live: Project | None, new: Project) -> Published:
    """Publish the successor of a live version that was read under the lock of `newest`."""
    before, after = live.files if live else {}, new.files
    changed = sorted(name for name in {*after, *before} if after.get(name) != before.get(name))
    if not changed:
        return Published(await tx.scalar(_NEWEST), changed)
    if live:
        await merge(tx, live, new)
    return Published(await tx.scalar(_ADD, {"files": dump_json(after)}), changed)


class Catalog:
    """Builds each version once, since versions never change."""

    def __init__(self) -> None:
        self._built: dict[int, Project] = {}
        self._edits: dict[int, list[str]] = {}

    async def present(self, tx: Tx) -> Present:
        """The database's time and the live version, as this transaction sees them."""
        now, version, send_from, given = (await tx.execute(_PRESENT)).one()
        if version is None:
            raise NothingApplied
        return Present(now, version, await self.project(tx, version), send_from, given)

    async def edits(self, tx: Tx) -> Mapping[int, list[str]]:
        """By version, oldest first, the files that it added or changed. Each is compared once."""
        rows = await tx.execute(_EDITS, {"known": max(self._edits, default=0)})
        self._edits.update(rows.tuples().all())
        return self._edits

    def secrets(self) -> set[str]:
        """What the versions in use list as secret."""
        return {name for project in self._built.values() for name in project.app.secrets}

    async def project(self, tx: Tx, version: int | None) -> Project:
        """That version, or the live one for None."""
        if version is None:
            return (await self.present(tx)).project
        project = self._built.pop(version, None) or build(
            await tx.scalar(_FILES, {"id": version}), applied=True
        )
        self._built[version] = project
        if len(self._built) > _KEPT_BUILT:
            del self._built[next(iter(self._built))]
        return project


async def set_shadow(tx: Tx, *, shadow: bool) -> None:
    await tx.execute(text("UPDATE installation SET shadow = :shadow"), {"shadow": shadow})


async def in_shadow(tx: Tx) -> bool:
    """Whether the notifier was last started in shadow mode, running or not."""
    return bool(await tx.scalar(text("SELECT shadow FROM installation")))
