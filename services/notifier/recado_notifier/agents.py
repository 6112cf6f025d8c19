"""A batch of events becomes inbox items and tasks, in one transaction."""

from collections.abc import Callable, Sequence

from recado.messages.recipients import TYPES
from recado.rules.consent import holder
from recado.rules.delivery import READ_IN_SHADOW
from recado.rules.directory import Learned, adds_to, learn
from recado.rules.tasks import NewTask
from recado.runtime.intake import Arrival
from recado.runtime.transactions import MOST_ROWS, TooMuch
from recado.store import cancels, deliveries, failures, tasks
from recado.store.directory import load as load_directory
from recado.store.recipients import remember
from recado.store.sql import Tx
from recado.store.versions import Present
from recado_notifier.audiences import store as fanouts
from recado_notifier.channels import inbox
from recado_notifier.recipients.changes import apply_changes, pass_by_erased, recognise_ids
from recado_notifier.rules.delay import cancels_of
from recado_notifier.rules.notices import Notice, notices_of
from recado_notifier.rules.pacing import Pacing
from recado_notifier.rules.plan import Plan
from recado_notifier.rules.sifting import sift
from recado_notifier.timing.holding import mark_cancelled, pace


async def notify(tx: Tx, present: Present, arrivals: Sequence[Arrival], *, shadow: bool) -> None:
    if changes := [arrival for arrival in arrivals if arrival.event.type in TYPES]:
        await apply_changes(tx, present, changes)
    notices: list[Notice] = []
    rows = 0
    for arrival in arrivals:
        event, key, notes = arrival.event, arrival.key, arrival.notes
        for notice in notices_of(present.project, event, key, notes, historic=arrival.historic):
            notices.append(notice)
            rows += len(notice.recipients) * len(notice.notification.channels)
        if shadow:
            notes.append({"what": READ_IN_SHADOW})
        if rows > MOST_ROWS and len(arrivals) > 1:
            raise TooMuch
    await carry_out(tx, present, notices, shadow=shadow)
    if present.project.cancel_shapes:
        await cancels.add(tx, [c for a in arrivals for c in cancels_of(present.project, a.event)])


async def carry_out(
    tx: Tx,
    present: Present,
    notices: Sequence[Notice],
    *,
    shadow: bool,
    amend: Callable[[NewTask], None] | None = None,
) -> None:
    """Plan the notices' deliveries and write them. `amend` sees each task before it is queued."""
    await recognise_ids(tx, notices)
    await pass_by_erased(tx, notices)
    await mark_cancelled(tx, notices)
    await fanouts.start(tx, notices, shadow=shadow)
    learned: Learned = {}
    ids = set()
    for notice in notices:
        for recipient in notice.recipients:
            if recipient.id is not None:
                ids.add(recipient.id)
                if notice.released_at is None:
                    learn(learned, recipient, notice.event.as_of)
            elif address := holder(recipient):
                ids.add(address)
    # Recipients are locked before throttles and digests, never after.
    paced = any(notice.is_paced for notice in notices)
    if paced or any(
        adds_to(learned, recipient) for notice in notices for recipient in notice.recipients
    ):
        await remember(tx, learned)
        learned = {}
    directory = await load_directory(tx, ids, (notice.event.as_of for notice in notices))
    for notice in notices:
        sift(notice, directory, present.now)
    if paced:
        notices = await pace(tx, Pacing(present.now, directory, shadow), notices)
    plan = Plan(present.now, present.version, directory, shadow, present.project.app.secrets)
    for notice in notices:
        plan.add(notice)
    if amend:
        for task in (*plan.tasks, *plan.failures):
            amend(task)
    await inbox.write(tx, plan.inbox)
    await deliveries.save(tx, plan.deliveries)
    await tasks.add(tx, plan.tasks)
    await failures.add(tx, plan.failures)
    # Last, unless the batch itself needed them: replicas wait for each other on these rows.
    await remember(tx, learned)
