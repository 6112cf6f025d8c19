"""The one lane of all three queues, which are its priorities."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

import structlog

from recado.messages.ids import derive
from recado.messages.topics import JOB_QUEUES
from recado.rules.delivery import SHADOW
from recado.rules.jobs import LANE, PRIORITY
from recado.rules.outcomes import Done, Failed, Outcome, Retry
from recado.rules.retries import Again, GiveUp
from recado.rules.tasks import NewTask
from recado.runtime.lanes import Lane
from recado.runtime.service import Service
from recado.store import jobs, signals, tasks
from recado.store.sql import Tx
from recado.store.tasks import Settled, Task
from recado_workflow.jobs.calls import Call, job_policy
from recado_workflow.jobs.intake import take_jobs
from recado_workflow.jobs.pool import Pool
from recado_workflow.settings import Settings

log = structlog.get_logger()


@asynccontextmanager
async def job_lane(service: Service, settings: Settings) -> AsyncIterator[None]:
    """Run the chosen queues. No job process outlives this."""
    pool = Pool(
        settings.jobs_file,
        settings.job_processes,
        settings.job_process_lifetime,
        service.stopping,
        service.catalog.secrets,
    )

    async def attempt(task: Task) -> Outcome:
        if settings.shadow:
            return SHADOW
        outcome = asyncio.get_running_loop().create_future()
        call = task.context = Call(task.id, task.payload, task.payload["name"], outcome)
        pool.submit(call)
        await outcome
        if call.seconds is not None:
            pool.learn(call.name, call.seconds)
        return call.outcome.result()

    async def prepare(tx: Tx, _: Sequence[Task]) -> None:
        # Errors and output are masked by the `secrets:` of the versions that the catalog has seen.
        await service.catalog.present(tx)

    async def record(tx: Tx, attempts: Sequence[Settled]) -> None:
        lane.senders = pool.appetite
        await _record(service, tx, attempts)
        for each in attempts:
            if isinstance(each.outcome, Retry | Failed):
                what = "job will retry" if isinstance(each.verdict, Again) else "job failed"
                log.warning(
                    what, job=each.task.payload["name"], id=each.task.id, reason=each.reason
                )

    async def tend() -> None:
        pool.look_soon()

    lane = Lane(LANE, attempt, pool.appetite, job_policy, prepare, record)
    lane.priorities = sorted({PRIORITY[queue] for queue in settings.queues})
    if settings.queues:
        take = partial(take_jobs, service, serves_all=len(lane.priorities) == len(JOB_QUEUES))
        service.consume(JOB_QUEUES, take, group="workflow-jobs")
        service.serve(lane)
        service.every(5, "job processes", tend)
    try:
        yield
    finally:
        await pool.close()


async def _record(service: Service, tx: Tx, attempts: Sequence[Settled]) -> None:
    ended = [
        each
        for each in attempts
        if not isinstance(each.verdict, Again) and "failure" not in each.task.payload
    ]
    await jobs.record(tx, [_row(each) for each in ended])
    await signals.report_steps(tx, ended)
    if failed := [each for each in ended if isinstance(each.verdict, GiveUp)]:
        declared = (await service.catalog.present(tx)).project.jobs
        hooked = {name for name, job in declared.items() if job.has_failed_hook}
        await tasks.add(tx, [_hook(each) for each in failed if _has_hook(each.task, hooked)])


def _tries(attempt: Settled) -> int:
    return attempt.verdict.tries if isinstance(attempt.verdict, GiveUp) else attempt.task.tries + 1


def _row(attempt: Settled) -> dict[str, Any]:
    task, unless_failed = attempt.task, "done" if isinstance(attempt.outcome, Done) else "skipped"
    return {
        "id": task.id,
        "name": task.payload["name"],
        "queue": task.payload["queue"],
        "status": "failed" if isinstance(attempt.verdict, GiveUp) else unless_failed,
        "tries": _tries(attempt),
        "seconds": task.context and task.context.seconds,
    }


def _has_hook(task: Task, hooked: set[str]) -> bool:
    """The manifest answers for a job that expired without reaching a process."""
    options = task.context and task.context.options
    return bool(options.has_hook) if options else task.payload["name"] in hooked


def _hook(attempt: Settled) -> NewTask:
    """A task, committed with the failure, so that no crash comes between the two."""
    task = attempt.task
    failure = {"id": task.id, "error": attempt.reason, "tries": _tries(attempt)}
    return {
        "id": derive(task.id, "failed", task.claimed_at),
        "kind": "job",
        "lane": LANE,
        "priority": PRIORITY[task.payload["queue"]],
        "payload": {k: task.payload[k] for k in ("name", "args", "queue")} | {"failure": failure},
        "event_id": task.event_id,
        "source": task.source,
        "about": {"job": task.payload["name"], "hook_of": task.id},
    }
