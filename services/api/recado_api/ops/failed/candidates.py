"""Failures in batches, with all that it takes to assess them."""

from collections.abc import AsyncIterator, Sequence
from datetime import datetime

from sqlalchemy import ColumnElement, func, literal_column, select, true

from recado.definitions import Project
from recado.rules.consent import ADDRESS
from recado.store.sql import Tx
from recado.store.versions import Catalog, NothingApplied
from recado.tables.common import deliveries, failures
from recado.tables.notifier import preferences, recipients
from recado.tables.whatsapp import suppressions
from recado_api.ops.failed.prospects import Candidate

BATCH = 5000

_f, _d, _p = failures.c, deliveries.c, preferences.c
_CHOICES = (
    select(func.json_agg(func.json_build_array(_p.notification, _p.channel, _p.enabled)))
    .where(_p.recipient_id == func.coalesce(_d.recipient_id, ADDRESS + func.lower(_d.address)))
    .scalar_subquery()
)
_REMEMBERED = (
    select(recipients.c.email)
    .where(recipients.c.id == _d.recipient_id)
    .correlate(deliveries)
    .scalar_subquery()
)
_SUPPRESSION = (
    select(suppressions.c.reason)
    .where(suppressions.c.channel == "mail", _d.channel == "mail")
    .where(suppressions.c.address == func.lower(func.coalesce(_d.address, _REMEMBERED)))
    .scalar_subquery()
)
# A lateral look-up by key costs the same with stale statistics, as after a burst of failures.
_DELIVERY = (
    select(_d.state, _d.notification, _d.channel, _CHOICES.label("preferences"))
    .add_columns(_SUPPRESSION.label("suppression"))
    .where(_d.id == literal_column("batch.id"))
    .limit(1)
    .lateral()
)
_FAILURES = (
    select(_f.id, _f.failed_at, _f.lane, _f.cause, _f.event_id, _f.source, _f.about, _f.doubts)
    .add_columns(_f.too_late_at)
    .order_by(_f.failed_at, _f.id)
    .limit(BATCH)
)


async def in_batches(
    tx: Tx, condition: ColumnElement[bool], *, lock: bool
) -> AsyncIterator[Sequence[Candidate]]:
    """Oldest first: retried work keeps its order, and two operators' locks can't deadlock."""
    matching = _FAILURES.where(condition)
    rest = matching = matching.with_for_update() if lock else matching
    while True:
        chosen = rest.subquery("batch")
        joined = select(chosen, _DELIVERY).outerjoin_from(chosen, _DELIVERY, true())
        rows = await tx.execute(joined.order_by(chosen.c.failed_at, chosen.c.id))
        if not (batch := [Candidate(*row) for row in rows.all()]):
            return
        yield batch
        last = batch[-1]
        rest = matching.where(
            _f.failed_at >= last.failed_at, (_f.failed_at > last.failed_at) | (_f.id > last.id)
        )


async def circumstances(tx: Tx, catalog: Catalog) -> tuple[Project | None, datetime]:
    """The live definitions, which an alarm may precede, and the time."""
    try:
        present = await catalog.present(tx)
    except NothingApplied:
        return None, (await tx.execute(select(func.now()))).scalar_one()
    return present.project, present.now
