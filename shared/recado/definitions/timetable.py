"""Everything that a project has on the calendar, from its three sources, and the checks on it."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from recado.definitions.jobs import JobCall
from recado.definitions.problems import Flaw, KeyPath
from recado.definitions.schedules import Schedule, Sweeping, Timing
from recado.definitions.steps import Subflow
from recado.render.errors import did_you_mean

if TYPE_CHECKING:
    from recado.definitions.project import Project

Place = tuple[str, str, KeyPath]


def schedules_of(project: "Project") -> Mapping[str, Schedule]:
    return {
        schedule.name: replace(
            schedule, stored_as=project.renames.stored_as("schedule", schedule.name)
        )
        for _, schedule in placed_schedules(project)
    }


def schedules_hold_together(project: "Project") -> Iterator[tuple[str, str, Flaw]]:
    seen, flows = set(), project.names_in("flows/")
    for (field, file, path), schedule in placed_schedules(project):
        if schedule.name in seen:
            message = f"another schedule is called `{schedule.name}`"
            yield field, file, Flaw(message, "rename one of them", path)
        seen.add(schedule.name)
        if isinstance(action := schedule.action, Subflow) and action.flow not in flows:
            advice = did_you_mean(action.flow, project.flows, f"add flows/{action.flow}.yaml")
            yield field, file, Flaw(f"there is no flow `{action.flow}`", advice, (*path, "flow"))
        for flaw in project.flaws_of(action) if isinstance(action, JobCall) else ():
            yield field, file, replace(flaw, path=(*path, "job", *flaw.path))


def placed_schedules(project: "Project") -> Iterator[tuple[Place, Schedule]]:
    zone = project.app.timezone
    for name, entry in (project.schedule_file.root if project.schedule_file else {}).items():
        action = entry.emit or entry.flow or entry.job
        assert action is not None
        schedule = Schedule(name, entry, entry.calendar(zone), action, entry.renamed_from)
        yield ("schedule_file", "schedules", (name,)), schedule
    for name, flow in project.flows.items():
        if flow.trigger and (timing := flow.trigger.schedule):
            start = Subflow.model_construct(flow=name)
            old = [f"flow:{each}" for each in flow.renamed_from]
            schedule = Schedule(f"flow:{name}", timing, timing.calendar(zone), start, old)
            yield ("flows", name, ("trigger", "schedule")), schedule
    for name, expiry in project.expiries.items():
        if sweep := expiry.sweep:
            called, plainly = sweep.name or f"{name}:expire", Timing.model_construct()
            old = [*sweep.renamed_from]
            if not sweep.name:
                old += [f"{each}:expire" for each in expiry.renamed_from]
            schedule = Schedule(called, plainly, sweep.calendar(zone), Sweeping(name), old)
            yield ("expiry_file", "expiries", (name, "sweep")), schedule
