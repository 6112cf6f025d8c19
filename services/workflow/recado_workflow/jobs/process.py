"""The service's side of one job process."""

import asyncio
import os
import signal
import sys
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from pydantic_core import from_json, to_json

from recado_workflow.jobs.calls import Call, Options, read_options
from recado_workflow.jobs.output import Output

SLICE = 0.05
"""A process starts no more of a batch after this long, and the rest goes to the others."""

_LOAD_TIMEOUT = 60
_EXIT_TIMEOUT = 2
# With -P, no file in the working folder can stand in for a module of ours.
_COMMAND = (sys.executable, "-PBu", "-m", "recado_workflow.jobs.child")


class JobProcess:
    """It tells `changed` when it may take work, and gives `returned` the calls it didn't start."""

    def __init__(
        self,
        changed: Callable[[], None],
        returned: Callable[[Sequence[Call]], None],
        output: Output,
    ) -> None:
        self.jobs: dict[str, Options] | None = None
        """Known once jobs.py is loaded."""
        self.error: str | None = None
        """Why it never was."""
        self.idle = False
        self.leaving = False
        self.has_worked = False
        self.born = self.since = time.monotonic()
        """`since` is when its present job, or its rest, began."""
        self._changed, self._returned = changed, returned
        self._output = output
        self._calls: deque[Call] = deque()
        self._unread = b""
        self._until = 0.0
        self._timer: asyncio.TimerHandle | None = None
        self._timed_out: Call | None = None
        self._replies = -1
        self._process: asyncio.subprocess.Process

    async def run(self, file: Path) -> None:
        """Its whole life. Cancelling kills it, with whatever it started."""
        with ExitStack() as cleanup:
            try:
                await self._start(file, cleanup)
            except OSError as error:
                self.error = f"no process could be started: {error}"
                return
            self._set_timer(_LOAD_TIMEOUT, self._kill)
            try:
                await self._process.wait()
            finally:
                self.idle, self.leaving = False, True
                self._kill()
                status = await self._process.wait()
                self._read()
                self._set_timer(0, None)
        self._account_for(status)

    def give(self, calls: Sequence[Call]) -> None:
        assert self._process.stdin
        self.idle, self.has_worked, self.since = False, True, time.monotonic()
        self._until = self.since + SLICE
        self._calls.extend(calls)
        self._output.expect(calls)
        if not self._process.stdin.is_closing():
            self._process.stdin.write(to_json((self._until, [c.as_sent() for c in calls])) + b"\n")
        self._set_timer(SLICE, self._watch)

    def retire(self) -> None:
        """Have an idle process exit, which lets its `atexit` functions run."""
        assert self._process.stdin
        self.idle, self.leaving = False, True
        self._process.stdin.close()
        self._set_timer(_EXIT_TIMEOUT, self._kill)

    async def _start(self, file: Path, cleanup: ExitStack) -> None:
        with ExitStack() as theirs:
            self._replies, replying = os.pipe()
            cleanup.callback(os.close, self._replies)
            theirs.callback(os.close, replying)
            lifeline, held = os.pipe()
            cleanup.callback(os.close, held)
            theirs.callback(os.close, lifeline)
            cleanup.callback(self._output.close)
            theirs.callback(os.close, stdout := self._output.pipe_to(1))
            theirs.callback(os.close, stderr := self._output.pipe_to(2))
            self._process = await asyncio.create_subprocess_exec(
                *(*_COMMAND, str(file), str(replying), str(lifeline)),
                stdin=asyncio.subprocess.PIPE,
                stdout=stdout,
                stderr=stderr,
                pass_fds=(replying, lifeline),
                start_new_session=True,
            )
        assert self._process.stdin
        cleanup.callback(self._process.stdin.close)
        os.set_blocking(self._replies, False)
        asyncio.get_running_loop().add_reader(self._replies, self._read)
        cleanup.callback(asyncio.get_running_loop().remove_reader, self._replies)

    def _read(self) -> None:
        with suppress(BlockingIOError):
            while chunk := os.read(self._replies, 1 << 16):
                self._unread += chunk
            asyncio.get_running_loop().remove_reader(self._replies)
        *lines, self._unread = self._unread.split(b"\n")
        if lines:
            self.since = time.monotonic()
        for said in map(from_json, lines):
            if type(said) is list:
                self._calls.popleft().answer(*said)
            elif said is None:
                self._take_back(0)
                self._rest()
            elif "error" in said:
                self.error = said["error"]
            else:
                self.jobs = {name: read_options(**each) for name, each in said["jobs"].items()}
                self._rest()

    def _rest(self) -> None:
        self._set_timer(0, None)
        self.idle = not self.leaving
        self._changed()

    def _watch(self) -> None:
        """Once the slice is over, only the first call without a reply can still be running."""
        slice_is_over = time.monotonic() >= self._until
        self._read()
        if self.idle:
            return
        if not slice_is_over:
            self._set_timer(0.002, self._watch)
            return
        self._take_back(1)
        left = self.since + (self._calls[0].timeout if self._calls else 1) - time.monotonic()
        if left > 0:
            self._set_timer(min(left, 1), self._watch)
            self._changed()
        else:
            self._timed_out = self._calls[0] if self._calls else None
            self._kill()

    def _take_back(self, kept: int) -> None:
        if unstarted := [self._calls.pop() for _ in range(len(self._calls) - kept)]:
            self._returned(unstarted[::-1])

    def _account_for(self, status: int) -> None:
        how = f"exited with status {status}"
        if status < 0:
            how = f"was ended by signal {-status} ({signal.strsignal(-status)})"
        if self.jobs is None:
            slow = time.monotonic() - self.born >= _LOAD_TIMEOUT
            self.error = self.error or (
                f"importing it took over {_LOAD_TIMEOUT} s" if slow else f"its process {how}"
            )
        elif self._calls:
            call, why = self._calls.popleft(), f"its process {how}"
            if call is self._timed_out:
                why = f"it was stopped at its timeout of {call.timeout:g} s"
            call.answer("error", time.monotonic() - self.since, why)
            self._take_back(0)

    def _kill(self) -> None:
        self.leaving = True
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)

    def _set_timer(self, seconds: float, then: Callable[[], None] | None) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_later(seconds, then) if then else None
