"""A large trigger that many `notify` steps pass on is stored once, while work needs it."""

import json

import pytest

from tests.support.runs import emitted, lane_held, run_when
from tests.support.shop import event
from tests.support.smtp import FakeSmtp
from tests.support.waiting import wait_until

LANE = "flow-notifications"
BLOB = "x" * 50_000
PEOPLE = [{"id": f"p{n}", "email": f"p{n}@example.com"} for n in range(20)]


def flow(name):
    return f"""
trigger: {{event: {name}.opened}}
steps:
  each:
    for_each:
      in: "{{{{ trigger.data.people }}}}"
      steps: {{tell: {{notify: {{name: {name}, to: "{{{{ item }}}}"}}}}}}
"""


MAIL = "mail: {subject: 'Curso {{ data.title }}', body: '{{ data.text | length }} {{ event.id }}'}"
PROJECT = {
    "recado.yaml": "name: Escuela\nmail_from: hola@example.com",
    "notifications/course.yaml": "inbox: {title: '{{ data.title }}'}\n" + MAIL,
    "notifications/later.yaml": "delay: 1s\n" + MAIL,
    "notifications/price.yaml": "inbox: {title: '{{ 10 / data.parts }}'}",
    "flows/slow.yaml": """
trigger: {event: slow.opened}
steps:
  each:
    for_each:
      in: [1, 2, 3]
      concurrency: 1
      steps:
        go: {wait: {event: slow.went, match: {data.n: "{{ item }}"}, timeout: 1h}}
        say: {emit: {type: slow.said, data: {n: "{{ item }} {{ trigger.data.who }}"}}}
""",
    **{f"flows/{name}.yaml": flow(name) for name in ("course", "later", "price")},
}


@pytest.fixture(scope="module")
def school(module_system):
    with FakeSmtp() as module_system.smtp:
        module_system.migrate()
        module_system.apply(PROJECT)
        module_system.start("workflow")
        module_system.start("notifier", RECADO_SMTP_URL=module_system.smtp.url)
        yield module_system


def copies(system):
    stored = "SELECT payload FROM tasks UNION ALL SELECT payload FROM failures"
    rows = system.query(f"{stored} UNION ALL SELECT payload FROM parcels")
    return json.dumps(rows).count(BLOB)


def queued(system, lane):
    return system.scalar("SELECT count(*) FROM tasks WHERE lane = %s", lane)


def on_the_topic(system):
    return [each.value() for each in system.read("events") if b"recado.notify" in each.value()]


@pytest.mark.parametrize("name", ["course", "later"])
def test_the_data_is_stored_once_until_the_last_mail_has_gone(school, name):
    sent = event(f"{name}.opened", people=PEOPLE, title=name, text=BLOB)
    with lane_held(school, "mail"):
        school.send(sent)
        run_when(school, sent, "completed")
        wait_until(lambda: queued(school, "mail") == len(PEOPLE))
        assert copies(school) == 1
        assert not any(BLOB.encode() in value for value in on_the_topic(school))
    wait_until(lambda: copies(school) == 0)
    rows = school.query(
        "SELECT * FROM deliveries WHERE notification = %s AND channel = 'mail'", name
    )
    assert [row["state"] for row in rows] == ["sent"] * len(PEOPLE)
    for row in rows:
        (mail,) = [
            m for m in school.smtp.mails_to(row["address"]) if m["Subject"] == f"Curso {name}"
        ]
        assert f"{len(BLOB)} {row['event_id']}" in mail.text


def test_failures_share_the_data_hide_its_secrets_and_can_be_retried(school):
    data = {"password": "muy-secreta", "hint": "es muy-secreta", "parts": 0, "text": BLOB}
    school.send(event("price.opened", people=PEOPLE, **data))
    wait_until(lambda: school.scalar("SELECT count(*) FROM failures") == len(PEOPLE))
    assert copies(school) == 1
    shown = school.cli("failed", "show", str(school.scalar("SELECT id FROM failures LIMIT 1")))
    assert "muy-secreta" not in shown.stdout
    assert "hint" in shown.stdout
    school.apply(PROJECT | {"notifications/price.yaml": "inbox: {title: 'En {{ data.parts }}'}"})
    school.cli("failed", "retry", "--all", "--yes")
    items = "SELECT count(*) FROM notifications WHERE data::json ->> 'title' = 'En 0'"
    wait_until(lambda: school.scalar(items) == len(PEOPLE))


def test_an_erasure_reaches_the_data_and_the_steps_that_wait(school):
    people = [{"id": f"e{n}", "email": f"e{n}@example.com"} for n in range(3)]
    sent = event("course.opened", people=people, title="Borrado", text=BLOB)
    held = "SELECT payload FROM parcels UNION ALL SELECT payload FROM tasks WHERE lane = %s"
    school.send(event("recado.recipient.updated", **people[1]))
    school.wait_consumed("notifier")
    with lane_held(school, LANE):
        school.send(sent)
        wait_until(lambda: queued(school, LANE) == 3)
        assert LANE in school.cli("why", sent["id"], "--json").stdout
        school.send(event("recado.recipient.erased", id="e1"))
        wait_until(lambda: "e1@example.com" not in json.dumps(school.query(held, LANE)))
    wait_until(lambda: not queued(school, LANE))
    told = school.query("SELECT recipient_id FROM notifications WHERE recipient_id LIKE 'e%%'")
    assert sorted(row["recipient_id"] for row in told) == ["e0", "e2"]


def test_small_data_travels_in_each_event(school):
    school.send(event("course.opened", people=PEOPLE, title="Breve", text="x"))
    wait_until(lambda: len({v for v in on_the_topic(school) if b"Breve" in v}) == len(PEOPLE))


def test_a_for_each_that_keeps_its_trigger_between_turns_sees_it_change(school):
    """As it does when an erasure scrubs it."""
    sent = event("slow.opened", who="Ana", text=BLOB * 3)
    school.send(sent)
    for n in (1, 2):
        school.send(event("slow.went", n=n))
        wait_until(lambda n=n: f"{n} Ana" in emitted(school, "slow.said"))
    rename = "UPDATE runs SET trigger = replace(trigger::text, 'Ana', 'Eva')::json WHERE flow = %s"
    school.query(rename, "slow")
    school.send(event("slow.went", n=3))
    wait_until(lambda: len(emitted(school, "slow.said")) == 3)
    assert sorted(emitted(school, "slow.said")) == ["1 Ana", "2 Ana", "3 Eva"]
