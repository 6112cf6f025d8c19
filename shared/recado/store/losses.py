"""The pending work and the choices that a new version would leave behind."""

from collections import Counter
from collections.abc import AsyncIterator, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Row, text

from recado.definitions import Project
from recado.definitions.changes import is_empty, name_in
from recado.definitions.renames import Noun
from recado.rules.consent import CATEGORY
from recado.rules.runs import ACTIVE
from recado.store.sql import Tx
from recado.store.versions import Catalog

_CHOOSERS = text("SELECT count(DISTINCT recipient_id) FROM preferences WHERE notification = :scope")
# A queued message isn't counted: it is sent from the version that planned it.
_WORK = text("""
    SELECT failed, about ->> 'notification' AS notification, about ->> 'channel' AS channel,
           about ->> 'job' AS job, about ->> 'flow' AS flow, count(*) AS items
    FROM (SELECT false AS failed, about FROM tasks
          WHERE kind IN ('notification', 'job') OR kind = 'run' AND payload ->> 'do' = 'start'
          UNION ALL SELECT true, about FROM failures) AS work
    GROUP BY 1, 2, 3, 4, 5
""")
_RUNS = text(f"""
    SELECT version, flow, count(*) FROM runs r
    WHERE mode <> 'test' AND (status IN {ACTIVE}
        OR status = 'failed' AND EXISTS (SELECT FROM failures WHERE id = r.id))
    GROUP BY 1, 2
""")
_TRACKED = text("""
    SELECT count(*) FROM tracked WHERE expiry = :name AND NOT cancelled AND stage >= interval '0'
""")
_FLOW_SETTINGS = text("SELECT paused, retention IS NOT NULL FROM flow_settings WHERE flow = :name")
_PAUSED_SCHEDULE = text("SELECT paused FROM schedules WHERE name = :name")


@dataclass(frozen=True, slots=True)
class Loss:
    change: str
    lost: Sequence[str]


async def losses(tx: Tx, catalog: Catalog, live: Project, new: Project) -> list[Loss]:
    survey = _Survey(tx, catalog, live, new)
    found = [
        Loss(change, lost)
        for part in (survey.notifications, survey.categories, survey.flows, survey.others)
        async for change, items in part()
        if (lost := [item for item in items if item])
    ]
    if is_empty(new) and not is_empty(live):
        found.append(Loss("every definition is removed", ["whatever events come from now on"]))
    return found


_Findings = AsyncIterator[tuple[str, list[str | None]]]


