"""A job process: the only place where jobs.py is imported.

It writes a line of JSON for each thing that it has to say: first its jobs' options or why it has
none, then for each batch on its standard input the calls' replies, and `null` at the batch's end.
"""

import asyncio
import fcntl
import importlib.util
import inspect
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Mapping
from contextvars import copy_context
from pathlib import Path
from typing import Any, BinaryIO

from pydantic_core import PydanticSerializationError, from_json, to_json

from recado.jobs import Failure, Job, running
from recado.messages.jobs import MAX_JSON_BYTES
from recado.messages.text import BadInput, load_json, storable

_PLUMBING = ("__main__", "asyncio.", "importlib.", "_frozen_importlib")
_MOST_FRAMES = 8
_LONGEST_MESSAGE = 20_000
_DEEPEST = 199  # With the reply around it, as deep as the service reads.


def main(file: Path, replies_fd: int, lifeline: int) -> None:
    _die_with_service(lifeline)
    # Jobs and the programs that they start must not find the protocol's streams.
    batches, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(replies_fd, "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.set_inheritable(replies_fd, False)
    try:
        jobs = _load(file)
    except BaseException as error:
        _say(replies, to_json({"error": _describe(error)}))
        return
    _say(replies, to_json({"jobs": {name: _options(job) for name, job in jobs.items()}}))
    pid = os.getpid()
    with asyncio.Runner() as runner:
        for line in batches:
            until, calls = from_json(line)
            for call in calls:
                reply = _answer(jobs, runner, *call)
                if os.getpid() != pid:  # The job forked, and its copy mustn't answer too.
                    os._exit(0)
                _say(replies, reply)
                # After the reply, never before: the service relies on that to take calls back.
                if time.monotonic() >= until:
                    break
            _say(replies, b"null")


def _die_with_service(lifeline: int) -> None:
    """Kill the process group when the pipe's other end closes, however the service ends."""
    if sys.platform == "linux":
        # The kernel does it, so it works even while a job holds the interpreter's lock.
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpgrp())
        fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)

    def watch() -> None:
        os.read(lifeline, 1)
        os.killpg(0, signal.SIGKILL)

    threading.Thread(target=watch, daemon=True).start()
    # A service manager may signal every process at once, and running jobs have their grace.
    signal.signal(signal.SIGTERM, lambda *_: None)
    os.register_at_fork(after_in_child=lambda: signal.signal(signal.SIGTERM, signal.SIG_DFL))


def _load(file: Path) -> dict[str, Job[...]]:
    sys.path.insert(0, str(file.parent))
    spec = importlib.util.spec_from_file_location(file.stem, file)
    if not (spec and spec.loader):
        raise ImportError("its name must end in .py")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    jobs = [each for each in vars(module).values() if isinstance(each, Job)]
    return {name: job for job in jobs for name in job.names}


def _options(job: Job[...]) -> dict[str, Any]:
    limits = {"tries": job.tries, "backoff": job.backoff, "timeout": job.timeout}
    return limits | {"has_hook": job.failed is not None}


def _answer(
    jobs: Mapping[str, Job[...]],
    runner: asyncio.Runner,
    job_id: str,
    name: str,
    args: dict[str, Any],
    failure: dict[str, Any] | None,
    wants_result: bool,
) -> bytes:
    """A status (`done`, `error`, or a cause that no other try can mend), seconds and a value."""
    job, began = jobs[name], time.monotonic()
    status, value = "bad_arguments", None
    running.set(job_id)
    try:
        arguments = None if failure else job.validated(args)
        status = "error"
        if failure:
            running.set(failure["id"])
            value = job.failed and job.failed(Failure(name=name, args=args, **failure))
        else:
            value = job.function(**arguments or {})
        if value is not None and inspect.iscoroutine(value):
            value = runner.run(value, context=copy_context())
        status, value = _result(value) if wants_result else ("done", None)
    except BaseException as error:
        plain = status == "bad_arguments" and isinstance(error, BadInput)
        value = str(error) if plain else _describe(error)
    return to_json((status, time.monotonic() - began, value))


def _result(value: object) -> tuple[str, Any]:
    try:
        encoded = to_json(value, inf_nan_mode="null")
    except PydanticSerializationError as error:
        return "bad_result", f"its result can't be written as JSON: {error}"
    if len(encoded) > MAX_JSON_BYTES:
        size = f"{len(encoded):,} bytes, over the limit of {MAX_JSON_BYTES:,}"
        return "bad_result", f"its result is {size}"
    return "done", load_json(encoded, max_nesting=_DEEPEST)


def _describe(error: BaseException) -> str:
    """The error and its frames, innermost first. No source: that may hold credentials."""
    frames = [
        f"{Path(frame.f_code.co_filename).name}:{line} in {frame.f_code.co_name}"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if not frame.f_globals.get("__name__", "").startswith(_PLUMBING)
    ]
    if len(frames) > _MOST_FRAMES:
        frames[_MOST_FRAMES // 2 : -_MOST_FRAMES // 2] = ["…"]
    if isinstance(error, SyntaxError):
        headline = f"SyntaxError: {error}"
    else:
        headline = "".join(traceback.format_exception_only(error)).strip()[:_LONGEST_MESSAGE]
    return storable(f"{headline} (at {', from '.join(reversed(frames))})" if frames else headline)


def _say(replies: BinaryIO, line: bytes) -> None:
    replies.write(line + b"\n")
    replies.flush()


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
