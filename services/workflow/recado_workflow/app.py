"""The workflow service's wiring."""

from functools import partial

from recado.messages.topics import EVENTS, WORKFLOWS
from recado.runtime.database import connect
from recado.runtime.intake import Intake
from recado.runtime.kafka import Publisher
from recado.runtime.relay import bundles_lane, outbox_lane
from recado.runtime.service import Service
from recado.runtime.urgent import consume_events
from recado.runtime.watermark import Watermark
from recado_workflow.effects.http import http_lanes
from recado_workflow.history.agents import take_events, wake_answered
from recado_workflow.history.shapes import Shapes
from recado_workflow.jobs.lane import job_lane
from recado_workflow.runs.agents import obey
from recado_workflow.runs.orders import orders_lane
from recado_workflow.runs.triggers import Triggers
from recado_workflow.runs.urgent import urgent_intake
from recado_workflow.settings import Settings


async def run(settings: Settings) -> None:
    await (_run_jobs if settings.only_jobs else _run_everything)(settings)


async def _run_jobs(settings: Settings) -> None:
    async with connect(settings) as db, Publisher(settings) as publisher:
        service = Service("workflow", settings, db)
        service.serve(outbox_lane(publisher))
        async with job_lane(service, settings):
            await service.run()


async def _run_everything(settings: Settings) -> None:
    async with (
        connect(settings) as db,
        Publisher(settings) as publisher,
        Watermark(settings, {EVENTS: "workflow"}) as watermark,
    ):
        service = Service("workflow", settings, db)
        shapes = Shapes(service)
        take = partial(
            take_events, shapes=shapes, mode="shadow" if settings.shadow else "production"
        )
        wake = partial(wake_answered, shapes=shapes, transactions=service.transactions)
        consume_events(service, Intake(service, take, wake), urgent_intake(service, take, wake))
        advance = partial(obey, service, watermark, Triggers())
        service.consume([WORKFLOWS], advance, group="workflow-runs")
        service.serve(orders_lane(service, shapes))
        service.serve(outbox_lane(publisher))
        service.serve(bundles_lane(publisher))
        async with http_lanes(service), job_lane(service, settings):
            await service.run()
