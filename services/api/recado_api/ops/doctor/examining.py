"""Every check in turn. One that can't be made says so, and the others go on."""

from collections.abc import AsyncIterator, Iterator, Sequence
from datetime import datetime, timedelta

from sqlalchemy.ext.asyncio import AsyncEngine

from recado.rules.queues import Backlog
from recado.runtime.database import DatabaseError, describe
from recado.runtime.kafka import KafkaUnavailable
from recado.runtime.lag import topic_backlogs
from recado.runtime.migrate import SchemaTooOld, require_schema
from recado.runtime.offsets import Offsets
from recado.runtime.settings import Settings
from recado.store.versions import Catalog, NothingApplied
from recado_api.ops.doctor.probe import probe
from recado_api.ops.doctor.topics import describe_topics, judge_topics
from recado_api.ops.overview import Finding, Overview, overview
from recado_api.ops.overview.findings import BEHIND, clock
from recado_api.ops.schedules import ScheduleSummary, list_schedules


async def examine(
    settings: Settings, db: AsyncEngine, patience: timedelta
) -> AsyncIterator[Finding]:
    """`patience` is how long the services get to read the controlled event."""
    lags: list[Backlog] | None = None
    catalog = Catalog()
    async with Offsets(settings) as offsets:
        try:
            brokers, topics = await describe_topics(settings)
            for finding in judge_topics(settings, brokers, topics):
                yield finding
            if all(topics.values()):
                lags = await topic_backlogs(settings, offsets)
        except KafkaUnavailable as error:
            action = "Check the brokers, RECADO_KAFKA_BROKERS and the credentials."
            yield Finding("trouble", "topics", str(error), action)
        try:
            async with db.begin() as tx:
                await require_schema(tx)
                present = await catalog.present(tx)
                state = await overview(tx, timedelta(minutes=1), lags)
                schedules = await list_schedules(tx, catalog)
            says = f"Up to date, and version {present.version} of the definitions is live."
            yield Finding("ok", "schema", says)
            for finding in (*_with_good_news(state), *judge_schedules(schedules, state.at)):
                yield finding
            if lags is not None:
                for finding in await probe(settings, db, offsets, present.project, patience):
                    yield finding
        except (SchemaTooOld, NothingApplied) as error:
            yield _from_advice(error)
        except DatabaseError as error:
            says = f"Postgres is unavailable: {describe(error)}"
            yield Finding("trouble", "schema", says, "Check the server and RECADO_DATABASE_URL.")


def _from_advice(error: Exception) -> Finding:
    says, _, action = str(error).rpartition(": ")
    return Finding("trouble", "schema", f"{says.capitalize()}.", f"{action.capitalize()}.")


def _with_good_news(state: Overview) -> Iterator[Finding]:
    alive = [replica.service for replica in state.replicas if replica.alive]
    listed = sum(each.listed for each in state.failures)
    all_is_well = {
        "heartbeats": ", ".join(f"{alive.count(name)} {name}" for name in dict.fromkeys(alive)),
        "stalls": "None",
        "lag": f"Nothing has waited for {BEHIND} s",
        "paused lanes": "None",
        "failures": f"None in the last hour; {listed:,} on the failed list",
    }
    for about, says in all_is_well.items():
        found = [finding for finding in state.findings if finding.about == about]
        unknown = state.read_only or (state.locked and about in ("paused lanes", "failures"))
        yield from found or ([] if unknown else [Finding("ok", about, f"{says}.")])


def judge_schedules(schedules: Sequence[ScheduleSummary], now: datetime) -> list[Finding]:
    found = []
    for each in schedules:
        if each.paused:
            action = f"If it should run: `recado schedule resume {each.name}`."
            found.append(Finding("warning", "schedules", f"{each.name} is paused.", action))
        elif each.next_at and (now - each.next_at).total_seconds() > BEHIND:
            says = f"{each.name} was due at {clock(each.next_at)} and hasn't fired."
            action = "See that a scheduler is alive and reaches Kafka."
            found.append(Finding("trouble", "schedules", says, action))
    return found or [Finding("ok", "schedules", f"{len(schedules)} defined, none overdue.")]
