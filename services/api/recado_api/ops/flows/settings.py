"""The live flows, and what operators set for them. No apply changes those settings."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert

from recado.definitions import Flow
from recado.definitions.kinds import KINDS
from recado.definitions.retention import MAX_RUN_RETENTION, MIN_RUN_RETENTION
from recado.messages.text import BadInput
from recado.rules.calendar import in_words
from recado.rules.durations import parse_duration
from recado.store import audit
from recado.store.sql import Tx
from recado.store.versions import Catalog
from recado.tables.workflow import flow_settings
from recado_api.ops.live import live, named

_DAY = timedelta(days=1)
_FLOWS = next(kind for kind in KINDS if kind.field == "flows")


@dataclass(frozen=True, slots=True)
class FlowSummary:
    name: str
    events: list[str]
    schedule: str | None
    condition: str | None
    paused: bool
    retention_days: float
    """Of its production runs."""
    retention_set_by: Literal["operator", "flow", "project"]
    versions: list[int]
    """Those in which its file changed."""


async def list_flows(tx: Tx, catalog: Catalog) -> list[FlowSummary]:
    project = (await live(tx, catalog)).project
    settings = {name: rest for name, *rest in await tx.execute(select(flow_settings))}
    changes = await _changes(tx, catalog)
    summaries = []
    for name, flow in sorted(project.flows.items()):
        paused, retention = settings.get(project.renames.stored_as("flow", name), (False, None))
        trigger, timed = flow.trigger, project.schedules.get(f"flow:{name}")
        summaries.append(
            FlowSummary(
                name,
                list(trigger.event) if trigger else [],
                in_words(timed.calendar) if timed else None,
                trigger.condition.source if trigger and trigger.condition else None,
                paused,
                (retention or flow.retention or project.app.retention.runs) / _DAY,
                "operator" if retention else "flow" if flow.retention else "project",
                changes.get(name, []),
            )
        )
    return summaries


async def _changes(tx: Tx, catalog: Catalog) -> dict[str, list[int]]:
    changes = defaultdict(list)
    for version, files in (await catalog.edits(tx)).items():
        for name in filter(None, map(_FLOWS.name_of, files)):
            changes[name].append(version)
    return changes


async def live_flow(tx: Tx, catalog: Catalog, name: str) -> Flow:
    return named("flow", name, (await live(tx, catalog)).project.flows)


async def set_paused(tx: Tx, catalog: Catalog, actor: str, name: str, paused: bool) -> FlowSummary:
    """Events start no runs of a paused flow, now or later. Its runs under way go on."""
    summary = await _set(tx, catalog, name, paused=paused)
    await audit.record(tx, actor, "flow.pause" if paused else "flow.resume", flow=name)
    return summary


async def set_retention(
    tx: Tx, catalog: Catalog, actor: str, name: str, duration: str | None
) -> FlowSummary:
    """None goes back to what the definitions say."""
    period = None if duration is None else parse_duration(duration)
    if period is not None and not MIN_RUN_RETENTION <= period <= MAX_RUN_RETENTION:
        bounds = f"between {MIN_RUN_RETENTION.days} and {MAX_RUN_RETENTION.days} days"
        raise BadInput(f"runs are kept for {bounds}: write it like 30d, as `m` means minutes")
    summary = await _set(tx, catalog, name, retention=period)
    await audit.record(tx, actor, "flow.retention", flow=name, retention=duration)
    return summary


async def _set(tx: Tx, catalog: Catalog, name: str, **values: object) -> FlowSummary:
    await live_flow(tx, catalog, name)
    stored_as = (await live(tx, catalog)).project.renames.stored_as("flow", name)
    row = insert(flow_settings).values(flow=stored_as, **values)
    await tx.execute(row.on_conflict_do_update(index_elements=["flow"], set_=values))
    return next(each for each in await list_flows(tx, catalog) if each.name == name)
