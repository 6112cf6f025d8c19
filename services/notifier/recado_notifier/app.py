"""The notifier's wiring."""

from functools import partial

from recado.runtime.cancels import CancelCheck
from recado.runtime.database import connect
from recado.runtime.intake import Intake
from recado.runtime.kafka import Publisher
from recado.runtime.relay import outbox_lane
from recado.runtime.service import Service
from recado.runtime.urgent import consume_events
from recado.store import erasure
from recado.store.versions import set_shadow
from recado_notifier.agents import notify
from recado_notifier.audiences.lane import fanout_lane
from recado_notifier.channels.mail import mail_lane
from recado_notifier.channels.phone import phone_lane
from recado_notifier.channels.smtp import SmtpPool
from recado_notifier.flow_requests import request_lane
from recado_notifier.recipients.erasing import removal_lane, scrub_lane
from recado_notifier.replan import piece_lane, replan_lane
from recado_notifier.settings import Settings
from recado_notifier.timing import digest_events
from recado_notifier.timing.lane import timer_lane


async def run(settings: Settings) -> None:
    async with (
        connect(settings) as db,
        Publisher(settings) as publisher,
        SmtpPool(
            settings.smtp_url.get_secret_value(),
            settings.smtp_ca_file,
            ehlo_name=settings.smtp_ehlo_name,
        ) as smtp,
        CancelCheck(settings) as check,
    ):
        service = Service("notifier", settings, db)
        consume_events(service, Intake(service, partial(notify, shadow=settings.shadow)))
        service.serve(mail_lane(settings, service, check, smtp))
        service.serve(phone_lane(settings, service.catalog, check))
        service.serve(replan_lane(service))
        service.serve(piece_lane(service))
        service.serve(request_lane(service))
        service.serve(timer_lane(service, check))
        service.serve(fanout_lane(service))
        service.serve(removal_lane(erasure.LANE, service.transactions))
        service.serve(removal_lane(erasure.PREVIOUS_LANE, service.transactions))
        service.serve(scrub_lane(service.transactions))
        service.serve(outbox_lane(publisher))
        service.every(5, "digest events", partial(service.transactions.run, digest_events.sweep))
        await service.run(first=partial(set_shadow, shadow=settings.shadow))
