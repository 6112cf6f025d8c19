"""`recado dev` as people run it. The tests that share the `dev` fixture share one stack."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import sysconfig
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import httpx
import psycopg
import pytest
from dotenv import dotenv_values

from recado_cli.dev.ports import LOOPBACK
from recado_cli.dev.processes import Process
from tests.support.system import RECADO, System, environment
from tests.support.waiting import wait_until
from tests.support.web import web

ROOT = Path(__file__).parents[2]


def recado(*args, cwd, command=RECADO):
    return subprocess.run(
        [*command, *args], cwd=cwd, env=environment({}), capture_output=True, text=True
    )


class Dev(Process):
    def __init__(self, project, settings, command):
        self.project, self.command = project, command
        super().__init__(
            [*command, "dev", project.name],
            project.parent / "dev.log",
            cwd=project.parent,
            env=environment(settings),
        )

    def printed(self, pattern):
        return re.search(pattern, self.log)[1]

    def settings(self):
        return dotenv_values(self.project / ".recado/env")

    def send_sample(self):
        event = json.loads((self.project / "samples/welcome.json").read_bytes())
        file = self.project.parent / "event.json"
        file.write_text(json.dumps(event | {"id": str(uuid4())}))
        sent = recado("send", file, cwd=self.project, command=self.command)
        assert sent.returncode == 0, sent.stderr

    def inbox(self):
        """By the request that it printed."""
        bearer = {"Authorization": self.printed(r"(Bearer \S+)'")}
        return web.get(self.printed(r"curl (\S+)"), headers=bearer).json()["data"]

    def mails(self):
        return web.get(self.printed(r"(http\S+)/mail\n") + "/api/mails").json()["mails"]

    def family(self):
        """The command line of every descendant, by process id."""
        table, found = processes(), {self.pid: ""}
        while more := {p: c for p, (up, c) in table.items() if up in found and p not in found}:
            found |= more
        return found

    def end_by(self, how):
        """Send a signal, and see every process go."""
        family = self.family()
        assert any("run notifier" in command for command in family.values())
        os.kill(self.pid, how)
        status = self.wait(60)
        wait_until(lambda: not family.keys() & processes().keys())
        return status


def processes():
    listing = subprocess.check_output(["ps", "-Aww", "-o", "pid=,ppid=,stat=,args="], text=True)
    rows = (line.split(None, 3) for line in listing.splitlines())
    return {int(pid): (int(up), args) for pid, up, state, args in rows if state[0] != "Z"}


@contextmanager
def running(project, settings, command=RECADO):
    dev = Dev(project, settings, command)
    try:
        dev.wait_until(lambda: "Ctrl-C stops" in dev.log, "recado dev", 180)
        yield dev
    finally:
        dev.stop()
        print(dev.log)


def new_project(parent, command=RECADO):
    written = recado("init", "shop", cwd=parent, command=command)
    assert written.returncode == 0, written.stderr
    return parent / "shop"


def servers_of(system):
    names = ("KAFKA_BROKERS", "DATABASE_URL", "TOPIC_PREFIX", "KAFKA_SESSION_TIMEOUT")
    return {f"RECADO_{name}": system.env[f"RECADO_{name}"] for name in names}


@pytest.fixture(scope="class")
def installed(tmp_path_factory):
    """The `recado` of a built wheel, in an environment that borrows only our dependencies."""
    tmp_path = tmp_path_factory.mktemp("wheel")
    uv, venv = Path(sys.executable).with_name("uv"), tmp_path / "venv"
    subprocess.run([uv, "build", "-q", "--wheel", "-o", tmp_path, ROOT], check=True)
    subprocess.run([uv, "venv", "-q", "-p", sys.executable, venv], check=True)
    [wheel] = tmp_path.glob("*.whl")
    install = [uv, "pip", "install", "-q", "-p", venv, "--no-deps", "--compile-bytecode"]
    subprocess.run([*install, wheel], check=True)
    # A folder named in a .pth file has its own ignored, so the checkout stays out of reach.
    [packages] = venv.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    return [venv / "bin/recado"]


@pytest.fixture(scope="class")
def dev(installed, tmp_path_factory):
    project = new_project(tmp_path_factory.mktemp("dev"), installed)
    with running(project, {}, installed) as dev:
        yield dev


@pytest.mark.timeout(400)
class TestFromAWheelOnServersOfItsOwn:
    def test_a_sample_becomes_an_inbox_item_and_a_mail(self, dev):
        dev.send_sample()
        item, mail = wait_until(dev.inbox)[-1], wait_until(dev.mails)[-1]
        assert mail["subject"] == item["title"] == "Te damos la bienvenida a shop"

    def test_a_second_one_on_the_same_folder_is_refused(self, dev):
        second = recado("dev", cwd=dev.project)
        assert second.returncode == 1
        assert f"already running on {dev.project} (process {dev.pid})" in second.stderr
        assert (dev.project / ".recado/env").exists()

    def test_the_printed_description_of_the_api_opens(self, dev):
        assert "/api/v1/events" in web.get(dev.printed(r"OpenAPI +(\S+)")).json()["paths"]

    def test_keys_are_private_and_kept_out_of_git(self, dev):
        state = dev.project / ".recado"
        assert {(state / name).stat().st_mode & 0o777 for name in ("env", "secrets.json")} == {
            0o600
        }
        assert (state / ".gitignore").read_text() == "*\n"

    def test_an_edit_is_applied_and_a_broken_one_leaves_the_last_good_version(self, dev):
        file = dev.project / "notifications/welcome.yaml"
        file.write_text(file.read_text().replace("Tu cuenta está lista.", "Editado."))
        with psycopg.connect(dev.settings()["RECADO_DATABASE_URL"], autocommit=True) as db:
            wait_until(lambda: db.execute("SELECT count(*) FROM versions").fetchone() == (2,))
        file.write_text(file.read_text().replace("subject:", "subjet:"))
        wait_until(lambda: "Not applied" in dev.log)
        assert "subjet" in dev.log

        dev.send_sample()

        wait_until(lambda: "Editado." in [item["body"] for item in dev.inbox()])

    def test_a_service_that_dies_is_started_again(self, dev):
        def apis():
            return {pid for pid, command in dev.family().items() if command.endswith("run api")}

        def answers():
            try:
                return dev.inbox() is not None
            except httpx.TransportError:
                return False

        [first] = apis()
        os.kill(first, signal.SIGKILL)
        wait_until(lambda: apis() - {first})
        wait_until(answers)

    # Last, since it ends the stack that the others share.
    def test_it_comes_back_from_kill_9_with_its_data_though_a_port_is_taken(self, dev):
        if not dev.inbox():
            dev.send_sample()
        items, mails, before = wait_until(dev.inbox), wait_until(dev.mails), dev.settings()
        dev.end_by(signal.SIGKILL)

        taken = int(before["RECADO_KAFKA_BROKERS"].rpartition(":")[2])
        with socket.create_server((LOOPBACK, taken)), running(dev.project, {}, dev.command) as dev:
            changed = {name for name, _ in before.items() ^ dev.settings().items()}
            assert changed == {"RECADO_KAFKA_BROKERS"}
            assert dev.inbox() == items
            assert mails[0] in dev.mails()
            dev.send_sample()
            wait_until(lambda: len(dev.inbox()) == len(items) + 1)
            assert dev.end_by(signal.SIGINT) == 0
            assert not (dev.project / ".recado/env").exists()


def test_the_demo_shows_what_came_of_its_samples(servers, tmp_path):
    with System(servers, tmp_path) as system:
        command = [sys.executable, "-m", "recado_cli.dev.demo", ROOT / "examples/talent"]
        shown = subprocess.run(
            [*command, tmp_path / "copy", "--exit"],
            env=environment(servers_of(system)) | {"COLUMNS": "200"},
            capture_output=True,
            text=True,
        )
    assert shown.returncode == 0, shown.stdout + shown.stderr
    inbox, mails = shown.stdout.partition("Inbox items")[2].split("Mails, at")
    assert "membresía" in inbox.lower()
    assert "mariana@example.com" in mails


def test_a_folder_that_is_no_project_is_refused_and_left_alone(tmp_path):
    refused = recado("dev", cwd=tmp_path)
    assert refused.returncode == 1
    assert "recado init" in refused.stderr
    assert not list(tmp_path.iterdir())


def test_a_project_may_spell_its_file_recado_yml(tmp_path):
    (tmp_path / "recado.yml").write_text("name: T")
    no_servers = environment({"RECADO_DEV_SERVERS": "none"})
    ended = subprocess.run([*RECADO, "dev"], cwd=tmp_path, env=no_servers, capture_output=True)
    assert b"RECADO_DEV_SERVERS is 'none'" in ended.stderr
