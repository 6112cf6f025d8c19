"""What a batch of events does to delays, throttles and digests."""

from collections.abc import Sequence

from recado.rules.cancels import whole
from recado.store import cancels, tasks
from recado.store.sql import Tx
from recado_notifier.rules.notices import Notice
from recado_notifier.rules.pacing import Pacing
from recado_notifier.timing import store


async def pace(tx: Tx, pacing: Pacing, notices: Sequence[Notice]) -> list[Notice]:
    """Hold back what must wait, and return what is to be planned now."""
    for notice in notices:
        pacing.add(notice)
    tallies = await store.lock_tallies(tx, {passage.group for passage in pacing.throttled})
    pacing.count(tallies)
    await store.save_tallies(tx, tallies)
    windows = await store.lock_windows(tx, {passage.group for passage in pacing.digested})
    pacing.gather(windows)
    await store.save_windows(tx, windows, pacing.entries)
    await tasks.add(tx, pacing.tasks)
    await cancels.listen(tx, pacing.cancellable)
    found = await cancels.reasons(tx, pacing.cancellable)
    await tasks.hasten(tx, [task for task, reasons in found.items() if whole(reasons)])
    return pacing.ready


async def mark_cancelled(tx: Tx, notices: Sequence[Notice]) -> None:
    cancellable = {n: notice.cancellable for n, notice in enumerate(notices) if notice.cancellable}
    for n, reasons in (await cancels.reasons(tx, cancellable)).items():
        notices[n].cancelled = whole(reasons)
