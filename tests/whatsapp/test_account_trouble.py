"""A provider accepts a message, and then refuses our account or our pace in a status."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.support.conversations import TEMPLATE, order, running_desk
from tests.support.waiting import wait_until

SECRET = "k7-4821"


@pytest.fixture(scope="module")
def running(module_system):
    with running_desk(module_system, status_wait="4s") as desk:
        yield desk


@pytest.fixture
def desk(running):
    running.fake.heal()
    running.system.query("DELETE FROM lanes")
    return running


def saying(words):
    return {"text": words, "template": TEMPLATE | {"params": [words]}}


def arrived(desk, phone):
    got = [m for m in desk.fake.to(phone) if m.status != "failed"]
    return [m.text or m.content.template.params[0] for m in got]


def pause(desk):
    return next(iter(desk.system.query("SELECT * FROM lanes")), None)


def kept_in_the_clear(desk, id_):
    return desk.system.query("SELECT * FROM clear_orders WHERE id = %s", id_)


@pytest.mark.parametrize(
    ("channel", "code", "advice"),
    [("whatsapp", 131042, "payment method"), ("sms", 30002, "balance")],
)
def test_the_queue_waits_and_then_goes_once_in_order_with_its_secrets(desk, channel, code, advice):
    phone, words = desk.phone(), ["uno", SECRET, "tres", "cuatro"]
    orders = [order(phone, saying(w), channel=channel, secrets=[SECRET], tries=1) for w in words]
    ids = [each["id"] for each in orders]
    desk.system.query(
        """INSERT INTO deliveries (id, event_id, source, notification, channel, state, sequel)
           VALUES (%s, 'e', 't', 'n', %s, 'pending', '{"outcomes": ["failed"], "depth": 0}')""",
        ids[0],
        channel,
    )
    desk.fake.fail(code, times=None, late=True)
    with desk.fake.holding_webhooks():
        desk.publish(*orders[:3])
        desk.message(ids[2], "sent")
    assert advice in wait_until(lambda: pause(desk))["reason"]
    desk.catch_up()
    paused_at = pause(desk)["paused_at"]

    with desk.fake.holding_webhooks():
        desk.publish(orders[3])
        desk.message(ids[0], "sent")
        assert pause(desk)["paused_at"] == paused_at
        assert {m.message_id for m in desk.fake.to(phone)[3:]} == {ids[0]}
        desk.fake.heal()

    desk.message(ids[3], "delivered")
    assert arrived(desk, phone) == words
    assert pause(desk) is None
    assert [desk.failure(id_) for id_ in ids] == [None] * 4
    assert SECRET not in str(desk.message(ids[1], "delivered"))
    assert not kept_in_the_clear(desk, ids[1])
    published = [(e["type"], e["data"].get("status")) for e in desk.events()]
    assert not [each for each in published if "failed" in str(each)]


@pytest.mark.parametrize("how", ["after the reply", "before the reply", "with no reply"])
def test_a_question_is_asked_again_and_its_step_hears_only_the_answer(desk, how):
    phone, step = desk.phone(), desk.step()
    desk.fake.faults.status_first = how == "before the reply"
    desk.fake.fail(131031, late=True)
    desk.fake.faults.mishaps[0].drop = how == "with no reply"
    desk.message(desk.send(phone, saying("¿Vienes?"), answer_within=600, **step), "delivered")
    assert (desk.signals(step), arrived(desk, phone)) == ([], ["¿Vienes?"])
    desk.reply(phone, "Sí")
    kind, value = desk.signal(step)
    assert (kind, value["text"]) == ("result", "Sí")


def test_a_step_that_was_told_is_not_told_again_and_its_message_outlives_its_run(desk):
    phone, step = desk.phone(), desk.step()
    desk.fake.fail(131056, late=True)
    with desk.fake.holding_webhooks():
        id_ = desk.send(phone, saying("Adiós"), **step)
        desk.signal(step)
        desk.system.query("UPDATE runs SET status = 'completed' WHERE id = %s", step["step"]["run"])
    desk.message(id_, "delivered")
    assert (arrived(desk, phone), len(desk.signals(step))) == (["Adiós"], 1)


def test_the_services_report_that_they_have_metas_settings(desk):
    sql = "SELECT json_array_elements_text(serves) AS name FROM heartbeats"
    wait_until(
        lambda: {"meta/sending", "meta/webhooks"} <= {row["name"] for row in desk.system.query(sql)}
    )


def test_a_question_that_has_ended_is_not_asked_again(desk):
    phone, step = desk.phone(), desk.step()
    desk.fake.faults.statuses = ()
    desk.message(id_ := desk.send(phone, answer_within=600, **step), "sent")
    desk.reply(phone, "Hola")
    desk.fake.report(desk.fake.to(phone)[0], "failed", 131056)
    desk.message(id_, "skipped")
    assert (len(desk.fake.to(phone)), len(desk.signals(step))) == (1, 1)


def test_a_lane_whose_probe_gets_no_status_resumes_and_forgets_its_secrets_in_time(desk):
    desk.fake.faults.statuses = ()
    desk.fake.fail(131031, late=True)
    first = desk.send(phone := desk.phone(), saying(SECRET), secrets=[SECRET])
    wait_until(lambda: pause(desk))
    desk.message(desk.send(phone, saying("dos")), "sent")
    assert (arrived(desk, phone), pause(desk)) == ([SECRET, "dos"], None)

    [kept] = kept_in_the_clear(desk, first)
    assert kept["kept_until"] <= datetime.now(UTC) + timedelta(hours=1)
    desk.system.query("UPDATE clear_orders SET kept_until = now()")
    wait_until(lambda: not kept_in_the_clear(desk, first))


def test_a_message_that_is_turned_away_still_expires_and_twilio_is_told_when(desk):
    desk.fake.fail(30001, times=None, late=True)
    too_late_at = (datetime.now(UTC) + timedelta(seconds=8)).isoformat()
    id_ = desk.send(phone := desk.phone(), {"text": "Ya"}, channel="sms", too_late_at=too_late_at)
    assert wait_until(lambda: desk.failure(id_), 30)["cause"] == "expired"
    assert 6 <= int(desk.fake.to(phone)[0].request["ValidityPeriod"]) <= 8
