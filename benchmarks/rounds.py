"""Runs a workload's sides turn and turn about, and takes their medians."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import median

from benchmarks.model import BadRun, Figures, Kept, Run, Side
from recado_cli.dev.errors import CannotStart
from recado_cli.dev.servers import Servers

AIM_SECONDS = 6.5
LEAST_SECONDS = 5
LEAST_COUNT = 100


@dataclass(slots=True)
class Result:
    side: Side
    missing: list[str]
    error: str | None = None
    runs: list[Figures] = field(default_factory=list)

    @property
    def figures(self) -> Figures:
        """Medians, but the highest memory. A side that ever failed has none."""
        names = {} if self.error else dict.fromkeys(name for run in self.runs for name in run)
        values = {name: [run[name] for run in self.runs if name in run] for name in names}
        return {name: (max if name == "memory_mb" else median)(values[name]) for name in names}


@dataclass(slots=True)
class Session:
    servers: Servers
    kept: Kept
    rounds: int
    scale: float
    on_run: Callable[[Side, Figures], None]
    _earlier: dict[object, Result] = field(default_factory=dict)

    def take_turns(self, sides: Sequence[Side]) -> list[Result]:
        """A side that an earlier workload has measured keeps those figures."""
        results = [self._result(side) for side in sides]
        for number in range(self.rounds):
            for result in results:
                side = result.side
                enough = len(result.runs) > number or len(result.runs) == side.most_rounds
                if enough or result.missing or result.error:
                    continue
                like = results[-1] if side.size > 1 else result
                rate = like.figures.get("rate", side.usual_rate)
                try:
                    result.runs.append(
                        self._measure(side, 0)
                        if rate is None
                        else self._long_enough_run(side, rate * side.size)
                    )
                    self.on_run(side, result.runs[-1])
                except (BadRun, CannotStart, AssertionError) as error:  # The harness asserts.
                    result.error = str(error)
        return results

    def _result(self, side: Side) -> Result:
        key = side.measure, side.processes
        earlier = self._earlier.setdefault(key, Result(side, side.missing()))
        return earlier if earlier.side is side else replace(earlier, side=side)

    def _long_enough_run(self, side: Side, rate: float) -> Figures:
        """A run that ends too soon only sizes the next."""
        aim = AIM_SECONDS * self.scale
        count = max(LEAST_COUNT, round(rate * aim))
        while True:
            figures = self._measure(side, count)
            if figures["seconds"] >= LEAST_SECONDS * self.scale:
                return {"items": count, **figures}
            count = round(count * min(10, aim / figures["seconds"]))

    def _measure(self, side: Side, count: int) -> Figures:
        with tempfile.TemporaryDirectory(prefix="recado-bench-") as folder:
            return side.measure(Run(self.servers, self.kept, Path(folder), count, side.processes))
