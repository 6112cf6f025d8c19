"""The whatsapp service's wiring."""

from functools import partial

from recado.messages.topics import WHATSAPP
from recado.rules.queues import META_SENDING
from recado.runtime.cancels import CancelCheck
from recado.runtime.database import connect
from recado.runtime.kafka import Publisher
from recado.runtime.lanes import transactional_lane
from recado.runtime.relay import outbox_lane
from recado.runtime.service import Service
from recado.runtime.watermark import Watermark
from recado_whatsapp.agents import obey
from recado_whatsapp.conversations import clear_orders
from recado_whatsapp.conversations.assignments import release_quiet
from recado_whatsapp.conversations.timeouts import READERS, time_out
from recado_whatsapp.providers import open_providers
from recado_whatsapp.receiving import early
from recado_whatsapp.receiving.statuses import take_early_status
from recado_whatsapp.sending.lanes import phone_lane
from recado_whatsapp.sending.orders import SIMULATED
from recado_whatsapp.settings import Settings


async def run(settings: Settings) -> None:
    async with (
        connect(settings) as db,
        Publisher(settings) as publisher,
        Watermark(settings, READERS) as watermark,
        CancelCheck(settings) as check,
        open_providers(settings) as senders,
    ):
        service = Service("whatsapp", settings, db)
        service.consume([WHATSAPP], partial(obey, service))
        for channel, sender in senders.items():
            service.serve(phone_lane(channel, settings, service, check, sender))
        whatsapp = senders["whatsapp"]
        if whatsapp.name == "meta" and not (whatsapp.api.missing or settings.shadow):
            service.report_serving(META_SENDING)
        service.serve(phone_lane(SIMULATED, settings, service, check, None))
        service.serve(transactional_lane(early.LANE, service.transactions, take_early_status))
        service.serve(outbox_lane(publisher))
        service.every(0.5, "questions", partial(time_out, service.transactions, watermark))
        service.every(5, "assignments", partial(release_quiet, service))
        service.every(10, "secrets", partial(service.transactions.run, clear_orders.sweep))
        await service.run()
