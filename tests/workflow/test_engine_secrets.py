import json
import sys

import pytest

from recado_workflow.engine.state import Reply
from tests.support.flows import NOON, World, echo, hold, ok, project
from tests.support.simulation import Flows

SECRET = "s3gr3d0+abc"
LOGIN = "login: {http: {connection: erp, path: /login}}"
COPY = 'copy: {set: {note: "é {{ steps.login.body.token }}"}}'


def shown(world):
    return json.dumps([world.logs, [run.reason for run in world.runs.values()]])


def log_in(task):
    return ok({"token": SECRET}) if task["payload"]["request"]["path"] == "/login" else echo(task)


@pytest.mark.parametrize("field", ["token", "cpf"])
@pytest.mark.parametrize(
    "step",
    [
        'set: {note: "VALUE"}',
        'http: {connection: erp, path: "/a/VALUE", json: {note: "VALUE"}}',
        'subflow: {flow: child, data: {note: "VALUE"}}',
    ],
)
def test_a_secret_of_the_trigger_is_masked_under_any_name(field, step):
    step = step.replace("VALUE", f"{{{{ trigger.data.{field} }}}}")
    child = 'steps: {a: {set: {again: "{{ trigger.data.note }}"}}}'
    world = World(f"steps: {{a: {{{step}}}}}", child=child).go(**{field: SECRET})
    assert SECRET in json.dumps(world.steps)
    assert "s3gr3d0" not in shown(world)


@pytest.mark.parametrize(
    "step",
    [
        f"for_each: {{in: [1], steps: {{{LOGIN}, call: {{http: {{connection: erp}}}}, {COPY}}}}}",
        "subflow: {flow: child}",
    ],
)
def test_a_secret_from_inside_an_iteration_or_a_subflow_stays_masked(step):
    child = f"steps: {{{LOGIN}, {COPY}}}"
    world = World(f"steps: {{a: {{{step}}}}}", log_in, child=child).go()
    assert SECRET in json.dumps(world.steps)
    assert "s3gr3d0" not in shown(world)


def test_a_reason_that_quotes_a_secret_is_masked():
    refusal = Reply("error", {"error": f"{SECRET} is wrong, and so is password=hunter22"})
    world = World(f"steps: {{{LOGIN}}}", lambda task: refusal).go(token=SECRET)
    assert world.run.reason == "[masked] is wrong, and so is password=[masked]"
    assert "s3gr3d0" not in shown(world)
    assert "hunter22" not in shown(world)


def calls_made(action):
    """A measure of work that doesn't depend on the machine."""
    made = 0

    def note(*_):
        nonlocal made
        made += 1

    sys.setprofile(note)
    try:
        action()
    finally:
        sys.setprofile(None)
    return made


def fan_out(step, size):
    flow = f"""
trigger: {{event: go}}
steps: {{each: {{for_each: {{in: "{{{{ trigger.data }}}}", steps: {{a: {{{step}}}}}}}}}}}
"""
    world = Flows(project(main=flow), NOON, hold)
    items = [{"token": f"tok_{n:08}"} for n in range(size)]
    return world, {"id": "1", "source": "loja", "type": "go", "data": items}


def test_masking_many_secrets_costs_in_proportion_to_their_number():
    def cost(size):
        world, event = fan_out('set: {note: "é {{ item.token }}"}', size)
        made = calls_made(lambda: world.send(event))
        assert "tok_" not in shown(world)
        return made

    assert cost(1000) < 12 * cost(100)


def test_a_turn_in_a_long_for_each_does_not_go_through_its_items():
    def cost(size):
        world, event = fan_out('http: {connection: erp, json: "{{ index }}"}', size)
        world.send(event | {"data": list(range(size))})
        return calls_made(lambda: world.finish(next(iter(world.pending)), ok()))

    assert cost(1000) < 2 * cost(10)
