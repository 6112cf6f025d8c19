"""What every channel settles at the moment of sending: cancels, consent and address."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from recado.definitions import Notification, Project
from recado.definitions.content import recipient_scope
from recado.messages.addresses import Recipient
from recado.messages.events import Event, event_from_json
from recado.render.expressions import Scope
from recado.render.locales import known_timezone
from recado.rules import erasure, quiet
from recado.rules.cancels import cancellable_in
from recado.rules.consent import ADDRESS, holder, mailbox, suppressed
from recado.rules.directory import Directory
from recado.rules.outcomes import Failed, Later, Outcome, Skipped
from recado.runtime.cancels import CancelCheck, Lookup
from recado.store import preferences, suppressions
from recado.store.directory import load as load_directory
from recado.store.directory import to_erased
from recado.store.sql import Tx
from recado.store.tasks import Task
from recado.store.versions import Catalog
from recado_notifier.rules import fallback
from recado_notifier.rules.content import withdrawn
from recado_notifier.rules.digest import without_cancelled
from recado_notifier.rules.fallback import Earlier
from recado_notifier.rules.plan import ADDRESSES
from recado_notifier.rules.sifting import too_late
from recado_notifier.timing import store as timing
from recado_notifier.timing.digest_events import SharedEvents


@dataclass(slots=True)
class Addressee:
    """Someone who may be written to now."""

    project: Project
    notification: Notification
    event: Event
    recipient: Recipient
    address: str
    """As it was given."""

    @property
    def timezone(self) -> str:
        zone = self.recipient.details.get("timezone")
        return (zone and known_timezone(zone)) or self.project.app.timezone

    def scope(self) -> Scope:
        return recipient_scope(self.project, self.event, self.recipient)


@dataclass(slots=True)
class Known:
    """A task's `context`."""

    project: Project
    directory: Directory
    earlier: Mapping[str, Earlier]
    cancels: Lookup
    erased: bool = False


async def look_up(
    catalog: Catalog, check: CancelCheck, events: SharedEvents, tx: Tx, claimed: Sequence[Task]
) -> None:
    """A lane's `prepare`, for `addressee` to read."""
    await events.open(tx, claimed)
    people = [Recipient(**task.payload["recipient"]) for task in claimed]
    times = [event_from_json(task.payload["event"]).as_of for task in claimed]
    # Most mail goes to the address that its event gave, which spares the second query below.
    holders = {key for each in people if (key := holder(each))}
    holders |= {ADDRESS + mailbox(p.details["email"]) for p in people if "email" in p.details}
    directory = await load_directory(tx, holders, times)
    mailboxes = {
        mailbox(address)
        for task, person, as_of in zip(claimed, people, times, strict=True)
        if task.payload["channel"] == "mail"
        and (address := directory.complete(person, as_of).details.get("email"))
    }
    directory.preferences |= await preferences.load(tx, {ADDRESS + m for m in mailboxes} - holders)
    words = await suppressions.load(tx, "mail", mailboxes)
    directory.suppressions = {address: word["reason"] for address, word in words.items()}
    firsts = [task.payload["after"]["id"] for task in claimed if "after" in task.payload]
    earlier = await timing.earlier(tx, firsts)
    found = await check.look_up(tx, {task.id: cancellable_in(task.payload) for task in claimed})
    dated = {
        task.id: (erasure.mark_of(person), as_of)
        for task, person, as_of in zip(claimed, people, times, strict=True)
    }
    erased = await to_erased(tx, directory, dated)
    for task in claimed:
        project = await catalog.project(tx, task.version)
        task.context = Known(project, directory, earlier, found[task.id], task.id in erased)


def appointment_of(task: Task) -> datetime | None:
    """The time that a reminder must leave before."""
    at = task.payload.get("appointment")
    return datetime.fromisoformat(at) if at else None


def addressee(task: Task, address_wait: timedelta) -> Addressee | Outcome:
    """Whom the task's message goes to, or why there is none to send now."""
    known: Known = task.context
    project, directory, earlier = known.project, known.directory, known.earlier
    if known.erased:
        return Skipped(erasure.REASON)
    if reason := known.cancels.reason:
        return Skipped(reason)
    if (after := task.payload.get("after")) and (
        obstacle := fallback.obstacle(after, earlier.get(after["id"]), task.claimed_at)
    ):
        return obstacle
    if (at := appointment_of(task)) and (reason := too_late(at, task.claimed_at)):
        return Skipped(reason)
    name, channel = task.payload["notification"], task.payload["channel"]
    notification = project.notification_called(name)
    if notification is None or channel not in notification.channels:
        return withdrawn(name, channel)
    event = event_from_json(task.payload["event"])
    recipient = directory.complete(Recipient(**task.payload["recipient"]), event.as_of)
    if reason := notification.objection(directory.preferences_of(recipient), channel):
        return Skipped(reason)
    if address := recipient.details.get(ADDRESSES[channel]):
        word = directory.suppressions.get(mailbox(address)) if channel == "mail" else None
        if reason := suppressed(word, critical=notification.critical):
            return Skipped(reason)
        if channel == "mail" and (
            reason := notification.objection(directory.preferences_at(recipient, address), channel)
        ):
            return Skipped(f"{reason}, from a mail to this address without an id")
        event = without_cancelled(event, known.cancels.reasons)
        to = Addressee(project, notification, event, recipient, address)
        hours = project.quiet_hours_of(notification)
        return (hours and quiet.hold(hours, to.timezone, task.claimed_at)) or to
    noun = "mail address" if channel == "mail" else "phone number"
    # The event that gives the address may be on another partition, or still to come.
    waited = task.claimed_at - datetime.fromisoformat(task.payload["planned_at"])
    if recipient.id is None or waited >= address_wait:
        return Failed(f"no {noun} is known for this recipient", "no_address")
    pause = min(max(waited / 4, timedelta(seconds=1)), timedelta(seconds=30), address_wait - waited)
    return Later(f"no {noun} is known for this recipient yet", pause)
