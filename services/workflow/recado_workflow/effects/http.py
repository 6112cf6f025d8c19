"""A lane for each connection, so that a slow or dead one holds up no other."""

import os
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from functools import partial

from recado.rules.delivery import SHADOW
from recado.rules.outcomes import Failed, Outcome
from recado.runtime.lanes import Lane
from recado.runtime.service import Service
from recado.store.signals import report_steps
from recado.store.sql import Tx
from recado.store.tasks import Task
from recado_workflow.effects.client import Client
from recado_workflow.effects.policy import step_policy


@asynccontextmanager
async def http_lanes(service: Service) -> AsyncIterator[None]:
    async with Client(os.environ) as client:
        service.serve_family("http", partial(_lane, service, client))
        yield


def _lane(service: Service, client: Client, lane_name: str) -> Lane:
    name = lane_name.partition(":")[2]

    async def prepare(tx: Tx, claimed: Sequence[Task]) -> None:
        # The live version first, so that mending a connection reaches the runs that wait on it.
        newest = await service.catalog.project(tx, None)
        live = newest.app.connections.get(newest.current_name("connection", name))
        for task in claimed:
            project = None if live else await service.catalog.project(tx, task.version)
            task.context = project.app.connections.get(name) if project else live
        if (connection := claimed[0].context) and connection.concurrency != lane.senders:
            # Only a transaction can tell the concurrency, and an apply may change it.
            lane.senders = connection.concurrency
            service.wake([lane_name])

    async def attempt(task: Task) -> Outcome:
        if task.context is None:
            return Failed(f"recado.yaml has no connection `{name}`", "no_connection")
        if service.settings.shadow:
            return SHADOW
        return await client.call(name, task.context, task)

    lane = Lane(lane_name, attempt, 1, step_policy, prepare, report_steps)
    return lane
