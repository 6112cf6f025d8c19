"""Runs that an event on `events-high` starts don't queue behind those of a backlog."""

from collections.abc import Sequence

from recado.messages.topics import PRIORITY
from recado.runtime.bridge import Handler, Record
from recado.runtime.intake import Arrival, EventHandler, FollowUp, Intake
from recado.runtime.service import Service
from recado.store.sql import Tx
from recado.store.versions import Present
from recado_workflow.runs.agents import advance
from recado_workflow.runs.triggers import Triggers


def urgent_intake(service: Service, take: EventHandler, follow_up: FollowUp) -> Handler:
    """Marks the events, so that what their runs emit is urgent too, and starts the runs at once.

    The command on `workflows` is still sent, and starts them if this replica dies first.
    """
    started: list[str] = []

    async def take_marked(tx: Tx, present: Present, arrivals: Sequence[Arrival]) -> None:
        for arrival in arrivals:
            arrival.event.attributes = {**arrival.event.attributes, PRIORITY: "high"}
        await take(tx, present, arrivals)
        started.extend(n["run"] for each in arrivals for n in each.notes if n["what"] == "started")

    intake = Intake(service, take_marked, follow_up)

    async def handle(records: Sequence[Record]) -> None:
        started.clear()
        await intake(records)
        await advance(service, started, Triggers())

    return handle
