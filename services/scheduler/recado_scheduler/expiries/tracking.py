"""The scheduler's reading of `events`: only those that some expiry listens to."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from recado.definitions import Project
from recado.messages.text import BadInput
from recado.rules.expiries import Change
from recado.runtime.bridge import Record
from recado.runtime.intake import Arrival, Intake
from recado.runtime.service import Service
from recado.store import erasure, expiries, trace
from recado.store.sql import Tx
from recado.store.versions import Present
from recado_scheduler.expiries import store


class Tracker:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._intake = Intake(service, self._track, only=_listens_to)
        self._defined_at: dict[str, datetime] = {}

    async def __call__(self, records: Sequence[Record]) -> None:
        present = await self._service.transactions.run(self._service.catalog.present)
        if present.project.expiries:
            await self._intake(records)

    async def _track(self, tx: Tx, present: Present, arrivals: Sequence[Arrival]) -> None:
        project, changes, notes, dated = present.project, [], [], []
        for name, expiry in project.expiries.items():
            if name not in self._defined_at:
                self._defined_at[name] = await store.defined_at(
                    tx, project.renames.names("expiry", name)
                )
            for arrival in arrivals:
                if arrival.event.type not in expiry.verbs:
                    continue
                try:
                    change = expiry.change(name, project.app, arrival.event)
                except BadInput as error:
                    raise BadInput(f"expiry {name}: {error}") from None
                # Events from before the expiry left no receipt, so they may be a replay.
                quiet = arrival.historic or arrival.recorded_at < self._defined_at[name]
                changes.append((change, quiet))
                notes.append(arrival.notes)
                dated.append((change.data, arrival.event.as_of))
        for n, data in enumerate(await erasure.without_erased(tx, dated)):
            change, quiet = changes[n]
            if data is not change.data:
                changes[n] = replace(change, data=data), quiet
        newest = await expiries.track(tx, project, present.now, changes)
        for (change, quiet), applies, told in zip(changes, newest, notes, strict=True):
            told.append(
                {"expiry": change.expiry, "key": change.key} | _note(change, applies, quiet)
            )


def _listens_to(project: Project, event_type: str) -> bool:
    return any(event_type in expiry.verbs for expiry in project.expiries.values())


def _note(change: Change, applies: bool, quiet: bool) -> trace.Note:
    if not applies:
        return {"what": "ignored", "why": "a newer event has decided its date"}
    if change.expires_at is None:
        return {"what": "no longer tracked"}
    old = "; an old record, so nothing that is already due is emitted" if quiet else ""
    return {"what": "tracked", "why": f"expires at {change.expires_at.isoformat()}{old}"}
