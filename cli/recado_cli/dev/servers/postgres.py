"""Postgres as a local process."""

import os
import pwd
import secrets
import shutil
import signal
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psycopg

from recado_cli.dev.errors import CannotStart
from recado_cli.dev.ports import LOOPBACK, free_port
from recado_cli.dev.processes import Process, run
from recado_cli.dev.servers import programs
from recado_cli.dev.servers.local import LocalServer


def kept_password(directory: Path) -> str:
    """The superuser's password, made on first use: loopback is open to every local user."""
    directory.mkdir(parents=True, exist_ok=True)
    file = directory / "password"
    if not file.exists():
        file.touch(0o600)
        file.write_text(secrets.token_hex(16))
    return file.read_text()


def answers(url: str) -> bool:
    try:
        psycopg.connect(url, connect_timeout=5).close()
    except psycopg.OperationalError:
        return False
    return True


class LocalPostgres(LocalServer):
    """`settings` add to the server's or replace them."""

    def __init__(
        self, directory: Path, *, port: int | None = None, settings: Mapping[str, str] | None = None
    ) -> None:
        self.directory = directory.resolve()
        self.port = port or free_port()
        password = kept_password(self.directory)
        self.url = f"postgresql://postgres:{password}@{LOOPBACK}:{self.port}/postgres"
        self.settings = {
            "listen_addresses": LOOPBACK,
            "port": str(self.port),
            "unix_socket_directories": "",
            "max_connections": "400",
            **(settings or {}),
        }

    def start(self) -> None:
        binaries = self._binaries()
        log = self.directory / "postgres.log"
        log.unlink(missing_ok=True)
        with _unprivileged(self.directory) as (path, options):
            if not (self.directory / "data").exists():
                self._initialise(binaries, path, log, options)
            settings = [f"--{name}={value}" for name, value in self.settings.items()]
            command = [str(binaries / "postgres"), "-D", f"{path}/data", *settings]
            # On SIGTERM, Postgres would wait for its clients to leave.
            self.process = Process(command, log, stop_signal=signal.SIGINT, **options)
        self.process.wait_until(lambda: answers(self.url), "Postgres")

    def crash(self) -> None:
        if self.process:
            self.process.stop(signal.SIGQUIT)

    def twin(self, directory: Path, *, port: int | None = None) -> "LocalPostgres":
        """Another server with this one's password and settings, so that either can `follow`."""
        directory.mkdir(parents=True, exist_ok=True)
        shutil.copy(self.directory / "password", directory)
        settings = {name: value for name, value in self.settings.items() if name != "port"}
        return LocalPostgres(directory, port=port, settings=settings)

    def follow(self, primary: "LocalPostgres") -> None:
        """Replace this stopped server's data with a copy of its twin's, and start as a standby."""
        data = self.directory / "data"
        shutil.rmtree(data, ignore_errors=True)
        data.mkdir(0o700)
        env = os.environ | {"PGPASSWORD": kept_password(primary.directory)}
        with _unprivileged(self.directory) as (path, options):
            if "user" in options:
                os.chown(data, options["user"], options["group"])
            command = [str(primary.program("pg_basebackup")), "-D", f"{path}/data"]
            command += ["-h", LOOPBACK, "-p", str(primary.port), "-U", "postgres"]
            command += ["--write-recovery-conf", "--checkpoint=fast", "--no-sync", "--no-manifest"]
            run(command, self.directory / "postgres.log", "pg_basebackup", env=env, **options)
        self.start()

    def promote(self) -> None:
        """Return once this standby takes writes."""
        with psycopg.connect(self.url, autocommit=True) as db:
            if db.execute("SELECT pg_promote()").fetchone() != (True,):
                raise CannotStart("The standby wasn't promoted within a minute.")

    def program(self, name: str) -> Path:
        """A client program, such as pg_dump, of this server's version."""
        return self._binaries() / name

    def _binaries(self) -> Path:
        """Of the versions installed, the one that wrote the data."""
        marker = self.directory / "data" / "PG_VERSION"
        version = marker.read_text().strip() if marker.exists() else ""
        for folder in programs.postgres_folders():
            if f") {version}" in subprocess.check_output([folder / "postgres", "-V"], text=True):
                return folder
        if not version:
            raise CannotStart("Postgres isn't installed.")
        raise CannotStart(
            f"The data in {self.directory} is from Postgres {version}, which isn't installed. "
            "Install it, or delete that folder to start afresh."
        )

    def _initialise(self, binaries: Path, path: str, log: Path, options: dict[str, Any]) -> None:
        draft = self.directory / "draft"
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(0o700)
        if "user" in options:
            for owned in (draft, self.directory / "password"):
                os.chown(owned, options["user"], options["group"])
        command = [str(binaries / "initdb"), "-D", f"{path}/draft", f"--pwfile={path}/password"]
        command += ["-U", "postgres", "-A", "scram-sha-256", "-E", "UTF8", "--locale=C", "-N"]
        run(command, log, "initdb", **options)
        draft.rename(self.directory / "data")


@contextmanager
def _unprivileged(directory: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """The path by which Postgres reaches `directory`, and the `Popen` options to run it with.

    Postgres refuses to run as root, and another user can't pass through root's home or a private
    temporary folder. So it is handed the directory already open, and no parent has to be opened up.
    """
    if os.geteuid() != 0:
        yield str(directory), {}
        return
    try:
        user = pwd.getpwnam("postgres")
    except KeyError:
        user = pwd.getpwnam("nobody")
    directory.chmod(0o711)
    handle = os.open(directory, os.O_RDONLY)
    path = f"/proc/self/fd/{handle}" if Path("/proc/self/fd").exists() else str(directory)
    identity = {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
    try:
        yield path, {**identity, "cwd": "/", "pass_fds": [handle]}
    finally:
        os.close(handle)
