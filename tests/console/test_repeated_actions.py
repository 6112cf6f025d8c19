"""A double click, or a request that is sent again after a lost answer, acts once."""

import re
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import httpx
import pytest

from tests.support.shop import event
from tests.support.waiting import wait_until

PHONE = "+525512345678"
FILES = {
    "flows/pedido.yaml": "steps:\n  wait: {sleep: 1h}\n",
    "schedules.yaml": "cierre: {yearly_on: 12-24, emit: day.closed}\n",
    "notifications/rota.yaml": "event: rota\nto: 1\ninbox: {title: '{{ data.falta }}'}\n",
}


@pytest.fixture(scope="module", autouse=True)
def _definitions(console):
    console.define(FILES)
    console.needs("notifier")


@pytest.fixture
def admin(console):
    headers = {"authorization": f"Bearer {console.system.env['RECADO_ADMIN_KEY']}"}
    with httpx.Client(base_url=f"{console.api.url}/api/v1/admin", headers=headers) as client:
        yield client


def form_of(operator, page, action):
    """The hidden fields of the page's form for this action."""
    form = re.search(rf'action="/console{action}".*?</form>', operator.get(page).text, re.DOTALL)
    return dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', form[0]))


def twice_at_once(request):
    with ThreadPoolExecutor(2) as threads:
        return [each.result() for each in [threads.submit(request), threads.submit(request)]]


@pytest.mark.parametrize(
    ("page", "action", "fields", "audited"),
    [
        ("/schedules/cierre", "/schedules/cierre/run", {}, "schedule.run"),
        ("/flows/pedido?view=start", "/flows/pedido/start", {"mode": "manual"}, "flow.run"),
    ],
)
def test_a_double_click_acts_once(console, operator, page, action, fields, audited):
    before = len(console.audited(audited))
    form = form_of(operator, page, action) | fields
    first, second = twice_at_once(lambda: operator.post(action, data=form, follow_redirects=False))
    assert (first.status_code, second.status_code) == (303, 303)
    assert first.headers["location"] == second.headers["location"]
    assert len(console.audited(audited)) == before + 1

    operator.post(action, data=form_of(operator, page, action) | fields)
    assert len(console.audited(audited)) == before + 2


def test_a_second_click_on_retry_reports_what_the_first_did(console, operator):
    console.system.send(event("rota"))
    failure = wait_until(lambda: console.system.scalar("SELECT CAST(id AS text) FROM failures"))
    form = form_of(operator, f"/failed/retry?id={failure}", "/failed/retry")
    for _ in range(2):
        assert "Queued 1 again" in operator.post("/failed/retry", data=form).text
    assert len(console.audited("failed.retry")) == 1


def test_an_edited_reply_is_sent_and_a_repeated_one_is_not(console, operator, admin):
    console.needs("whatsapp")
    admin.post(f"/conversations/{PHONE}/messages", json={"text": "Hola", "channel": "sms"})
    found = wait_until(lambda: admin.get(f"/conversations/{PHONE}").json().get("data"))
    page = f"/conversations/{found['id']}"
    form = form_of(operator, page, f"{page}/reply") | {"channel": "sms"}
    for text in ("Llega el lunes", "Llega el lunes", "Llega el martes"):
        operator.post(f"{page}/reply", data=form | {"text": text})
    for text in ("Son 10", "Son 10", "Son 12"):
        admin.post(f"{page}/messages", json={"text": text, "channel": "sms", "key": "k"})

    def texts():
        return [each["content"]["text"] for each in admin.get(f"{page}/messages").json()["data"]]

    wait_until(lambda: "Son 12" in texts())
    assert sorted(texts()) == ["Hola", "Llega el lunes", "Llega el martes", "Son 10", "Son 12"]


@pytest.mark.parametrize(
    ("path", "body", "audited"),
    [("/flows/pedido/runs", {}, "flow.run"), ("/schedules/cierre/run", None, "schedule.run")],
)
def test_an_admin_request_with_the_same_key_acts_once(console, admin, path, body, audited):
    before, key = len(console.audited(audited)), {"idempotency-key": str(uuid4())}
    first, second = twice_at_once(lambda: admin.post(path, json=body, headers=key))
    assert (first.status_code, second.status_code) == (202, 202)
    assert first.json() == second.json()
    assert len(console.audited(audited)) == before + 1
    assert admin.post(path, json=body).json() != first.json()


def test_a_key_covers_the_content_and_a_refusal_does_not_use_it(console, admin):
    key = {"idempotency-key": str(uuid4())}
    runs = [admin.post("/flows/pedido/runs", json={"data": n}, headers=key) for n in (1, 2)]
    assert runs[0].json()["data"]["run_id"] != runs[1].json()["data"]["run_id"]

    assert admin.post("/flows/nuevo/runs", json={}, headers=key).status_code == 404
    console.define({"flows/nuevo.yaml": FILES["flows/pedido.yaml"]})
    assert admin.post("/flows/nuevo/runs", json={}, headers=key).status_code == 202


def test_a_kept_reply_shows_nothing_of_a_person(console, admin):
    body, key = {"email": "dora@example.com"}, {"idempotency-key": str(uuid4())}
    replies = [admin.put("/recipients/dora", json=body, headers=key).text for _ in range(2)]
    assert "dora@example.com" in replies[0] == replies[1]
    kept = console.system.query("SELECT reply FROM action_replies")
    assert kept and not any(b"dora" in row["reply"] for row in kept)


def test_every_action_takes_a_key(console):
    paths = httpx.get(f"{console.api.url}/openapi.json").json()["paths"]
    actions = {
        (method, path): [parameter["name"] for parameter in operation.get("parameters", [])]
        for path, methods in paths.items()
        for method, operation in methods.items()
        if path.startswith("/api/v1/admin") and method != "get"
    }
    assert actions
    assert not [action for action, names in actions.items() if "Idempotency-Key" not in names]
