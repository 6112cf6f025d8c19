"""Three Kafka brokers and a Postgres with a standby, which a campaign is free to crash."""

import secrets
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from recado_cli.dev.ports import LOOPBACK, Ports
from recado_cli.dev.servers import LocalKafka
from tests.support.postgres import ReplicatedPostgres

NODES = (1, 2, 3)


@dataclass(frozen=True, slots=True)
class Cluster:
    nodes: list[LocalKafka]
    postgres: ReplicatedPostgres

    @property
    def brokers(self) -> str:
        return ",".join(node.brokers for node in self.nodes)


@contextmanager
def running_cluster(directory: Path) -> Iterator[Cluster]:
    with closing(Ports(directory / "ports.json")) as ports, ExitStack() as stack:
        controllers = {number: ports.take(f"controller-{number}") for number in NODES}
        shared = {
            "controller.quorum.voters": ",".join(
                f"{number}@{LOOPBACK}:{port}" for number, port in controllers.items()
            ),
            "min.insync.replicas": "2",
            "offsets.topic.replication.factor": "3",
            "offsets.topic.num.partitions": "3",
            "broker.session.timeout.ms": "5000",
            "broker.heartbeat.interval.ms": "500",
        }
        cluster_id = secrets.token_urlsafe(16)
        nodes = [
            LocalKafka(
                directory / f"kafka-{number}",
                port=ports.take(f"kafka-{number}"),
                controller_port=controllers[number],
                properties=shared | {"node.id": str(number)},
                cluster_id=cluster_id,
            )
            for number in NODES
        ]
        both = (ports.take("postgres-1"), ports.take("postgres-2"))
        postgres = ReplicatedPostgres(directory / "postgres", both, settings={"fsync": "on"})
        for server in (*nodes, postgres):
            stack.callback(server.crash)  # Their data is of no further use.
        with ThreadPoolExecutor() as threads:
            for start in [threads.submit(server.start) for server in (*nodes, postgres)]:
                start.result()
        yield Cluster(nodes, postgres)
