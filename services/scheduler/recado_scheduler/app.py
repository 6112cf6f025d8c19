"""The scheduler's wiring."""

from functools import partial

from recado.messages.topics import EVENTS
from recado.runtime.database import connect
from recado.runtime.kafka import Publisher
from recado.runtime.offsets import Offsets
from recado.runtime.relay import outbox_lane
from recado.runtime.sampling import sampling
from recado.runtime.service import Service
from recado.runtime.urgent import consume_events
from recado.runtime.watermark import Watermark
from recado_scheduler.expiries.notices import emit_due
from recado_scheduler.expiries.tracking import Tracker
from recado_scheduler.prune import keep_pruned
from recado_scheduler.schedules.firing import fire_due, orders_lane
from recado_scheduler.settings import Settings
from recado_scheduler.ticks import Ticker


async def run(settings: Settings) -> None:
    async with (
        connect(settings) as db,
        Publisher(settings) as publisher,
        Offsets(settings) as offsets,
        Watermark(settings, {EVENTS: "scheduler"}) as watermark,
        sampling(settings, db),
    ):
        service = Service("scheduler", settings, db)
        ticker = Ticker(service, offsets, publisher)
        service.every(0, "ticks", ticker.turn)
        ticker.listen("schedules", partial(fire_due, service))
        ticker.listen("expiries", partial(emit_due, service, watermark))
        consume_events(service, Tracker(service))
        service.serve(orders_lane(service))
        service.serve(outbox_lane(publisher))
        keep_pruned(service)
        await service.run()
