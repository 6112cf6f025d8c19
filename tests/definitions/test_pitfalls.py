"""`recado check` points at lines that easily mean something else, and lets them through."""

import pytest

from tests.support.checking import passing_check

ASKING = """steps:
  cita:
    ask:
      to: "+525512345678"
      template: confirma_cita
      buttons: [{id: confirm, title: Confirmar}, Cancelar]
  after:
    if: steps.cita.button_id == "%s"
    emit: {type: done}
"""


def check(folder, name, text):
    return passing_check(folder, {"recado.yaml": "name: Clínica", name: text})


@pytest.mark.parametrize(
    ("cron", "warns"),
    [
        ("0 6 */2 * MON", True),
        ("0 6 1 * */2", True),
        ("0 6 1 * MON", False),
        ("0 6 */2 * *", False),
    ],
)
def test_a_cron_expression_that_unix_reads_otherwise_is_named(tmp_path, cron, warns):
    output = check(tmp_path, "schedules.yaml", f'corte:\n  cron: "{cron}"\n  emit: due\n')
    assert ("schedules.yaml:2: warning: this is due on either" in output) == warns


@pytest.mark.parametrize(
    ("value", "warns"), [("Confirmar", True), ("confirm", False), ("Cancelar", False)]
)
def test_a_tap_that_is_compared_with_a_title_is_named(tmp_path, value, warns):
    output = check(tmp_path, "flows/cita.yaml", ASKING % value)
    assert ("cita.yaml:8: warning: `button_id` is a button's id" in output) == warns
