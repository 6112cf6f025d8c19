"""Sending a notification for the stored events that it missed."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest

from tests.support.shop import end_timers, event, inbox, person, set_up, settle
from tests.support.waiting import wait_until


@pytest.fixture(scope="module")
def running(module_system, module_smtp):
    set_up(module_system, module_smtp)
    module_system.smtp = module_smtp
    module_system.query("UPDATE installation SET send_from = now() - interval '1 day' RETURNING 1")
    module_system.start("workflow", wait=False)
    module_system.notifier = module_system.start("notifier")
    return module_system


class Case:
    """A notification and a type of event of one test's own."""

    def __init__(self, system):
        self.system, self.name = system, f"n{uuid4().hex[:8]}"
        system.apply({})

    def define(self, more="", name=None, to="{{ data.to }}", title="Pedido"):
        text = f'event: {self.name}\nto: "{to}"\ninbox: {{title: "{title}"}}\n{more}'
        self.system.apply({f"notifications/{name or self.name}.yaml": text})

    def event(self, ago=0, suffix="", **data):
        time = datetime.now(UTC) - timedelta(minutes=ago)
        return event(self.name + suffix, **data) | {"time": time.isoformat()}

    def send(self, *events):
        self.system.send(*events)
        self.system.wait_consumed("notifier")
        self.system.wait_consumed("workflow")

    def cli(self, *options, name=None, since="3h", **more):
        asked = ["--notification", name or self.name, "--since", since]
        return self.system.cli("replay", *asked, *options, **more)

    def replay(self, option="--yes", **more):
        report = json.loads(self.cli(option, "--json", **more).stdout)
        left_out = {why: events["examples"] for why, events in report["left_out"].items()}
        return report["replayed"]["count"], left_out


@pytest.fixture
def case(running):
    return Case(running)


def test_a_replay_previews_asks_and_then_sends_once(running, case):
    ana = person()
    case.send(missed := case.event(to=ana), case.event(ago=200, to=ana))
    case.define("mail: {subject: Pagado, body: Gracias}")

    assert "1 inbox written, 1 mail queued" in case.cli("--dry-run").stdout
    assert case.cli(input="n\n", check=False).returncode == 1
    assert case.cli("--json", check=False).returncode == 1
    settle(running)
    assert (inbox(running, ana), running.smtp.mails_to(ana["email"])) == ([], [])
    assert not running.scalar("SELECT count(*) FROM audit WHERE action = 'replay'")

    assert "Events replayed: 1" in case.cli(input="y\n").stdout
    settle(running)
    assert f"{case.name}: replayed by cli:" in running.cli("why", missed["id"]).stdout
    assert running.scalar("SELECT detail FROM audit WHERE action = 'replay'")["notification"]
    running.query("DELETE FROM notifications WHERE recipient_id = %s RETURNING 1", ana["id"])
    assert case.replay() == (0, {"delivered": [missed["id"]]})
    settle(running)
    assert (inbox(running, ana), len(running.smtp.mails_to(ana["email"]))) == ([], 1)


def test_two_replays_at_once_share_many_batches(running, case):
    people = [person() for _ in range(450)]
    first = case.event()
    case.send(*(case.event(to=each) | {"time": first["time"]} for each in people))
    case.define()
    assert case.replay("--dry-run")[0] == 450
    with ThreadPoolExecutor(2) as threads:
        assert sum(threads.map(lambda _: case.replay()[0], range(2))) == 450
    assert running.scalar("SELECT count(*) FROM notifications WHERE type = %s", case.name) == 450


@pytest.mark.parametrize("key", ["", "renamed_from: OLD"])
def test_only_those_who_were_told_under_no_name_get_it(running, case, key):
    ana, beto = person(), person()
    case.define(to="{{ data.to[0] }}")
    case.send(case.event(to=[ana, beto]))
    case.define(key.replace("OLD", case.name), name=(new := f"{case.name}-new"))
    assert case.replay(name=new)[0] == 1
    assert (len(inbox(running, ana)), len(inbox(running, beto))) == (1, 1)


def test_what_needs_a_masked_value_is_left_out(running, case):
    ana = person(remember_token="abcdef")
    secret = case.event(to=ana, link="https://example.com/r?token=abcdef")
    case.send(secret, case.event(to=ana, link="https://example.com/pedidos", password="abcdef"))
    case.define(title="{{ data.link | upper }}")
    assert case.replay() == (1, {"masked": [secret["id"]]})
    assert [item["title"] for item in inbox(running, ana)] == ["HTTPS://EXAMPLE.COM/PEDIDOS"]


