"""Asking for a job, and the task that it becomes."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

from pydantic_core import to_json

from recado.messages.ids import derive
from recado.messages.jobs import MAX_JSON_BYTES, Dispatch
from recado.messages.text import BadInput
from recado.messages.topics import JOB_QUEUES
from recado.rules import outbox
from recado.rules.durations import parse_duration
from recado.rules.tasks import NewTask

LANE = "jobs"
PRIORITY = {queue: priority for priority, queue in enumerate(JOB_QUEUES)}

TRIES = 3
BACKOFF = ("2s", "15s", "1m")
TIMEOUT = "90s"
_MOST_TRIES = 100
_LONGEST = timedelta(days=366)

Span = str | float | timedelta
"""Such as "5m", or a number of seconds."""


def dispatch(
    job_id: str,
    name: str,
    args: object,
    *,
    queue: str | None = None,
    due_at: datetime | None = None,
    event_id: str | None = None,
    source: str | None = None,
) -> NewTask:
    """The outbox message that asks for the job, whose id is a UUID. Raises `BadInput`."""
    value = command(job_id, name, args, due_at)
    if event_id:
        value |= {"event_id": event_id, "source": source}
    # Not the job's own id: its task may be added while this one is still being settled.
    return outbox.message(message_id(job_id), known_queue(queue or "default"), value)


def message_id(job_id: str) -> str:
    return derive("dispatch", job_id)


def named_id(name: str, key: str) -> str:
    """The id of the one job of this name that a caller's key stands for."""
    return derive("job", name, key)


def command(job_id: str, name: str, args: object, due_at: datetime | None) -> dict[str, Any]:
    value = {"id": job_id, "name": name, "args": dict(checked_args(args))}
    return value | {"due_at": due_at.isoformat()} if due_at else value


def checked_args(args: object) -> Mapping[str, Any]:
    if not isinstance(args, Mapping):
        raise BadInput("a job's `args` must be a map")
    if (size := len(to_json(args))) > MAX_JSON_BYTES:
        raise BadInput(f"the arguments are {size:,} bytes, over the limit of {MAX_JSON_BYTES:,}")
    return args


def task(asked: Dispatch, queue: str) -> NewTask:
    return {
        "id": asked.id,
        "kind": "job",
        "lane": LANE,
        "priority": PRIORITY[queue],
        "payload": {"name": asked.name, "args": asked.args, "queue": queue},
        "due_at": asked.due_at,
        "event_id": asked.event_id,
        "source": asked.source,
        "about": {"job": asked.name},
    }


def known_queue(queue: object) -> str:
    if queue not in JOB_QUEUES:
        raise BadInput(f"there is no queue {queue!r}: choose one of {', '.join(JOB_QUEUES)}")
    return str(queue)


def checked_tries(tries: object) -> int:
    if type(tries) is not int or not 1 <= tries <= _MOST_TRIES:
        raise BadInput(f"`tries` must be a whole number from 1 to {_MOST_TRIES}")
    return tries


def checked_old_names(given: object) -> tuple[str, ...]:
    names = tuple(given) if isinstance(given, list | tuple) else (given,)
    if not all(isinstance(name, str) and name.isidentifier() for name in names):
        raise BadInput("`renamed_from` must be the function's old name, or a list of them")
    return names


def seconds(span: object, option: str) -> float:
    value = parse_duration(span) if isinstance(span, str) else span
    value = value.total_seconds() if isinstance(value, timedelta) else value
    if not isinstance(value, int | float) or not 0 <= value <= _LONGEST.total_seconds():
        raise BadInput(f'`{option}` must be a duration of up to a year, such as "5m" or 300')
    return float(value)


def checked_timeout(timeout: object) -> float:
    if not (limit := seconds(timeout, "timeout")):
        raise BadInput("`timeout` must be more than zero")
    return limit


def checked_backoff(backoff: object) -> list[float]:
    spans: Sequence[object] = backoff if isinstance(backoff, list | tuple) else [backoff]
    return [seconds(span, "backoff") for span in spans] or [0]
