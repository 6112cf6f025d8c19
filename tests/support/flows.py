"""Flows in the simulation, with every run stored as JSON between its turns."""

from datetime import UTC, datetime, timedelta
from itertools import count

from pydantic import TypeAdapter

from recado.definitions import build
from recado_workflow.engine.state import Reply, Run
from tests.support.simulation import Flows

NOON = datetime(2026, 12, 5, 12, tzinfo=UTC)
RUN = TypeAdapter(Run)
APP = """
name: Loja
timezone: America/Sao_Paulo
secrets: [cpf]
connections: {erp: {url: "https://erp.example.com"}}
"""
WELCOME = 'to: "{{ data.user }}"\ninbox: {title: Bem-vindo}\n'
REFUSED = Reply("error", {"error": "erp answered 422", "status": 422})


def ok(body=None):
    return Reply("result", {"status": 200, "headers": {}, "body": body})


def echo(task):
    return ok(task["payload"]["request"].get("json"))


def hold(task):
    return None


def project(**flows):
    files = {f"flows/{name}.yaml": text for name, text in flows.items()}
    return build({"recado.yaml": APP, "notifications/welcome.yaml": WELCOME, **files})


def at(minutes):
    return NOON + timedelta(minutes=minutes)


class World(Flows):
    """`main` is a flow's file less its trigger, which is the event `go`, unless it has one."""

    def __init__(self, main, respond=echo, mode="production", **others):
        trigger = "" if "trigger:" in main else "trigger: {event: go}\n"
        super().__init__(project(main=trigger + main, **others), NOON, respond, mode)
        self._ids = count()

    def take_turn(self, run_id, news):
        super().take_turn(run_id, news)
        stored = RUN.validate_json(RUN.dump_json(self.runs[run_id]))
        assert stored == self.runs[run_id]
        self.runs[run_id] = stored

    def event(self, event_type, minute=None, **data):
        time = self.now if minute is None else at(minute)
        event = {"id": f"e{next(self._ids)}", "source": "loja", "type": event_type}
        return event | {"time": time.isoformat(), "data": data}

    def happen(self, event_type, minute=None, **data):
        self.send(self.event(event_type, minute, **data))
        return self

    def go(self, **data):
        return self.happen("go", **data)

    @property
    def run(self):
        return next(iter(self.runs.values()))

    @property
    def steps(self):
        return self.run.state.steps

    @property
    def statuses(self):
        return [run.status for run in self.runs.values()]

    @property
    def path(self):
        """The steps that the first run has left, in order."""
        passed = ("waiting", "retried", "cancelled")
        return [entry["step"] for entry in self.logs[self.run.id] if entry["status"] not in passed]
