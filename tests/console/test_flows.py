"""The Flows section, in a browser and with a running workflow service."""

import pytest
from playwright.sync_api import expect

from tests.support.shop import event
from tests.support.waiting import wait_until

HOSTILE = '</textarea></title></pre>"><img id=pwned src=x><script>alert(1)</script>{{7*7}}'
SALE = """
trigger: {event: sale.opened}
steps:
  remember:
    set: {note: "{{ trigger.data.note }}", seen: "{{ trigger.data.api_token | default('') }}"}
  route:
    branch: [{if: "trigger.data.note == '<b>free</b>'", next: end}]
  payment:
    wait: {event: sale.paid, timeout: 2h}
    on_timeout: give_up
  thank:
    emit: {type: sale.thanked}
    next: end
  give_up:
    emit: {type: sale.lost}
"""


@pytest.fixture(scope="module", autouse=True)
def _flows(console):
    console.define({"flows/sale.yaml": SALE, "flows/edited.yaml": "steps:\n  old: {sleep: 1h}\n"})
    console.needs("workflow")


def run_of(console, sent, status):
    sql = "SELECT CAST(id AS text) AS id FROM runs WHERE event_id = %s AND status = %s"
    return wait_until(lambda: console.system.query(sql, sent["id"], status))[0]["id"]


def taken(tab):
    lines = tab.locator(".line.taken").all()
    return {(line.get_attribute("data-from"), line.get_attribute("data-to")) for line in lines}


def confirm(tab, label):
    tab.get_by_role("button", name=label).click()
    tab.get_by_role("button", name="Confirm").click()


def test_a_run_shows_its_path_and_hostile_text_and_can_be_cancelled(console, tab):
    sent = event("sale.opened", note=HOSTILE, api_token="s3cr3t-t0ken")
    sent |= {"id": HOSTILE, "source": HOSTILE, "subject": HOSTILE}
    console.system.send(sent)
    run = run_of(console, sent, "waiting")
    tab.goto(f"{console.url}/flows")
    tab.get_by_role("link", name="sale", exact=True).click()
    assert "timeout" in tab.locator(".label text").all_text_contents()
    expect(tab.locator(".graph")).to_contain_text("'<b>free</b>'")
    tab.get_by_role("link", name="Runs").click()
    tab.get_by_role("link", name="Failed").last.click()
    expect(tab.get_by_role("link", name=run[:8])).to_have_count(0)
    tab.get_by_role("link", name="Waiting").click()
    tab.get_by_role("link", name=run[:8]).click()
    expect(tab.locator("h1")).to_contain_text("waiting")
    assert taken(tab) == {("(start)", "remember"), ("remember", "route"), ("route", "payment")}
    tab.locator("[data-step=remember]").click()
    expect(tab.locator("li:target pre")).to_contain_text("<img id=pwned")
    expect(tab.locator(".facts")).to_contain_text(HOSTILE)
    assert not tab.locator("#pwned").count()
    assert "s3cr3t-t0ken" not in tab.content()

    confirm(tab, "Cancel run")
    assert run_of(console, sent, "cancelled") == run
    assert console.audited("flow.cancel")[0]["actor"] == console.actor
    tab.goto(f"{console.url}/flows/sale?view=start")
    assert "<img id=pwned" in tab.locator("[name=data]").input_value()
    assert "s3cr3t-t0ken" not in tab.content()


def test_a_test_run_takes_data_and_stubs(console, tab):
    tab.goto(f"{console.url}/flows/sale?view=start")
    tab.locator("[name=data]").fill('{"note": "hola"}')
    tab.locator("[name=stubs]").fill('{"payment": {"data": {"id": 7}}}')
    tab.get_by_role("button", name="Start").click()
    expect(tab.locator("h1")).to_contain_text("completed")
    assert {("payment", "thank"), ("thank", "end")} < taken(tab)
    assert console.audited("flow.run")[0]["detail"]["test"] is True


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"data": "{typed here"}, "Data:"),
        ({"stubs": '{"typed here": {}}'}, "takes a stub"),
        ({"stubs": '{"typed here": {}}', "mode": "manual"}, "only a test run"),
        ({"data": '{"typed here": ["Abre [masked]"]}', "mode": "manual"}, "data.typed here.0"),
    ],
)
def test_a_refused_start_says_why_and_keeps_what_was_typed(operator, fields, message):
    reply = operator.submit("/flows/sale/start", **fields)
    assert reply.status_code == 422
    assert message in reply.text
    assert "typed here" in reply.text.partition("<textarea")[2]


def test_a_failed_run_is_retried(console, tab):
    console.system.send(sent := event("sale.opened"))
    tab.goto(f"{console.url}/flows/runs/{run_of(console, sent, 'failed')}")
    expect(tab.get_by_role("alert")).to_contain_text("Failed at remember")
    tab.get_by_role("button", name="Retry").click()
    wait_until(lambda: tab.reload() and tab.locator(".visits").get_by_text("retried").count())
    assert console.audited("failed.retry")[0]["actor"] == console.actor


def test_a_run_is_drawn_on_its_own_version_and_the_difference_is_shown(console, operator, tab):
    address = operator.submit("/flows/edited/start", mode="manual").url
    wait_until(lambda: operator.get(address).status_code == 200)
    console.define({"flows/edited.yaml": "steps:\n  new: {sleep: 1h}\n"})
    tab.goto(str(address))
    assert tab.locator("[data-step=old].reached").count() == 1
    tab.goto(f"{console.url}/flows/edited?view=versions")
    expect(tab.locator("del")).to_contain_text("old:")
    expect(tab.locator("ins")).to_contain_text("new:")
    tab.locator("td a").last.click()
    expect(tab.locator(".numbered")).to_contain_text("old:")


def test_a_flow_is_paused_resumed_and_given_a_retention_within_bounds(console, operator, tab):
    tab.goto(f"{console.url}/flows/edited")
    confirm(tab, "Pause")
    expect(tab.locator("h1")).to_contain_text("paused")
    tab.get_by_role("button", name="Resume").click()
    expect(tab.locator("h1")).to_contain_text("active")
    tab.get_by_role("link", name="Settings").click()
    tab.get_by_label("Days").fill("45")
    tab.get_by_role("button", name="Save").click()
    expect(tab.get_by_role("status")).to_contain_text("kept for 45 days")
    assert "between 1 and 730" in operator.submit("/flows/edited/retention", days="731").text
    tab.get_by_role("button", name="Go back to the definitions").click()
    expect(tab.locator(".card")).to_contain_text("Set by the project")
    assert [len(console.audited(f"flow.{a}")) for a in ("pause", "resume", "retention")] == [
        1,
        1,
        2,
    ]


def test_an_action_without_its_token_is_refused_and_unknown_names_are_not_found(operator):
    assert operator.post("/flows/sale/pause").status_code == 403
    for path in ("/flows/nope", "/flows/runs/ffffffff", "/flows/sale?version=0"):
        assert operator.get(path).status_code == 404
