"""Jobs: typed functions in a project's jobs.py, which the workflow service runs."""

import asyncio
import inspect
from collections.abc import Callable, Coroutine, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any, Generic, NotRequired, ParamSpec, get_type_hints, overload
from uuid import uuid4

from pydantic import ConfigDict, TypeAdapter, ValidationError, with_config
from pydantic_core import from_json
from typing_extensions import TypedDict

from recado import client
from recado.messages.jobs import Queue
from recado.messages.text import BadInput
from recado.rules import jobs as rules
from recado.rules.jobs import Span

P = ParamSpec("P")

running: ContextVar[str] = ContextVar("running")


def current_id() -> str:
    """The running job's id. It is the same on every try, so it makes a good idempotency key."""
    return running.get()


@dataclass(frozen=True, slots=True)
class Failure:
    """What a `failed` hook is told."""

    id: str
    name: str
    args: Mapping[str, Any]
    """As JSON, and not masked."""
    error: str
    tries: int


Hook = Callable[[Failure], object]


@dataclass(frozen=True)
class Job(Generic[P]):
    function: Callable[P, Any]
    queue: str
    tries: int
    backoff: Sequence[float]
    timeout: float
    failed: Hook | None
    renamed_from: Sequence[str] = ()
    delay: float = field(default=0, kw_only=True)
    key: str | None = field(default=None, kw_only=True)

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def names(self) -> Sequence[str]:
        """All that it answers to. Keys count under the first, so a rename runs nothing twice."""
        return (*self.renamed_from, self.name)

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> Any:
        """The plain function."""
        return self.function(*args, **kwargs)

    def using(
        self, *, delay: Span | None = None, queue: Queue | None = None, key: str | None = None
    ) -> "Job[P]":
        """The job, to dispatch later or elsewhere. Dispatches with the same `key` run it once."""
        changed = replace(
            self,
            delay=self.delay if delay is None else rules.seconds(delay, "delay"),
            queue=rules.known_queue(queue or self.queue),
            key=self.key if key is None else key,
        )
        vars(changed)["_arguments"] = self._arguments
        return changed

    def dispatch(self, *args: P.args, **kwargs: P.kwargs) -> str:
        """Return the job's id once Kafka has it. Raises as `recado.client.publish` does."""
        job_id, outgoing = self._outgoing(args, kwargs)
        client.send(outgoing)
        return job_id

    async def adispatch(self, *args: P.args, **kwargs: P.kwargs) -> str:
        job_id, outgoing = self._outgoing(args, kwargs)
        await client.asend(outgoing)
        return job_id

    def run_now(self, *args: P.args, **kwargs: P.kwargs) -> Any:
        """Run it here, once, and return its result. No timeout or `failed` hook applies."""
        return self.run_as(str(uuid4()), self._as_sent(args, kwargs))

    def run_as(self, job_id: str, args: Mapping[str, Any]) -> Any:
        token = running.set(job_id)
        try:
            result = self.function(**self.validated(args))  # type: ignore[call-arg]
            return _completed(result) if inspect.iscoroutine(result) else result
        finally:
            running.reset(token)

    def validated(self, args: Mapping[str, Any]) -> dict[str, Any]:
        """Arguments that came as JSON, as the types that the function names. Raises `BadInput`."""
        try:
            return self._arguments.validate_python(args)
        except ValidationError as error:
            flaws = (f"`{'.'.join(map(str, e['loc']))}`: {e['msg']}" for e in error.errors()[:10])
            raise BadInput(f"bad arguments for `{self.name}`: {'; '.join(flaws)}") from None

    @cached_property
    def _arguments(self) -> TypeAdapter[dict[str, Any]]:
        hints = get_type_hints(self.function, include_extras=True)
        fields: dict[str, Any] = {}
        config = ConfigDict(extra="forbid")
        for name, parameter in inspect.signature(self.function).parameters.items():
            if parameter.kind is parameter.VAR_KEYWORD:
                config["extra"] = "allow"
            else:
                hint = hints.get(name, Any)
                fields[name] = hint if parameter.default is parameter.empty else NotRequired[hint]
        return TypeAdapter(with_config(config)(TypedDict("Arguments", fields)))  # type: ignore[operator]

    def _as_sent(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
        positional = inspect.signature(self.function).bind_partial(*args).arguments if args else {}
        sent: dict[str, Any] = from_json(
            client.as_json(dict(**positional, **kwargs), "the arguments")
        )
        return sent

    def _outgoing(
        self, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> tuple[str, client.Outgoing]:
        self.validated(sent := self._as_sent(args, kwargs))
        job_id = str(uuid4()) if self.key is None else rules.named_id(self.names[0], self.key)
        due_at = datetime.now(UTC) + timedelta(seconds=self.delay) if self.delay else None
        value = client.as_json(rules.command(job_id, self.name, sent, due_at), "the job")
        return job_id, (self.queue, value, None)


@overload
def job(function: Callable[P, Any], /) -> Job[P]: ...
@overload
def job(
    *,
    queue: Queue = ...,
    tries: int = ...,
    backoff: Span | Sequence[Span] = ...,
    timeout: Span = ...,
    failed: Hook | None = ...,
    renamed_from: str | Sequence[str] = ...,
) -> Callable[[Callable[P, Any]], Job[P]]: ...
def job(
    function: Callable[..., Any] | None = None,
    /,
    *,
    queue: Queue = "default",
    tries: int = rules.TRIES,
    backoff: Span | Sequence[Span] = rules.BACKOFF,
    timeout: Span = rules.TIMEOUT,
    failed: Hook | None = None,
    renamed_from: str | Sequence[str] = (),
) -> Any:
    """Make a function, sync or async, a job. `tries` counts the first attempt too."""

    def declare(function: Callable[P, Any]) -> Job[P]:
        return Job(
            function,
            rules.known_queue(queue),
            rules.checked_tries(tries),
            rules.checked_backoff(backoff),
            rules.checked_timeout(timeout),
            failed,
            rules.checked_old_names(renamed_from),
        )

    return declare(function) if function else declare


def _completed(work: Coroutine[Any, Any, Any]) -> Any:
    # On another thread, because this one may be running a loop already.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(copy_context().run, asyncio.run, work).result()
