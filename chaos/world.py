"""Two replicas of each service on a private cluster, with stand-ins for all that is outside."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace

from chaos.cluster import Cluster, running_cluster
from recado_cli.services import SERVICES
from tests.support.forks import ForkServer
from tests.support.http import Recorder
from tests.support.phones import FakeProviders
from tests.support.smtp import FakeSmtp
from tests.support.system import Service, System

REPLICAS = (0, 1)
PARTITIONS = 3
LEASE, SESSION = 3, 6
HTTP_PATH = "/orders"

# Waits are short and tries many, so that a fault's every consequence falls within the campaign.
SETTINGS = {
    "RECADO_PARTITIONS": str(PARTITIONS),
    "RECADO_TASK_LEASE": f"{LEASE}s",
    "RECADO_KAFKA_SESSION_TIMEOUT": f"{SESSION}s",
    "RECADO_SHUTDOWN_GRACE": "5s",
    "RECADO_MAIL_BACKOFF": ",".join(["1s"] * 60),
    "RECADO_STATUS_WAIT": "5s",
    "RECADO_SMS_RATE": "80",
    "RECADO_JOB_PROCESSES": "2",
}


@dataclass
class World:
    system: System
    cluster: Cluster
    smtp: FakeSmtp
    phones: FakeProviders
    erp: Recorder
    project: Path
    replicas: dict[tuple[str, int], Service] = field(default_factory=dict)
    ending: threading.Event = field(default_factory=threading.Event)
    """Once it is set, whatever is waiting gives up."""
    _starting: threading.Lock = field(default_factory=threading.Lock)

    def start(self, name: str, number: int) -> Service:
        """On the port that it had before."""
        before = self.replicas.get((name, number))
        same_port = {"RECADO_HTTP_PORT": before.port} if before else {}
        with self._starting:
            self.replicas[name, number] = self.system.start(name, wait=False, **same_port)
        return self.replicas[name, number]

    def api(self, number: int) -> str:
        return self.replicas["api", number].url


@contextmanager
def running_world(
    directory: Path, files: Mapping[str, str], forks: ForkServer | None = None
) -> Iterator[World]:
    """`files` are the project's. Leaving ends every process that was started."""
    with ExitStack() as stack:
        servers = SimpleNamespace(forks=forks or stack.enter_context(closing(ForkServer())))
        cluster = stack.enter_context(running_cluster(directory))
        smtp = stack.enter_context(FakeSmtp())
        phones = stack.enter_context(FakeProviders())
        erp = stack.enter_context(Recorder())
        env = SETTINGS | phones.env | {"RECADO_SMTP_URL": smtp.url}
        system = stack.enter_context(
            System(servers, directory / "logs", env, postgres=cluster.postgres, kafka=cluster)
        )
        app = f"name: Tienda\nlocale: es-MX\nconnections:\n  erp:\n    url: {erp.url}\n"
        project = system.write_project({"recado.yaml": app, **files})
        system.env["RECADO_JOBS_FILE"] = str(project / "jobs.py")
        system.migrate()
        system.apply(project)

        world = World(system, cluster, smtp, phones, erp, project)
        for replica in [world.start(name, number) for name in SERVICES for number in REPLICAS]:
            replica.wait_ready()
        phones.connect(world.api(0))
        yield world
