"""A consuming service: a Faust app that supervises its agents, lanes and timers."""

import asyncio
import gc
import tempfile
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import faust
import structlog
from sqlalchemy.ext.asyncio import AsyncEngine
from starlette.routing import Router

from recado.rules.queues import family, lane_queue, topic_queue
from recado.runtime.breaker import Breaker
from recado.runtime.bridge import Bridge, Handler, Record
from recado.runtime.health import Health
from recado.runtime.heartbeat import Heartbeat
from recado.runtime.http import serving, stop_signal
from recado.runtime.lanes import Lane
from recado.runtime.listen import listen
from recado.runtime.logs import log_crash
from recado.runtime.readiness import Readiness
from recado.runtime.records import waits_by_topic
from recado.runtime.runner import LaneRunner
from recado.runtime.settings import Settings
from recado.runtime.stalls import Stalls, Wait
from recado.runtime.tracing import exporting
from recado.runtime.transactions import Stopping, Transactions, nap
from recado.store import parcels, tasks
from recado.store.sql import Tx
from recado.store.versions import Catalog

log = structlog.get_logger()


class Service:
    """Build it inside the running loop, say what it does, and `run` it."""

    def __init__(self, name: str, settings: Settings, db: AsyncEngine) -> None:
        self.name = name
        self.settings = settings
        self.catalog = Catalog()
        self.stopping = stop_signal()
        self._readiness = Readiness(settings, db)
        self._health = Health(settings.stuck_after, Stalls(settings.stalled_after))
        self._heartbeat = Heartbeat(name, settings, db, self._health)
        self.transactions = Transactions(db, self.stopping, self.wake, self._health.beat_caller)
        self._runners: dict[str, LaneRunner] = {}
        self._breakers: dict[str, Breaker] = {}
        self._families: dict[str, Callable[[str], Lane]] = {}
        self._waiting: list[Callable[[], Awaitable[None]]] | None = []
        self._loops: list[asyncio.Future[None]] = []
        self._datadir = tempfile.TemporaryDirectory(prefix="recado-")
        self._app = faust.App(f"recado-{name}", web_enabled=False, datadir=self._datadir.name)
        self._app.boot_strategy.enable_kafka = False
        self.every(5, "parcels", partial(self.transactions.run, parcels.sweep))
        self.every(2, "lanes", self._wake_lanes_in_use)

    def consume(self, topics: Sequence[str], handle: Handler, *, group: str | None = None) -> None:
        """Hand each batch to an agent, and commit its offsets once the handler has returned."""
        name = group or self.name
        channel: Any = self._app.channel()
        beat = partial(self._health.beat, f"consumer {name}")
        queues = {self.settings.topic(topic): topic_queue(name, topic) for topic in topics}
        self._heartbeat.serves.update(queues.values())

        async def agent(batches: Any) -> None:
            async for records, handled in batches:
                beat()
                try:
                    await handle(records)
                    handled.set_result(None)
                except Exception as error:
                    handled.set_exception(error)

        async def hand_over(records: Sequence[Record]) -> None:
            handled = asyncio.get_running_loop().create_future()
            await channel.put((records, handled))
            await handled
            for topic, waits in waits_by_topic(records).items():
                self._heartbeat.meter.observe(queues[topic], waits)

        self._app.agent(channel, name=name)(agent)
        bridge = Bridge(self.settings, name, topics, hand_over, self.transactions, beat)
        self._supervise(partial(bridge.run, self.stopping))

    def breaker(self, group: str) -> Breaker:
        """For the handlers of that consumer group to run their batches through."""
        return self._breakers.setdefault(group, Breaker(f"consumer {group}", self.transactions))

    def serve(self, lane: Lane) -> None:
        """Run the lane's tasks. A lane may be added while the service runs, and only once."""
        if lane.name not in self._runners:
            self._heartbeat.serves.update(lane_queue(lane.name, each) for each in lane.priorities)
            meter = self._heartbeat.meter
            runner = LaneRunner(
                self.name, lane, self.settings, self.transactions, self.catalog.secrets, meter
            )
            self._runners[lane.name] = runner
            beat = partial(self._health.beat, f"lane {lane.name}")
            self._supervise(partial(runner.run, self.stopping, beat))

    def serve_family(self, prefix: str, lane_named: Callable[[str], Lane]) -> None:
        """Run every lane named `PREFIX:…`, from when it first has a task."""
        self._families[prefix] = lane_named
        self._heartbeat.serves.add(family(prefix))

    def report_serving(self, name: str) -> None:
        self._heartbeat.serves.add(name)

    def every(self, seconds: float, name: str, work: Callable[[], Awaitable[object]]) -> None:
        """Do the work now, and again so long after each time, even if it raised."""

        async def repeat() -> None:
            failing: Wait | None = None
            while not self.stopping.is_set():
                self._health.beat(name)
                try:
                    await work()
                except Stopping:
                    raise
                except Exception as error:
                    if not failing:
                        log_crash("a timer crashed", error, timer=name)
                        failing = Wait("failing", f"it fails with {type(error).__name__}")
                else:
                    if failing:
                        failing.end()
                    failing = None
                rest = max(seconds, 1) if failing else seconds
                self._health.beat(name, rest=rest)
                await nap(self.stopping, rest)

        self._supervise(repeat)

    def wake(self, lanes: Iterable[str]) -> None:
        for lane in lanes:
            if runner := self._runners.get(lane):
                runner.wake()
            elif lane_named := self._families.get(lane.partition(":")[0]):
                self.serve(lane_named(lane))

    async def run(self, first: Callable[[Tx], Awaitable[None]] | None = None) -> None:
        """Return after SIGTERM, once the work under way has ended or the grace has run out.

        `first` commits once the database is ready, before any other work.
        """
        with self._datadir, exporting(self.name):
            async with serving(Router(self._health.routes(self._readiness)), self.settings):
                await self._readiness.wait(self.stopping)
                try:
                    if first and not self.stopping.is_set():
                        await self.transactions.run(first)
                    await self._start()
                    async with self._heartbeat.beating():
                        await self._app.wait(self.stopping.wait())
                        await self._drain()
                finally:
                    for loop in self._loops:
                        loop.cancel()
                    await self._app.stop()
        if self._app.crash_reason:
            raise self._app.crash_reason

    async def _wake_lanes_in_use(self) -> None:
        """Finds what other processes queued without a word, so that no empty lane need poll."""
        self.wake(await self.transactions.run(tasks.lanes_in_use))

    async def _start(self) -> None:
        await self._app.start()
        self._app.flow_control.resume()
        waiting, self._waiting = self._waiting or [], None
        for loop in waiting:
            self._supervise(loop)
        self._app.add_future(listen(self.settings, tasks.WAKE_CHANNEL, lambda n: self.wake([n])))
        # Batches are many short-lived objects without cycles: collecting them often is wasted.
        gc.freeze()
        gc.set_threshold(50_000, 10, 10)
        log.info("started")

    async def _drain(self) -> None:
        if not self._app.crashed:
            log.info("stopping")
            self.wake(self._runners)
            await asyncio.wait(self._loops, timeout=self.settings.shutdown_grace.total_seconds())
            log.info("stopped")

    def _supervise(self, loop: Callable[[], Awaitable[None]]) -> None:
        async def until_stopped() -> None:
            with suppress(Stopping):
                await loop()

        if self._waiting is None:
            self._loops.append(self._app.add_future(until_stopped()))
        else:
            self._waiting.append(loop)
