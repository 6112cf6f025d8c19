import pytest

from recado_cli.dev.requests import stand_ins

APP = "name: T\nconnections: {erp: {url: {env: UNSET_ERP_URL}}}"


@pytest.mark.parametrize("flow", ["steps: {nap: {sleep: 1m}}", "steps: a mistake"])
def test_a_connection_gets_its_stand_in_whatever_the_other_files_hold(tmp_path, flow):
    (tmp_path / "flows").mkdir()
    (tmp_path / "flows/close.yaml").write_text(flow)
    (tmp_path / "schedules.yaml").write_text("nightly: {daily_at: '03:00', flow: close}")
    (tmp_path / "recado.yaml").write_text(APP)
    assert stand_ins(tmp_path, "http://pages") == {"UNSET_ERP_URL": "http://pages/connections/erp"}
