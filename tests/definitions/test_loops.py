"""`recado check` names the flows that can trigger themselves, and lets them through."""

import pytest

from tests.support.checking import passing_check

NOTICE = "event: told\nto: 42\ninbox: {title: Hola}\noutcomes: [delivered]"


def check(folder, **flows):
    files = {"recado.yaml": "name: Loja", "notifications/hola.yaml": NOTICE}
    for name, (trigger, step) in flows.items():
        files[f"flows/{name}.yaml"] = f"trigger: {{event: {trigger}}}\nsteps:\n  one: {step}"
    return passing_check(folder, files)


@pytest.mark.parametrize(
    ("trigger", "step"),
    [
        ("go", "{for_each: {in: [1, 2, 3], steps: {again: {emit: {type: go}}}}}"),
        ("go", "{if: trigger.data.left > 0, emit: {type: go}}"),
        ("go", "{subflow: {flow: a}}"),
        ("order.paid", '{emit: {type: "order.{{ trigger.data.next }}"}}'),
        ("notification.delivered", "{notify: {name: hola}}"),
        ("notification.delivered", "{emit: {type: told}}"),
        ("whatsapp.message_status", "{whatsapp: {text: Hola}}"),
        ("whatsapp.conversation_assigned", "{conversation: {assign: Ana}}"),
    ],
)
def test_a_flow_that_can_trigger_itself_is_named_with_its_line(tmp_path, trigger, step):
    output = check(tmp_path, a=(trigger, step))
    assert "a.yaml:3: warning: flow `a` can trigger itself" in output
    assert "1 warning." in output


def test_a_loop_through_other_flows_shows_its_way_and_leaves_out_those_beside_it(tmp_path):
    output = check(
        tmp_path,
        a=("ping", "{subflow: {flow: b}}"),
        b=("other", "{emit: {type: ping}}"),
        c=("start", "{emit: {type: ping}}"),
    )
    assert "a > b > a" in output
    assert "`c`" not in output


def test_a_chain_that_ends_is_not_named(tmp_path):
    output = check(tmp_path, a=("go", "{emit: {type: went}}"), b=("went", "{notify: {name: hola}}"))
    assert "no problems" in output
    assert "warning" not in output
