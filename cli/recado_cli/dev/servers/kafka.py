"""Apache Kafka as a local process, run from the jars that Maven fetches."""

import fcntl
import hashlib
import os
import secrets
import shutil
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from recado_cli.dev.errors import CannotStart
from recado_cli.dev.ports import LOOPBACK, free_port
from recado_cli.dev.processes import Process, run
from recado_cli.dev.servers import programs
from recado_cli.dev.servers.local import LocalServer

POM = Path(__file__).with_name("pom.xml")
# A small heap and the quick compiler alone: starting soon matters more here than top speed.
JAVA_OPTIONS = ("-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1")


def fetch_jars(say: Callable[[str], None] = lambda _: None) -> Path:
    """The folder with Kafka's jars in the user's cache, filled whole on first use."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "recado"
    jars = cache / f"kafka-{hashlib.sha256(POM.read_bytes()).hexdigest()[:12]}"
    cache.mkdir(parents=True, exist_ok=True)
    with (cache / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not jars.exists():
            say("Fetching Kafka with Maven (43 MB, only this once)")
            draft = cache / "draft"
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            shutil.copy(POM, draft)
            maven = ["mvn", "-q", "-B", "dependency:copy-dependencies", "-DoutputDirectory=jars"]
            run(maven, draft / "maven.log", "Fetching Kafka with Maven", cwd=draft)
            (draft / "jars").rename(jars)
            shutil.rmtree(draft)
    return jars


class LocalKafka(LocalServer):
    """One broker with its own controller.

    `properties` add to the broker's or replace them; with a shared `cluster_id` they make a
    cluster. `format_options` go to the storage tool, such as `--add-scram`.
    """

    def __init__(
        self,
        directory: Path,
        *,
        port: int | None = None,
        controller_port: int | None = None,
        properties: Mapping[str, str] | None = None,
        cluster_id: str | None = None,
        format_options: Sequence[str] = (),
    ) -> None:
        self.directory = directory.resolve()
        self.port = port or free_port()
        self.controller_port = controller_port or free_port(avoid={self.port})
        self.brokers = f"{LOOPBACK}:{self.port}"
        self._cluster_id = cluster_id or secrets.token_urlsafe(16)
        self._format_options = format_options
        controller = f"{LOOPBACK}:{self.controller_port}"
        self.properties = {
            "process.roles": "broker,controller",
            "node.id": "1",
            "controller.quorum.voters": f"1@{controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": f"PLAINTEXT://{self.brokers},CONTROLLER://{controller}",
            # Relative, so the folder can be moved and its name needs no escaping.
            "log.dirs": "data",
            "offsets.topic.replication.factor": "1",
            "offsets.topic.num.partitions": "1",
            "transaction.state.log.replication.factor": "1",
            "transaction.state.log.min.isr": "1",
            "transaction.state.log.num.partitions": "1",
            "group.initial.rebalance.delay.ms": "0",
            **(properties or {}),
        }

    def start(self) -> None:
        """A cluster's nodes need each other, so start them side by side."""
        java = programs.java()
        if not java:
            raise CannotStart(f"Kafka needs Java {programs.OLDEST_JAVA} or newer.")
        self.directory.mkdir(parents=True, exist_ok=True)
        config, log = self.directory / "server.properties", self.directory / "kafka.log"
        config.write_text("".join(f"{key}={value}\n" for key, value in self.properties.items()))
        log.unlink(missing_ok=True)
        command = [str(java), *JAVA_OPTIONS, "-cp", f"{fetch_jars()}/*"]
        if not (self.directory / "data" / "meta.properties").exists():
            storage = ["kafka.tools.StorageTool", "format", f"--cluster-id={self._cluster_id}"]
            options = ["-c", config.name, *self._format_options]
            run([*command, *storage, *options], log, "Formatting Kafka", cwd=self.directory)
        process = Process([*command, "kafka.Kafka", config.name], log, cwd=self.directory)
        self.process = process
        process.wait_until(lambda: "Kafka Server started" in process.log, "Kafka")

    def crash(self) -> None:
        if self.process:
            self.process.kill()
