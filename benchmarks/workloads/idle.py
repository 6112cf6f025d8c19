import time

from benchmarks.model import Comparison, Figures, Run, Side, Workload, expect
from benchmarks.shipped import MEMORY_LIMIT_MB, recado
from benchmarks.workers import cpu_seconds, peak_memory
from recado_cli.services import SERVICES
from tests.support.waiting import wait_until

SETTLING, SECONDS = 3, 15


def with_nothing_to_do(run: Run) -> Figures:
    with recado(run, "expiries") as system:
        services = [system.start(name, wait=False) for name in SERVICES]
        for service in services:
            service.wait_ready()
        wait_until(lambda: all(system.members(name) for name in SERVICES if name != "api"))
        time.sleep(SETTLING)
        before = cpu_seconds(services)
        time.sleep(SECONDS)
        used = cpu_seconds(services) - before
        expect("the running services", sum(each.running for each in services), len(SERVICES))
        figures = {"seconds": SECONDS, "items": 0} | peak_memory(services)
        if "memory_mb" in figures:
            figures["cpu_percent"] = used / SECONDS * 100
            for name, service in zip(SERVICES, services, strict=True):
                figures[f"{name}_mb"] = peak_memory([service])["memory_mb"]
        return figures


WORKLOAD = Workload(
    "all five services with nothing to do",
    sides=(
        Side("recado", with_nothing_to_do, 1, 0, memory_limit_mb=MEMORY_LIMIT_MB, most_rounds=1),
    ),
    comparisons=(Comparison(None, target=10, figure="cpu_percent", at_most=True),),
    note=f"A single round of {SECONDS} s.",
)
