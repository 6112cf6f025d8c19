"""Every module here is a workload: it has a `WORKLOAD`, and its name is the one to ask for."""

from importlib import import_module

from benchmarks.model import Workload

# One that borrows another's figures comes right after it, while the machine is much the same.
_IN_ORDER = (
    *("inbox", "scaling", "large_inbox", "mail", "flows", "waits", "many_waits", "jobs"),
    *("latency", "many_expiries", "idle", "reads", "long_inbox", "limits"),
)


def find_workloads() -> dict[str, Workload]:
    return {name: import_module(f"{__name__}.{name}").WORKLOAD for name in _IN_ORDER}
