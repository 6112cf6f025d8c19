"""Jobs for operators: what jobs.py declares, how they are going, and dispatching one."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any
from uuid import uuid4

from sqlalchemy import text

from recado.definitions.jobs import DeclaredJob, call_flaws
from recado.messages.text import BadInput
from recado.rules import jobs
from recado.rules.secrets import mask_copies
from recado.store import audit, tasks
from recado.store.sql import Tx
from recado.store.versions import Catalog
from recado_api.ops.choosing import NotFound, id_range
from recado_api.ops.masking import listed_secrets, masked_with_copies

_COUNTS = text(f"""
    SELECT name, status, count(*) FROM jobs WHERE ended_at > now() - interval '1 day' GROUP BY 1, 2
    UNION ALL
    SELECT payload ->> 'name', 'pending', count(*) FROM tasks WHERE lane = '{jobs.LANE}' GROUP BY 1
""")
_WHICH = "id BETWEEN CAST(:low AS uuid) AND CAST(:high AS uuid)"
# A job on the failed list, or being retried from it, is in two tables: the first is the news.
_FIND = text(f"""
    SELECT DISTINCT ON (id) id, name, queue, status, tries, at, seconds, reason, args, secrets
    FROM (
        SELECT 1 AS rank, id, payload ->> 'name' AS name, payload ->> 'queue' AS queue,
               CASE WHEN lease IS NULL OR due_at < now() THEN 'waiting'
                    ELSE 'running' END AS status,
               tries, CASE WHEN lease IS NULL THEN due_at END AS at, CAST(NULL AS real) AS seconds,
               reason, payload -> 'args' AS args, payload -> 'secrets' AS secrets
        FROM tasks WHERE {_WHICH} AND lane = '{jobs.LANE}'
        UNION ALL
        SELECT 2, id, payload ->> 'name', payload ->> 'queue', 'failed', tries, failed_at, NULL,
               reason, payload -> 'args', payload -> 'secrets'
        FROM failures WHERE {_WHICH} AND lane = '{jobs.LANE}'
        UNION ALL
        SELECT 3, id, name, queue, status, tries, ended_at, seconds, NULL, NULL, NULL
        FROM jobs WHERE {_WHICH}) AS found
    ORDER BY id, rank LIMIT 2
""")


@dataclass(frozen=True, slots=True)
class Summary:
    name: str
    declared: DeclaredJob | None
    """None where the live version has no such job."""
    pending: int
    done: int
    """In the last 24 hours, as is `failed`."""
    failed: int


@dataclass(slots=True)
class Detail:
    id: str
    name: str
    queue: str
    status: str
    """`waiting`, `running`, `done`, `failed`, or `skipped` in shadow mode."""
    tries: int
    """Those that have ended."""
    at: datetime | None
    """When it is due, or when it ended."""
    seconds: float | None
    reason: str | None
    args: Any
    """Masked. They are kept only while the job is pending or on the failed list."""


@dataclass(frozen=True, slots=True)
class Dispatched:
    id: str
    name: str
    queue: str
    due_at: datetime | None


async def list_jobs(tx: Tx, catalog: Catalog) -> list[Summary]:
    declared = (await catalog.present(tx)).project.jobs
    counts = {(name, status): count for name, status, count in await tx.execute(_COUNTS)}
    return [
        Summary(n, declared.get(n), *(counts.get((n, s), 0) for s in ("pending", "done", "failed")))
        for n in sorted({*declared, *(name for name, _ in counts)})
    ]


async def show(tx: Tx, catalog: Catalog, given: str) -> Detail:
    """A unique start of the id is enough."""
    bounds = id_range(given)
    rows = (await tx.execute(_FIND, bounds)).all() if bounds else []
    if len(rows) > 1:
        raise NotFound(f"the ids of several jobs start with {given!r}")
    if not rows:
        unseen = "one that was just dispatched shows once a workflow service has read it"
        raise NotFound(f"there is no job {given!r}; {unseen}")
    detail = Detail(*rows[0][:-1])
    args = mask_copies(detail.args, rows[0].secrets or ())
    detail.args = masked_with_copies(args, await listed_secrets(tx, catalog))
    return detail


async def dispatch(
    tx: Tx,
    catalog: Catalog,
    actor: str,
    name: str,
    args: dict[str, Any],
    *,
    queue: str | None = None,
    delay: str | None = None,
    key: str | None = None,
) -> Dispatched:
    """Names are checked here, and the arguments' types when the job runs."""
    present = await catalog.present(tx)
    declared = present.project.jobs
    if flaws := [f"{f.message} ({f.suggestion})" for f in call_flaws(name, args, declared)]:
        raise (BadInput if name in declared else NotFound)("; ".join(flaws[:10]))
    first_name = (*declared[name].renamed_from, name)[0]
    job_id = str(uuid4()) if key is None else jobs.named_id(first_name, key)
    queue = queue or declared[name].queue
    due_at = present.now + timedelta(seconds=jobs.seconds(delay, "delay")) if delay else None
    message = jobs.dispatch(job_id, name, args, queue=queue, due_at=due_at)
    await tasks.add(tx, [message])
    await tasks.announce(tx, [message["lane"]])
    await audit.record(tx, actor, "job.dispatch", job=name, id=job_id)
    return Dispatched(job_id, name, queue, due_at)
