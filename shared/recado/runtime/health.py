"""`/healthz`, `/readyz` and `/metrics`, the same on every service."""

import time
from contextvars import ContextVar
from datetime import timedelta
from functools import partial

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from recado.runtime.metrics import STALLED, STUCK_LOOPS
from recado.runtime.readiness import Readiness
from recado.runtime.stalls import Stalls


class Health:
    """Alive while every loop turns; ready while `Readiness` says so and no loop keeps failing.

    A loop that is waiting out an outage still turns: restarting it would mend nothing. Kafka
    decides neither, since the inbox and the lanes work without it.
    """

    def __init__(self, stuck_after: timedelta, stalls: Stalls | None = None) -> None:
        self.stalls = stalls or Stalls(stuck_after)
        self._limit = stuck_after.total_seconds()
        self._deadlines: dict[str, float] = {}
        self._caller = ContextVar("loop", default="")

    def beat(self, loop: str, rest: float = 0) -> None:
        """The calling task is that loop's, and may now sleep for `rest` seconds."""
        self._caller.set(loop)
        self.stalls.enter(loop)
        self._deadlines[loop] = time.monotonic() + rest + self._limit

    def beat_caller(self) -> None:
        """For the loop that is waiting for Postgres. It says nothing about any other."""
        if loop := self._caller.get():
            self.beat(loop)

    def loops(self) -> list[str]:
        return sorted(self._deadlines)

    def stuck(self) -> list[str]:
        return [loop for loop in self.loops() if self._deadlines[loop] < time.monotonic()]

    def routes(self, readiness: Readiness) -> list[Route]:
        return [
            Route("/healthz", self._alive),
            Route("/readyz", partial(self._ready, readiness)),
            Route("/metrics", self._metrics),
        ]

    async def _alive(self, _: Request) -> Response:
        if stuck := self.stuck():
            return PlainTextResponse(f"stuck: {', '.join(stuck)}", 503)
        return PlainTextResponse("ok")

    async def _ready(self, readiness: Readiness, _: Request) -> Response:
        # This stops the rollout of a bad release. A restart would only stop the other loops too.
        if failing := [s for s in self.stalls.current() if s.cause == "failing"]:
            return PlainTextResponse("\n".join(f"{s.loop}: {s.reason}" for s in failing), 503)
        if reason := await readiness.why_not():
            return PlainTextResponse(reason, 503)
        return PlainTextResponse("ok")

    async def _metrics(self, _: Request) -> Response:
        STUCK_LOOPS.set(len(self.stuck()))
        STALLED.clear()
        stalls = {stall.loop: (stall.cause, stall.seconds) for stall in self.stalls.current()}
        for loop in self.loops():
            cause, seconds = stalls.get(loop, ("none", 0))
            STALLED.labels(loop, cause).set(seconds)
        return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)
