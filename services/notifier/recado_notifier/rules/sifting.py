"""Who of a notice's recipients is left out, once their details are known."""

from contextlib import suppress
from datetime import UTC, datetime

from recado.definitions.content import addressed, holds_for
from recado.messages.addresses import Recipient
from recado.messages.text import BadInput
from recado.rules.digests import DIGEST
from recado.rules.directory import Directory
from recado.rules.phones import known_phone
from recado_notifier.rules.inbox_limit import refuse_if_too_large
from recado_notifier.rules.notices import BY_ADDRESS, EXCEPTED, Notice
from recado_notifier.rules.pieces import Pieces


def _pass_by_excepted(notice: Notice, directory: Directory) -> None:
    """Leave out those whose address is in `except`, also where it is only remembered."""
    given = {e.removeprefix(BY_ADDRESS) for e in notice.excepted if e.startswith(BY_ADDRESS)}
    if not given:
        return
    app = notice.phone_defaults
    phones = {known_phone({"phone": each}, app) for each in given if "@" not in each} - {None}
    named, told = notice.recipients, list(notice.told)
    notice.recipients, notice.told = [], told
    for recipient in named:
        details = directory.complete(recipient, notice.event.as_of).details
        if details.get("email", "").lower() in given or (
            phones and known_phone(details, app) in phones
        ):
            notice.note("skipped", EXCEPTED, to=recipient.label)
            told.append(recipient.identity)
        else:
            notice.recipients.append(recipient)


def sift(notice: Notice, directory: Directory, now: datetime, pieces: Pieces | None = None) -> None:
    """Leave out those in `except`, for whom its `if` is false, or whose appointment has passed.

    The `if` is asked once, before any delay. The appointment is looked at after it too.
    """
    if notice.excepted:
        _pass_by_excepted(notice, directory)
    if not (notice.historic or notice.cancelled):
        _ask_of_each(notice, directory, now, pieces)
        refuse_if_too_large(notice, directory)


def _ask_of_each(
    notice: Notice, directory: Directory, now: datetime, pieces: Pieces | None
) -> None:
    notification = notice.notification
    was_asked = notice.released_at or notice.channels or notice.stage != "if"
    asks = notification.asks_of_each and not was_asked
    # A digest is about several events, each of which was in time when it was gathered.
    reminds = notification.is_reminder and DIGEST not in notice.event.attributes
    if not (asks or reminds):
        return
    named, left_out, notice.recipients = notice.recipients, [], []
    for recipient in pieces.within(notice, named, notice.stage) if pieces else named:
        known = directory.complete(recipient, notice.event.as_of)
        if (not asks or _is_wanted(notice, recipient, known)) and (
            not reminds or _is_in_time(notice, recipient, known, now)
        ):
            notice.recipients.append(recipient)
        else:
            left_out.append(recipient.identity)
    notice.told = [*notice.told, *left_out]


def too_late(appointment: datetime, now: datetime) -> str | None:
    """Why a reminder isn't sent any more."""
    if now < appointment:
        return None
    when = f"{appointment.astimezone(UTC):%Y-%m-%d %H:%M} UTC"
    return f"the time that it reminds of has passed: {when}"


def _is_wanted(notice: Notice, recipient: Recipient, known: Recipient) -> bool:
    condition = notice.notification.condition
    assert condition is not None
    try:
        if holds_for(condition, notice.scope, known):
            return True
        notice.note("skipped", f"its condition is false: {condition.source}", to=recipient.label)
    except BadInput as error:
        notice.undecided.append((recipient, f"`if`: {error}"))
    return False


def _is_in_time(notice: Notice, recipient: Recipient, known: Recipient, now: datetime) -> bool:
    delay, appointment = notice.notification.delay, None
    assert delay is not None
    with suppress(BadInput):  # Working out the delay reports it.
        appointment = delay.appointment(addressed(notice.scope, known))
    if appointment is None:
        return True
    if not (reason := too_late(appointment, now)):
        notice.appointments[recipient.identity] = appointment
    elif notice.channels:
        notice.cancelled = reason  # The delivery that is being retried has a row to settle.
    else:
        notice.note("skipped", reason, to=recipient.label)
        return False
    return True