def test_what_was_cancelled_expired_erased_or_never_wanted_is_left_out(running, case):
    ana, gone = person(), person()
    events = {
        "cancelled": case.event(ago=30, to=ana, cart=1),
        "expired": case.event(ago=120, to=ana, cart=2),
        "erased": case.event(ago=30, to=gone, cart=3),
        "not_wanted": case.event(ago=30, to=ana, cart=0),
        "historic": case.event(ago=25 * 60, to=ana, cart=5),
    }
    paid = case.event(ago=5, suffix=".paid", cart=1)
    case.send(*events.values(), paid, case.event(ago=30, to=ana, cart=6))
    running.cli("recipient", "erase", gone["id"], "--yes")
    cancel = f'{{event: {case.name}.paid, match: {{data.cart: "{{{{ data.cart }}}}"}}}}'
    case.define(f"if: data.cart > 0\ndelay: 10m\nexpires_after: 1h\ncancel_on: {cancel}")
    assert case.replay(since="2d") == (1, {why: [each["id"]] for why, each in events.items()})
    settle(running)
    assert (len(inbox(running, ana)), inbox(running, gone)) == (1, [])


def test_a_failure_is_left_to_the_failed_list(case):
    case.define(title="{{ data.missing }}")
    case.send(to_one := case.event(to=person()), to_nobody := case.event(ago=1, user=person()))
    case.define(to="{{ data.to | default(data.user) }}")
    assert case.replay() == (0, {"failed": [to_nobody["id"], to_one["id"]]})


def test_a_delay_that_ended_while_its_definition_was_missing_is_replayed(running, case):
    case.define("delay: 1h")
    case.send(sent := case.event(to=(ana := person())))
    assert case.replay() == (0, {"delivered": [sent["id"]]})
    running.apply({})
    end_timers(running)
    settle(running)
    case.define()
    assert case.replay() == (1, {})
    assert len(inbox(running, ana)) == 1


def test_what_came_in_shadow_or_is_still_unread_is_left_out(running, case):
    running.notifier.stop()
    shadow = running.start("notifier", RECADO_SHADOW="true")
    case.send(shadowed := case.event(to=(ana := person())))
    shadow.stop()
    running.send(unread := case.event(to=ana))
    running.wait_consumed("workflow")
    case.define()
    left_out = {"shadow": [shadowed["id"]], "unread": [unread["id"]]}
    assert case.replay("--dry-run") == (0, left_out)
    refused = case.cli("--yes", check=False)
    running.notifier = running.start("notifier")
    assert (refused.returncode, "shadow mode" in refused.stderr) == (1, True)
    wait_until(lambda: len(inbox(running, ana)) == 1)
    assert case.replay()[1]["shadow"] == [shadowed["id"]]


def test_an_audience_is_told_once(running, case):
    ana, beto = person(), person()
    running.cli("audience", "subscribe", case.name, ana["id"], beto["id"])
    case.define()
    case.send(sent := case.event(to=ana))
    running.query("DELETE FROM notifications WHERE recipient_id = %s RETURNING 1", ana["id"])
    case.define(f"audience: {case.name}")
    assert case.replay() == (1, {})
    settle(running)
    assert case.replay() == (0, {"delivered": [sent["id"]]})
    assert (len(inbox(running, ana)), len(inbox(running, beto))) == (0, 1)


def test_a_member_of_an_audience_who_has_cancelled_since_is_passed_by(running, case):
    ana, beto = person(), person()
    running.cli("audience", "subscribe", case.name, ana["id"], beto["id"])
    case.send(case.event(ago=30, to=None), case.event(ago=5, suffix=".paid", user=ana["id"]))
    cancel = f'{{event: {case.name}.paid, match: {{data.user: "{{{{ recipient.id }}}}"}}}}'
    case.define(f"audience: {case.name}\ndelay: 10m\ncancel_on: {cancel}")
    assert f"audience {case.name}: 2" in case.cli("--yes").stdout
    settle(running)
    assert (len(inbox(running, ana)), len(inbox(running, beto))) == (0, 1)
