"""Timing and checking a flow's runs, in Recado and in DBOS."""

import json
from collections.abc import Iterable
from functools import partial
from typing import Any

from benchmarks import events
from benchmarks.model import Figures, Run, expect
from benchmarks.peers.queues import DBOS, peer
from benchmarks.shipped import start_on_backlog
from benchmarks.workers import drain
from tests.support.system import System

NOTE = (
    "Recado's clock runs from the first stored trigger until the last emitted event has come back "
    "through Kafka. DBOS's workflows and messages are stored before its clock starts, and it emits "
    "nothing."
)
SAMPLE = 50

_EMITTED = "FROM events WHERE type = 'membership.handled'"
_RECADO_SECONDS = "SELECT extract(epoch FROM max(stored_at) - min(stored_at))::float FROM events"
_SUCCEEDED = "FROM dbos.workflow_status WHERE status = 'SUCCESS'"


def run_flows(system: System, run: Run, backlog: Iterable[dict[str, Any]] | None = None) -> Figures:
    system.start("scheduler", wait=False)
    workers = start_on_backlog(system, "workflow", run, backlog)
    emitted_so_far = partial(system.scalar, f"SELECT count(*) {_EMITTED}")
    used = drain(workers, emitted_so_far, run.count, system, from_idle=True)
    rows = system.query(f"SELECT body -> 'data' AS data {_EMITTED}")
    emitted = sorted((row["data"] for row in rows), key=lambda data: data["membership_id"])
    _check(emitted, range(run.count))
    seconds = system.scalar(_RECADO_SECONDS)
    return {"rate": run.count / seconds, "seconds": seconds, **used}


def with_dbos(workflow: str, run: Run) -> Figures:
    with (
        System(run.servers, run.folder) as system,
        peer(DBOS, run, DATABASE_URL=system.database_url) as dbos,
    ):
        workers = dbos.start_on_backlog(workflow)
        used = drain(workers, lambda: system.scalar(f"SELECT count(*) {_SUCCEEDED}"), run.count)
        numbers, file = range(0, run.count, run.count // SAMPLE), run.folder / "results.json"
        dbos.call("results", file, *map(str, numbers))
        _check(json.loads(file.read_text()), numbers)
        seconds = system.scalar(f"SELECT max(updated_at) - min(updated_at) {_SUCCEEDED}") / 1000
        return {"rate": (run.count - 1) / seconds, "seconds": seconds, **used}


def _check(results: list[Any], numbers: range) -> None:
    expect("the number of results", len(results), len(numbers))
    for result, number in zip(results, numbers, strict=True):
        wanted = {"name": events.user(number)["name"], "membership_id": number}
        expect(f"the result of event {number}", result, wanted)
