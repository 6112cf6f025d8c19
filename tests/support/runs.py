"""Looking at the runs of a `System`."""

import json
from collections import Counter
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from tests.support.shop import event
from tests.support.waiting import wait_until


def dated(seconds_ago, type, **data):
    time = datetime.now(UTC) - timedelta(seconds=seconds_ago)
    return event(type, **data) | {"time": time.isoformat()}


def runs_of(system, sent):
    """The runs that an event started, and their subflows, oldest first."""
    return system.query(
        "SELECT *, id::text AS id FROM runs WHERE event_id = %s ORDER BY created_at", sent["id"]
    )


def run_when(system, sent, status, flow=None):
    """Wait until the event has a run in this status, of this flow if one is named."""

    def found():
        runs = runs_of(system, sent)
        return [run for run in runs if run["status"] == status and flow in (None, run["flow"])]

    return wait_until(found)[0]


def statuses(system, flow):
    rows = system.query("SELECT status, count(*) FROM runs WHERE flow = %s GROUP BY 1", flow)
    return {row["status"]: row["count"] for row in rows}


def logged(system, run):
    """The (step, status) of each entry in a run's log."""
    rows = system.query("SELECT entries FROM run_log WHERE run_id = %s ORDER BY at", run["id"])
    return [(entry["step"], entry["status"]) for row in rows for entry in row["entries"]]


def emitted(system, type):
    """How many different events of the type are on Kafka for each `data.n`.

    The outbox may repeat a message, under the same id.
    """
    events = {each["id"]: each for each in (json.loads(r.value()) for r in system.read("events"))}
    return Counter(each["data"]["n"] for each in events.values() if each["type"] == type)


def drained(system):
    """Wait until no run has news, and the outbox is empty."""
    system.wait_consumed("workflow")
    pending = """
        SELECT EXISTS (SELECT FROM tasks) OR EXISTS (SELECT FROM signals WHERE isfinite(due_at))
    """
    wait_until(lambda: not system.scalar(pending))


@contextmanager
def lane_held(system, lane):
    """Meanwhile the lane is paused, and isn't probed."""
    system.query("INSERT INTO lanes (name, reason, probe_at) VALUES (%s, '', 'infinity')", lane)
    try:
        yield
    finally:
        system.query("DELETE FROM lanes WHERE name = %s", lane)
