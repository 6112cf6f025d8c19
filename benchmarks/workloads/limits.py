import time
from functools import partial

from benchmarks.limit_cases import CASES, Case
from benchmarks.model import Comparison, Figures, Run, Side, Workload, expect
from benchmarks.shipped import recado, start_replicas
from benchmarks.sink import smtp_sink
from benchmarks.workers import peak_memory
from recado_cli.dev.ports import LOOPBACK

MEMORY_LIMIT_MB = 300
_SHARES = {"-tenth": 0.1, "": 1}


def at_size(case: Case, share: float, run: Run) -> Figures:
    with (
        smtp_sink() as sink,
        recado(run, "limits", RECADO_SMTP_URL=f"smtp://{LOOPBACK}:{sink.port}") as system,
    ):
        for name in case.services:
            system.start(name) if name == "api" else start_replicas(system, name, 1)
        steps = case.steps(system, share)
        next(steps)
        began = time.monotonic()
        own = next(steps, None) or {}
        seconds = time.monotonic() - began
        expect("the services that ended", [s.name for s in system.services if not s.running], [])
        return {"seconds": seconds, **own, **peak_memory(system.services)}


WORKLOAD = Workload(
    "each stated limit at its maximum, and at a tenth of it",
    sides=tuple(
        Side(
            case.name + suffix,
            partial(at_size, case, share),
            1,
            usual_rate=None,
            memory_limit_mb=MEMORY_LIMIT_MB,
            most_rounds=1,
        )
        for case in CASES
        for suffix, share in _SHARES.items()
    ),
    comparisons=tuple(
        Comparison(f"{case.name}-tenth", target=12, figure="seconds", at_most=True, side=case.name)
        for case in CASES
    ),
    note="A single round. Each case starts one replica of the services that it needs.",
)
