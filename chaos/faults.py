"""What goes wrong, and when. Each fault breaks something on entry and mends it on exit."""

import random
import signal
import subprocess
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import cycle

from chaos.world import HTTP_PATH, REPLICAS, SESSION, World
from recado_cli.services import SERVICES
from tests.support.http import Reply

SHORT_SECONDS = 15
REFUSALS = [
    ("dot", "554 Message rejected: Sending paused for this account."),
    ("data", "550 5.4.5 Daily user sending limit exceeded."),
    ("rcpt", "550 5.1.8 Access denied, bad outbound sender"),
    ("dot", "454 Throttling failure: Daily message quota exceeded"),
]


@dataclass(frozen=True, slots=True)
class Fault:
    target: str
    """Faults with one target take turns, so one replica and two brokers are always left."""
    what: str
    seconds: float
    apply: Callable[[World], AbstractContextManager[None]]


def plan(seed: int, seconds: float, *, short: bool) -> list[tuple[float, Fault]]:
    """Faults by their second. A short plan gives each service one of its three."""
    dice = random.Random(f"{seed}/faults")
    ways = [("killed", 2, _killed), ("stopped", 1, _stopped), ("frozen", SESSION + 2, _frozen)]
    turns = cycle(dice.sample(ways, len(ways)))
    faults = []
    for _ in range(1 if short else max(1, round(seconds / 60))):
        for name in SERVICES:
            for what, length, how in [next(turns)] if short else ways:
                number = dice.choice(REPLICAS)
                apply = partial(how, name, number)
                faults.append(Fault(name, f"replica {number} is {what}", length, apply))
        node = dice.randrange(3)
        faults += [
            Fault("kafka", f"broker {node + 1} is killed", 3, partial(_broker_crash, node)),
            Fault("postgres", "crashes", 2, _postgres_crash),
            Fault("postgres", "fails over to its standby", 1, _failover),
            Fault("postgres", "is being dumped", 4, _dump),
            Fault("smtp", "is down", 2, _smtp_down),
            Fault("smtp", "defers mail, and drops its replies", 3, _smtp_trouble),
            Fault("smtp", "refuses our account", 4, partial(_smtp_refusal, *dice.choice(REFUSALS))),
            Fault("erp", "fails, hangs up and dawdles", 4, _erp_trouble),
            Fault("phones", "throttle, drop replies and repeat webhooks", 4, _phone_trouble),
            Fault("phones", "refuse our account in late statuses", 4, _phone_account_refused),
        ]
    dice.shuffle(faults)
    gap = seconds * 0.85 / len(faults)
    return [((number + dice.random()) * gap, fault) for number, fault in enumerate(faults)]


@contextmanager
def _ended(name: str, number: int, world: World, how: signal.Signals) -> Iterator[None]:
    world.replicas[name, number].stop(how)
    _route_around(name, number, world)
    yield
    world.start(name, number).wait_ready()


_killed = partial(_ended, how=signal.SIGKILL)
_stopped = partial(_ended, how=signal.SIGTERM)


@contextmanager
def _frozen(name: str, number: int, world: World) -> Iterator[None]:
    process = world.replicas[name, number].popen
    process.send_signal(signal.SIGSTOP)
    _route_around(name, number, world)
    yield
    process.send_signal(signal.SIGCONT)


def _route_around(name: str, number: int, world: World) -> None:
    """As a load balancer would, for the providers' webhooks."""
    if name == "api":
        world.phones.connect(world.api(1 - number))


@contextmanager
def _broker_crash(node: int, world: World) -> Iterator[None]:
    world.cluster.nodes[node].crash()
    yield
    world.cluster.nodes[node].start()


@contextmanager
def _postgres_crash(world: World) -> Iterator[None]:
    postgres = world.cluster.postgres
    postgres.primary.crash()
    yield
    postgres.primary.start()
    postgres.wait_in_sync()


@contextmanager
def _failover(world: World) -> Iterator[None]:
    """The old primary comes back as the standby, so that it can happen again."""
    postgres = world.cluster.postgres
    postgres.primary.crash()
    yield
    postgres.promote()
    postgres.rebuild_standby()


@contextmanager
def _dump(world: World) -> Iterator[None]:
    """pg_dump locks every table before it writes, and keeps the locks while nobody reads."""
    command = [world.cluster.postgres.primary.program("pg_dump"), world.system.database_url]
    with subprocess.Popen(command, stdout=subprocess.PIPE, bufsize=0, pipesize=4096) as dump:
        dump.stdout.read(1)
        yield
        if dump.poll() is not None:
            raise RuntimeError("pg_dump ended before the fault did")
        dump.stdout.readall()
    if dump.returncode:
        raise RuntimeError("pg_dump failed")


@contextmanager
def _smtp_down(world: World) -> Iterator[None]:
    world.smtp.stop()
    yield
    world.smtp.start()


@contextmanager
def _smtp_refusal(stage: str, reply: str, world: World) -> Iterator[None]:
    refusal = world.smtp.refuse(reply, at=stage)
    yield
    refusal.release()


@contextmanager
def _smtp_trouble(world: World) -> Iterator[None]:
    faults = [world.smtp.refuse("451 4.3.0 Try later", times=5), world.smtp.drop(times=5)]
    yield
    for fault in faults:
        fault.release()


@contextmanager
def _erp_trouble(world: World) -> Iterator[None]:
    replies = cycle([Reply(503), Reply(hang_up=True), Reply(delay=2), Reply(429)])
    world.erp.reply(HTTP_PATH, lambda _: next(replies))
    yield
    world.erp.reply(HTTP_PATH, 200)


@contextmanager
def _phone_trouble(world: World) -> Iterator[None]:
    phones = world.phones
    phones.drop_replies(times=None, every=2)
    phones.faults.rate = 3
    phones.faults.duplicate = True
    phones.faults.statuses = ("delivered", "sent")
    yield
    phones.heal()


@contextmanager
def _phone_account_refused(world: World) -> Iterator[None]:
    world.phones.fail(131042, channel="whatsapp", times=None, late=True)
    world.phones.fail(30002, channel="sms", times=None, late=True)
    yield
    world.phones.heal()
