"""The large triggers of runs in a `for_each`, which would otherwise be loaded for every item."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pydantic_core import to_json
from sqlalchemy import text

from recado.rules.runs import ACTIVE
from recado.runtime.budget import Budget
from recado.store.sql import Tx, over_ids
from recado_workflow.engine.state import Run

_LARGE = 50_000
_MOST_KEPT = 2_000_000

_VERSIONS = text("SELECT id, id || '/' || xmin FROM runs WHERE id = ANY(:ids)")


@dataclass(slots=True)
class _Kept:
    trigger: dict[str, Any]
    size: int
    version: str
    """The run's id and `xmin`. An erasure, a rollback or another replica leaves it outdated."""


class Triggers:
    def __init__(self) -> None:
        self._kept: dict[str, _Kept] = {}

    def versions(self, ids: Sequence[str]) -> list[str]:
        """For `store.lock`, which leaves out the triggers of those rows that haven't changed."""
        return [self._kept[id_].version for id_ in self._kept.keys() & ids]

    def fill_in(self, ids: Sequence[str], runs: Sequence[Run], budget: Budget) -> dict[str, int]:
        """Give the runs their triggers back, and return the sizes of those."""
        sizes = {}
        if taken := {id_: self._kept.pop(id_) for id_ in self._kept.keys() & ids}:
            for run in runs:
                if not run.trigger:
                    run.trigger, sizes[run.id] = taken[run.id].trigger, taken[run.id].size
            budget.spend(size=sum(sizes.values()))
        return sizes

    async def keep(self, tx: Tx, runs: Sequence[Run], sizes: dict[str, int]) -> None:
        """After the runs are saved. The longest unused make room."""
        large = {}
        for run in runs:
            if (
                run.status in ACTIVE
                and (fork := run.state.root.fork)
                and fork.started < len(fork.items)
            ):
                size = sizes.get(run.id) or len(to_json(run.trigger))
                if size > _LARGE:
                    large[run.id] = run.trigger, size
        for id_, version in await over_ids(tx, _VERSIONS, list(large)):
            self._kept[id_] = _Kept(*large[id_], version)
        while sum(kept.size for kept in self._kept.values()) > _MOST_KEPT:
            del self._kept[next(iter(self._kept))]
