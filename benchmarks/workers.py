"""Watching worker processes: their progress, memory and processor time."""

import os
import platform
import re
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from benchmarks.model import BadRun, Figures
from recado_cli.dev.processes import Process
from tests.support.system import System

STALL_SECONDS = 60

# Those of no database write the WAL and the checkpoints.
_BACKENDS = "SELECT pid FROM pg_stat_activity WHERE datname = current_database() OR datname IS NULL"


def drain(
    workers: Sequence[Process],
    progress: Callable[[], int],
    count: int,
    system: System | None = None,
    *,
    from_idle: bool = False,
) -> Figures:
    """Wait for `count` items, and give what the workers and the system's Postgres used.

    That is counted from the first finished items, to leave out the workers' start. With
    `from_idle` it is counted from now, for work that is well under way before any of it ends.
    """

    def used() -> dict[str, dict[int, float]]:
        pids = {"cpu_us": [worker.pid for worker in workers], "postgres_us": _backends(system)}
        return {name: _cpu_by_pid(each) for name, each in pids.items()}

    done, moved_at = progress(), time.monotonic()
    start = (done, used()) if from_idle else None
    while done < count:
        # Counting takes processor time from the workers, and the timing doesn't depend on it.
        time.sleep(1)
        if (seen := progress()) > done:
            done, moved_at = seen, time.monotonic()
            start = start or (done, used())
        for worker in workers:
            if not worker.running or time.monotonic() - moved_at > STALL_SECONDS:
                log = "\n".join(line[:400] for line in worker.log.splitlines()[-10:])
                raise BadRun(f"the work stopped at {done} of {count}:\n{log}")
    figures = peak_memory(workers)
    if start and start[0] < count:
        for name, now in used().items():
            if seconds := sum(cpu - start[1][name].get(pid, 0) for pid, cpu in now.items()):
                figures[name] = seconds / (count - start[0]) * 1e6
    return figures


def peak_memory(workers: Sequence[Process]) -> Figures:
    statuses = "".join(_proc(f"{worker.pid}/status") for worker in workers)
    peaks = [int(kilobytes) / 1024 for kilobytes in re.findall(r"VmHWM:\s*(\d+)", statuses)]
    return {"memory_mb": max(peaks)} if peaks else {}


def cpu_seconds(workers: Sequence[Process]) -> float:
    return sum(_cpu_by_pid(worker.pid for worker in workers).values())


def machine() -> str:
    model = re.search(r"model name\s*: (.+)", _proc("cpuinfo"))
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return (
        f"{os.cpu_count()} cores ({model[1] if model else platform.machine()}), {memory:.0f} GB, "
        f"{platform.system()}, Python {platform.python_version()}"
    )


def _backends(system: System | None) -> list[int]:
    """None where Postgres is in a container or on another machine, whose ids aren't ours."""
    rows = system.query(_BACKENDS) if system else []
    return [row["pid"] for row in rows if _proc(f"{row['pid']}/comm") == "postgres\n"]


def _cpu_by_pid(pids: Iterable[int]) -> dict[int, float]:
    stats = {pid: _proc(f"{pid}/stat").rpartition(")")[2].split() for pid in pids}
    ticks = os.sysconf("SC_CLK_TCK")
    return {pid: (int(stat[11]) + int(stat[12])) / ticks for pid, stat in stats.items() if stat}


def _proc(path: str) -> str:
    """Empty once the process has ended, and off Linux."""
    try:
        return Path("/proc", path).read_text()
    except (FileNotFoundError, ProcessLookupError):
        return ""