@dataclass
class _Survey:
    """It reads the large tables once, and only if something is removed."""

    tx: Tx
    catalog: Catalog
    live: Project
    new: Project
    _work: Sequence[Row[*tuple[Any, ...]]] | None = None
    _runs: Counter[tuple[str, str]] | None = None

    async def notifications(self) -> _Findings:
        for name, was in self.live.notifications.items():
            names = self.live.renames.names("notification", name)
            if (kept := self.new.notification_called(name)) is None:
                yield (
                    f"notification {name} is removed",
                    [
                        await self._choices(was.stored_as),
                        *await self._messages(names),
                        _counted(
                            await self._runs_with("notification", names), "run", "that may send it"
                        ),
                    ],
                )
                continue
            for channel in was.channels:
                if channel not in kept.channels:
                    yield (
                        f"notification {name} loses {channel}",
                        await self._messages(names, channel),
                    )
            category = was.category and name_in(self.new, "category", was.category)
            if category and category != kept.category and not (was.critical or kept.critical):
                choices = await self._choices(f"{CATEGORY}{was.category_stored_as}")
                yield f"notification {name} leaves the category {was.category}", [choices]

    async def categories(self) -> _Findings:
        for name, stored_as in self._removed("category"):
            yield f"category {name} is removed", [await self._choices(CATEGORY + stored_as)]

    async def flows(self) -> _Findings:
        for name, stored_as in self._removed("flow"):
            names = self.live.renames.names("flow", name)
            starts = await self._count("flow", names, failed=False)
            lost = [_counted(starts, "run", "queued to start")]
            if self._adds("flow"):
                settings = (await self.tx.execute(_FLOW_SETTINGS, {"name": stored_as})).first()
                paused, has_retention = settings or (False, False)
                lost += ["its pause"] * paused + ["its retention"] * has_retention
                if self.live.flows[name].unique:
                    runs = _counted(await self._runs_with("flow", names), "active run")
                    lost.append(runs and f"the unique keys of {runs}")
            yield f"flow {name} is removed", lost

    async def others(self) -> _Findings:
        for name, stored_as in self._removed("schedule") if self._adds("schedule") else ():
            paused = await self.tx.scalar(_PAUSED_SCHEDULE, {"name": stored_as})
            yield f"schedule {name} is removed", ["its pause"] if paused else []
        for name, stored_as in self._removed("expiry"):
            items = await self.tx.scalar(_TRACKED, {"name": stored_as})
            yield f"expiry {name} is removed", [_counted(items, "tracked item")]
        for name in (each for n, job in self.live.jobs.items() for each in (n, *job.renamed_from)):
            if name_in(self.new, "job", name) is None:
                yield (
                    f"job {name} is removed",
                    [
                        _counted(await self._count("job", [name], failed=False), "queued job"),
                        _counted(await self._count("job", [name], failed=True), "failure"),
                        _counted(
                            await self._runs_with("job", [name]), "run", "that may dispatch it"
                        ),
                    ],
                )

    def _removed(self, noun: Noun) -> Iterator[tuple[str, str]]:
        for name in sorted(self.live.defined[noun]):
            if name_in(self.new, noun, name) is None:
                yield name, self.live.renames.stored_as(noun, name)

    def _adds(self, noun: Noun) -> bool:
        """Whether a removal may be a rename. If not, a pause has nothing left to hold back."""
        kept = {name_in(self.new, noun, name) for name in self.live.defined[noun]}
        return any(name not in kept for name in self.new.defined[noun])

    async def _choices(self, scope: str) -> str | None:
        people = await self.tx.scalar(_CHOOSERS, {"scope": scope})
        noun = "person" if people == 1 else "people"
        return f"the choices of {people:,} {noun}" if people else None

    async def _messages(self, names: Sequence[str], channel: str | None = None) -> list[str | None]:
        held = await self._count("notification", names, failed=False)
        failed = await self._count("notification", names, failed=True, channel=channel)
        kinds = "delay, digest or fan-out" if held == 1 else "delays, digests or fan-outs"
        return [f"{held:,} {kinds}" if held else None, _counted(failed, "failure")]

    async def _count(
        self, noun: str, names: Sequence[str], *, failed: bool, channel: str | None = None
    ) -> int:
        if self._work is None:
            self._work = (await self.tx.execute(_WORK)).all()
        return sum(
            row.items
            for row in self._work
            if row.failed == failed
            and getattr(row, noun) in names
            and (channel is None or row.channel in (channel, None))
        )

    async def _runs_with(self, noun: str, names: Sequence[str]) -> int:
        """The runs that may go on, and whose own version of their flow uses one of these."""
        if self._runs is None:
            self._runs = Counter()
            for version, flow, runs in (await self.tx.execute(_RUNS)).all():
                used = _used_by(await self.catalog.project(self.tx, version), flow)
                self._runs.update(dict.fromkeys({("flow", flow), *used}, runs))
        return sum(self._runs[noun, name] for name in names)


def _used_by(project: Project, flow: str) -> set[tuple[str, str]]:
    """The notifications and jobs of a flow and of its subflows."""
    used, flows = set(), [flow]
    for name in flows:
        for step in (node.step for node in project.flows[name].walk()):
            if step.notify:
                used.add(("notification", step.notify.name))
            if step.job:
                used.add(("job", step.job.name))
            if step.subflow and step.subflow.flow not in flows:
                flows.append(step.subflow.flow)
    return used


def _counted(count: int, noun: str, *more: str) -> str | None:
    return " ".join([f"{count:,}", noun if count == 1 else f"{noun}s", *more]) if count else None
