"""Guarantee 12, for mail: trouble with our account is an outage."""

import pytest

from tests.support.shop import PROJECT, event, failures, order, person, set_up, settle, states
from tests.support.waiting import wait_until
from tests.support.web import web

CODE = """
event: code.sent
to: "{{ data.to }}"
mail: {subject: Tu código, body: "Es {{ data.curp }}"}
sms: {text: Revisa tu cuenta, fallback_for: mail}
"""


@pytest.fixture(scope="module")
def running(module_system, module_smtp):
    system = module_system
    set_up(system, module_smtp)
    system.apply(PROJECT | {"notifications/code.yaml": CODE})
    system.env |= {"RECADO_HEARTBEAT_EVERY": "0.3s", "RECADO_STALLED_AFTER": "1s"}
    system.smtp = module_smtp
    system.api = system.start("api")
    return system


@pytest.fixture
def start(running):
    """Starts a notifier with the options of its SMTP URL, for one test."""
    started = []

    def start(options="", **env):
        started.append(running.start("notifier", RECADO_SMTP_URL=running.smtp.url + options, **env))

    yield start
    running.smtp.heal()
    for notifier in started:
        notifier.stop()
    running.query("DELETE FROM tasks RETURNING 1")
    running.query("DELETE FROM lanes RETURNING 1")


def overview(system):
    key = {"Authorization": f"Bearer {system.env['RECADO_ADMIN_KEY']}"}
    reply = web.get(f"{system.api.url}/api/v1/admin/overview", headers=key).json()
    return " ".join(finding["says"] for finding in reply["data"]["findings"])


def pause(system):
    return system.scalar("SELECT max(reason) FROM lanes WHERE name = 'mail'")


def mails_waiting(system):
    return system.scalar("SELECT count(*) FROM tasks WHERE lane = 'mail'")


@pytest.mark.parametrize(
    ("stage", "reply", "advice"),
    [
        ("dot", "554 Message rejected: Sending paused for this account.", "account"),
        ("data", "550 5.4.5 Daily user sending limit exceeded.", "sending limit"),
        ("rcpt", "550 Account disabled", "different people"),
        ("dot", "451 4.3.0 Algo salió mal", "different people"),
    ],
)
def test_a_refused_account_keeps_the_queue_whole(running, start, stage, reply, advice):
    start()
    people = [person(phone=f"+5255123400{number:02}") for number in range(25)]
    refusal = running.smtp.refuse(reply, at=stage)
    running.send(sent := event("code.sent", to=people, curp="GOMA800101"))
    wait_until(lambda: pause(running) or failures(running, sent), 20)
    hits = refusal.hits
    wait_until(lambda: refusal.hits > hits or failures(running, sent), 20)
    assert not failures(running, sent)
    assert running.scalar("SELECT max(tries) FROM tasks") == 0
    assert mails_waiting(running) == 25
    assert reply in overview(running)
    assert advice in overview(running).partition(reply)[2]

    refusal.release()
    wait_until(lambda: not mails_waiting(running), 30)
    for who in people:
        [mail] = running.smtp.mails_to(who["email"])
        assert "GOMA800101" in mail.text
    wait_until(lambda: states(running, sent) == ["sent"] * 25 + ["skipped"] * 25, 20)
    assert not running.query("SELECT 1 FROM suppressions")


def test_mails_that_only_looked_like_an_outage_fail_once_another_is_accepted(running, start):
    start()
    blocked, ana = [person() for _ in range(8)], person()
    for who in blocked:
        running.smtp.refuse("550 5.7.1 Rejected by policy", to=who["email"])
    running.send(sent := order(blocked))
    wait_until(lambda: pause(running), 20)
    running.send(order(ana))
    settle(running)
    assert running.smtp.mails_to(ana["email"])
    assert [failure["cause"] for failure in failures(running, sent)] == ["address_refused"] * 8
    assert not pause(running)


def test_throttling_slows_the_lane_and_uses_no_tries(running, start):
    start()
    reply = "454 Throttling failure: Maximum sending rate exceeded"
    throttling = running.smtp.refuse(reply, at="dot")
    running.send(sent := order([person() for _ in range(25)]))
    wait_until(lambda: throttling.hits >= 25 and running.scalar("SELECT max(reason) FROM tasks"))
    assert running.scalar("SELECT max(tries) FROM tasks") == 0
    wait_until(lambda: "slowed" in overview(running), 20)
    assert "?rate=" in overview(running).partition(reply)[2]
    assert running.query("SELECT 1 FROM limits WHERE name = 'mail'")
    throttling.release()
    settle(running)
    assert states(running, sent) == ["sent"] * 25


def test_replicas_share_the_rate_and_high_priority_goes_first(running, start):
    """At this rate no token comes by itself, so the test hands them out."""
    running.query("DELETE FROM limits RETURNING 1")
    for _ in range(2):
        start("?rate=0.0001")
    before, ana = len(running.smtp.mails), person()
    running.send(order([person() for _ in range(30)]))
    wait_until(lambda: mails_waiting(running) == 29, 20)
    running.send(event("password.forgotten", to=ana, reset_url="https://example.com/r"))
    wait_until(lambda: mails_waiting(running) == 30, 20)
    # One claim in ten serves the priorities in random order.
    for given in range(1, 6):
        running.query("UPDATE limits SET tokens = 1 RETURNING 1")
        running.query("SELECT pg_notify('recado_wake', 'mail')")
        wait_until(lambda given=given: mails_waiting(running) == 30 - given, 20)
    assert len(running.smtp.mails) - before == 6
    assert running.smtp.mails_to(ana["email"])


def test_the_server_is_greeted_with_a_real_name_which_can_be_set(running, start):
    start(RECADO_SMTP_EHLO_NAME="envios.example.com")
    running.send(order(ana := person()))
    [mail] = wait_until(lambda: running.smtp.mails_to(ana["email"]), 20)
    assert mail.ehlo == "envios.example.com"
