"""The lane of WhatsApp and SMS: it renders, and the whatsapp service sends and settles."""

from collections.abc import Sequence
from datetime import datetime
from functools import partial

from recado.definitions.content import phone_content
from recado.messages.addresses import Recipient
from recado.messages.text import BadInput
from recado.messages.whatsapp import Choosable, Send
from recado.rules.delivery import HANDED_OVER, SHADOW
from recado.rules.outcomes import Done, Failed, Outcome, Unknown
from recado.rules.retries import REPEATABLE
from recado.rules.secret_copies import copies_in
from recado.rules.secrets import finder_of, mask_copies
from recado.rules.sends import address_of, handing_over, phone_details
from recado.runtime.cancels import CancelCheck
from recado.runtime.lanes import Lane
from recado.store import deliveries, tasks
from recado.store.sql import Tx
from recado.store.tasks import Settled, Task
from recado.store.versions import Catalog
from recado_notifier.channels.addressees import Addressee, addressee, appointment_of, look_up
from recado_notifier.rules.plan import PHONE_LANE
from recado_notifier.settings import Settings
from recado_notifier.timing.digest_events import SharedEvents

_AT_ONCE = 200


def phone_lane(settings: Settings, catalog: Catalog, check: CancelCheck) -> Lane:
    async def attempt(task: Task) -> Outcome:
        to = addressee(task, settings.address_wait)
        send = write_send(task, to) if isinstance(to, Addressee) else to
        if not isinstance(send, Send):
            return send
        if settings.shadow or task.payload["shadow"]:
            return SHADOW
        return Done(HANDED_OVER, send)

    prepare = partial(look_up, catalog, check, SharedEvents())
    return Lane(PHONE_LANE, attempt, _AT_ONCE, lambda _: REPEATABLE, prepare, _hand_over)


def write_send(task: Task, to: Addressee) -> Send | Failed:
    app, notification, channel = to.project.app, to.notification, task.payload["channel"]
    try:
        address = address_of(to.recipient.details, app)
    except BadInput as error:
        return Failed(str(error), "bad_address")
    try:
        content = phone_content(notification, channel, to.scope())
    except BadInput as error:
        return Failed(str(error), "template")
    event, clear = task.payload["event"], content.model_dump()
    among = finder_of({**event, "recipient": to.recipient.details}, app.secrets)
    known = sorted(copies_in(clear, among), key=lambda s: (-len(s), s)) if among else []
    too_late_at = None
    # A forced retry comes after its time, and must not expire once more.
    if limit := notification.expires_after:
        moment = datetime.fromisoformat(task.payload.get("released_at") or event["time"]) + limit
        too_late_at = moment if moment > task.claimed_at else None
    if appointment := appointment_of(task):
        too_late_at = min(too_late_at or appointment, appointment)
    hours = to.project.quiet_hours_of(notification)
    return Send(
        id=task.id,
        channel=channel,
        to=address,
        content=content,
        origin="notification",
        critical=notification.critical,
        priority=task.priority,
        too_late_at=too_late_at,
        quiet_hours=(hours.start, hours.end, to.timezone) if hours else None,
        recipient_id=to.recipient.id,
        given=phone_details(Recipient(**task.payload["recipient"])),
        as_of=to.event.as_of,
        lineage=to.event.lineage,
        cancel_on=task.context.cancels.cancellable,
        choosable=Choosable(
            notification=notification.stored_as,
            category=notification.category_stored_as,
            opt_in=notification.opt_in,
        ),
        event_id=task.event_id,
        source=task.source,
        about=task.about or {},
        secrets=[secret for secret in known if mask_copies(clear, [secret]) != clear],
    )


async def _hand_over(tx: Tx, attempts: Sequence[Settled]) -> None:
    """The message enters the outbox as its task ends, so a lost lease leaves no doubt."""
    await tasks.add(
        tx, [handing_over(a.outcome.result) for a in attempts if isinstance(a.outcome, Done)]
    )
    kept = [a.beyond_doubt() for a in attempts if not isinstance(a.outcome, Done | Unknown)]
    await deliveries.settle(tx, kept)
