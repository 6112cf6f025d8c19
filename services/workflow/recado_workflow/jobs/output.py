"""What a job process prints, on its way to the service's own output."""

import asyncio
import os
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress

from recado.rules.secrets import mask_copies, mask_text, secrets_in
from recado_workflow.jobs.calls import Call

_CHUNK = 1 << 16
_MOST_CHUNKS = 16
"""More than a pipe holds, and few enough that a job which never stops can't hold up the service."""
_LONGEST_LINE = 1 << 20


class Output:
    """Pipes, so that what a job's libraries and subprocesses write is masked too."""

    def __init__(self, listed: Callable[[], Collection[str]]) -> None:
        self._listed = listed
        self._targets: dict[int, int] = {}
        self._unended: dict[int, bytes] = {}
        self._calls: Sequence[Call] = ()
        self._secrets: list[str] | None = None

    def pipe_to(self, target: int) -> int:
        """A descriptor for the process to write to, which the caller must close."""
        ours, theirs = os.pipe()
        os.set_blocking(ours, False)
        self._targets[ours], self._unended[ours] = target, b""
        asyncio.get_running_loop().add_reader(ours, self._read, ours)
        return theirs

    def expect(self, calls: Sequence[Call]) -> None:
        """Mask these calls' secrets from here on, once what the last ones printed is out."""
        self._flush()
        self._calls, self._secrets = calls, None

    def close(self) -> None:
        self._flush()
        for pipe in self._targets:
            asyncio.get_running_loop().remove_reader(pipe)
            os.close(pipe)

    def _flush(self) -> None:
        for pipe in self._targets:
            self._read(pipe)
            self._write(pipe, len(self._unended[pipe]))

    def _read(self, pipe: int) -> None:
        with suppress(BlockingIOError):
            for _ in range(_MOST_CHUNKS):
                if not (chunk := os.read(pipe, _CHUNK)):
                    asyncio.get_running_loop().remove_reader(pipe)
                    break
                self._unended[pipe] += chunk
        # Whole lines only, since `print` writes a name and its value apart.
        held = self._unended[pipe]
        self._write(pipe, len(held) if len(held) > _LONGEST_LINE else held.rfind(b"\n") + 1)

    def _write(self, pipe: int, length: int) -> None:
        if not length:
            return
        held, listed = self._unended[pipe], self._listed()
        self._unended[pipe] = held[length:]
        if self._secrets is None:  # Most jobs print nothing, and never pay for this.
            self._secrets = secrets_in([call.payload for call in self._calls], listed)
        text = mask_copies(held[:length].decode(errors="replace"), self._secrets)
        masked = "\n".join(mask_text(line, listed) for line in text.split("\n"))
        with suppress(OSError), open(self._targets[pipe], "wb", closefd=False) as target:
            target.write(masked.encode())
