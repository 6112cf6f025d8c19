"""Guarantee 11: a bug that fails everything stops its consumer or lane, and drains nothing."""

import pytest

from tests.support.shop import inbox, note, order, person, set_up, settle
from tests.support.waiting import wait_until
from tests.support.web import web

MANY = 25


@pytest.fixture(scope="module")
def prepared(module_system, module_smtp):
    set_up(module_system, module_smtp)
    module_system.smtp = module_smtp
    return module_system


@pytest.fixture
def shop(prepared):
    """With a notifier that has just started, as after a release."""
    prepared.query("TRUNCATE failures")
    prepared.notifier = prepared.start("notifier")
    yield prepared
    mend(prepared)
    prepared.notifier.stop()


def refuse(shop, table, unless="false"):
    shop.query(f"ALTER TABLE {table} ADD CONSTRAINT bug CHECK ({unless}) NOT VALID")


def mend(shop):
    for table in ("notifications", "deliveries"):
        shop.query(f"ALTER TABLE {table} DROP CONSTRAINT IF EXISTS bug")


def failed(shop):
    return shop.scalar("SELECT count(*) FROM failures")


def wait_until_halted(shop, loop):
    def says_so():
        reply = web.get(f"{shop.notifier.url}/readyz")
        return reply.status_code == 503 and loop in reply.text

    wait_until(says_so)


def wait_until_ready(shop):
    wait_until(lambda: web.get(f"{shop.notifier.url}/readyz").status_code == 200)


def restart(shop):
    shop.notifier.stop()
    shop.notifier = shop.start("notifier")


def test_a_consumer_stops_through_restarts_and_goes_on_once_mended(shop):
    refuse(shop, "notifications")
    ana = person()
    shop.send(*[note(ana) for _ in range(MANY)], partition=0)
    wait_until_halted(shop, "consumer notifier")
    assert 'cause="failing"' in web.get(f"{shop.notifier.url}/metrics").text
    before, committed = failed(shop), shop.committed("notifier")
    shop.notifier.stop()
    shop.notifier = shop.start("notifier", RECADO_BATCH_SIZE="1")
    wait_until_halted(shop, "consumer notifier")
    assert (failed(shop), shop.committed("notifier")) == (before, committed)
    mend(shop)
    settle(shop)
    assert before < 20
    assert len(inbox(shop, ana)) == MANY - before
    wait_until_ready(shop)


def test_an_operator_lets_a_stopped_consumer_list_its_failures(shop):
    refuse(shop, "notifications")
    shop.send(*[note(person()) for _ in range(MANY)], partition=0)
    wait_until_halted(shop, "consumer notifier")
    assert "consumer notifier" in shop.cli("failed", "accept").stdout
    settle(shop)
    assert failed(shop) == MANY
    wait_until_ready(shop)
    mend(shop)
    shop.send(*[note(person()) for _ in range(3)])
    settle(shop)
    assert shop.scalar("SELECT count(*) FROM breakers") == 0


def test_malformed_records_and_one_bad_type_among_good_ones_stop_nothing(shop):
    shop.produce("events", *[b"{oops"] * MANY)
    refuse(shop, "notifications", unless="data ->> 'title' <> 'no'")
    shop.send(order(person()))
    settle(shop)
    shop.send(*[note(person(), "no") for _ in range(MANY)], partition=0)
    settle(shop)
    assert failed(shop) == 2 * MANY
    shop.send(*[order(person()) for _ in range(3)])
    settle(shop)


def queue_mails(shop):
    shop.query("INSERT INTO lanes (name, reason, probe_at) VALUES ('mail', 'test', 'infinity')")
    people = [person() for _ in range(2 * MANY)]
    shop.send(*map(order, people))
    shop.wait_consumed("notifier")
    return people


def mails(shop, people):
    return [len(shop.smtp.mails_to(each["email"])) for each in people]


def test_a_lane_keeps_its_queue_through_restarts_and_goes_on_once_mended(shop):
    people = queue_mails(shop)
    shop.query("UPDATE tasks SET payload = json_build_object('hidden', payload)")
    shop.query("DELETE FROM lanes")
    wait_until_halted(shop, "lane mail")
    before = failed(shop)
    restart(shop)
    wait_until_halted(shop, "lane mail")
    assert failed(shop) == before < 20
    shop.query("UPDATE tasks SET payload = payload -> 'hidden'")
    settle(shop)
    assert sum(mails(shop, people)) == len(people) - before
    wait_until_ready(shop)


def test_a_lane_that_cannot_record_what_it_sent_stops_and_sends_nothing_twice(shop):
    people = queue_mails(shop)
    refuse(shop, "deliveries", unless="state = 'pending'")
    shop.query("DELETE FROM lanes")
    wait_until_halted(shop, "lane mail")
    assert failed(shop) < 20
    assert 0 in mails(shop, people)
    mend(shop)
    settle(shop)
    assert set(mails(shop, people)) == {1}
    wait_until_ready(shop)
