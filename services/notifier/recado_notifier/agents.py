"""A batch of events becomes inbox items and tasks, in one transaction."""

from collections.abc import Callable, Sequence

from recado.messages.recipients import TYPES
from recado.rules.consent import holder
from recado.rules.delivery import READ_IN_SHADOW
from recado.rules.directory import Learned, adds_to, learn
from recado.rules.tasks import NewTask
from recado.runtime.budget import MOST_ROWS, Budget, TooMuch
from recado.runtime.intake import Arrival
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
from recado_notifier.rules.pieces import Piece, Pieces, tasks_for
from recado_notifier.rules.plan import Plan
from recado_notifier.rules.sifting import sift
from recado_notifier.timing import digest_events
from recado_notifier.timing.holding import mark_cancelled, pace


async def notify(tx: Tx, present: Present, arrivals: Sequence[Arrival], *, shadow: bool) -> None:
    if changes := [arrival for arrival in arrivals if arrival.event.type in TYPES]:
        await apply_changes(tx, present, changes)
    notices: list[Notice] = []
    rows, budget = 0, Budget(len(arrivals))
    for arrival in arrivals:
        event, key, notes = arrival.event, arrival.key, arrival.notes
        for notice in notices_of(present.project, event, key, notes, historic=arrival.historic):
            notices.append(notice)
            rows += len(notice.recipients) * len(notice.notification.channels)
        if shadow:
            notes.append({"what": READ_IN_SHADOW})
        if rows > MOST_ROWS and len(arrivals) > 1:
            raise TooMuch
        budget.spend()
    await carry_out(tx, present, notices, shadow=shadow, budget=budget)
    if present.project.cancel_shapes:
        await cancels.add(tx, [c for a in arrivals for c in cancels_of(present.project, a.event)])


async def carry_out(
    tx: Tx,
    present: Present,
    notices: Sequence[Notice],
    *,
    shadow: bool,
    budget: Budget | None = None,
) -> None:
    """Plan the notices' deliveries and write them. What is too much for now is left as tasks."""
    if put_off := await carry_out_some(tx, present, notices, shadow=shadow, budget=budget):
        await tasks.add(tx, tasks_for(put_off, shadow=shadow))


async def carry_out_some(
    tx: Tx,
    present: Present,
    notices: Sequence[Notice],
    *,
    shadow: bool,
    budget: Budget | None = None,
    amend: Callable[[NewTask], None] | None = None,
) -> list[tuple[Notice, Piece]]:
    """Return what is too much for now. `amend` sees each task before it is queued."""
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
    pieces = Pieces(budget or Budget(), alone=len(notices) == 1)
    for notice in notices:
        sift(notice, directory, present.now, pieces)
    if paced:
        notices = await pace(tx, Pacing(present.now, directory, shadow, pieces), notices)
    listed = present.project.app.secrets
    plan = Plan(present.now, present.version, directory, shadow, listed, pieces)
    for notice in notices:
        plan.add(notice)
    if amend:
        for task in (*plan.tasks, *plan.failures):
            amend(task)
    await inbox.write(tx, plan.inbox)
    await deliveries.save(tx, plan.deliveries)
    await tasks.add(tx, plan.tasks)
    await failures.add(tx, plan.failures)
    if any(notice.digest_of for notice in notices):
        await digest_events.keep_for(tx, [*plan.tasks, *plan.failures])
    # Last, unless the batch itself needed them: replicas wait for each other on these rows.
    await remember(tx, learned)
    return pieces.put_off
