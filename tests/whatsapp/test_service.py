"""One running service, its api and the providers' stand-in. Each test has its own customers."""

import asyncio
import time
from datetime import UTC, datetime

import pytest
from sqlalchemy import text
from sqlalchemy.exc import DBAPIError

from recado.rules.phones import phone_of
from recado.store import conversations, failures
from recado_cli.dev.sandbox import meta
from recado_whatsapp.conversations import store
from tests.support.conversations import TEMPLATE, order, running_desk
from tests.support.waiting import wait_until

BOTH = {"text": "Hola", "template": TEMPLATE}


@pytest.fixture(scope="module")
def running(module_system):
    with running_desk(module_system, status_wait="1s") as desk:
        yield desk


@pytest.fixture
def desk(running):
    running.fake.heal()
    return running


def send(desk, *args, **fields):
    return desk.send(*args, backoff=[0.05], **fields)


def ask(desk, phone, content=None, within=600):
    step = desk.step()
    desk.message(desk.send(phone, content, answer_within=within, **step), "delivered")
    return step


def change(desk, phone, status, **details):
    async def work(tx):
        found = await conversations.find(tx, phone_of({"phone": phone, "country": "MX"}, None))
        return await conversations.change(tx, found.id, status, cause_id=status, **details)

    return desk.transact(work)


def test_a_repeated_order_sends_once_and_its_delivery_follows_the_statuses(desk):
    command = order(phone := desk.phone())
    desk.system.query(
        """INSERT INTO deliveries (id, event_id, source, notification, channel, state)
           VALUES (%s, 'e', 't', 'n', 'whatsapp', 'pending')""",
        command["id"],
    )
    desk.fake.faults.duplicate = True
    desk.publish(command, command)
    desk.message(command["id"], "delivered")
    desk.publish(command)
    desk.catch_up()
    [sent] = desk.fake.to(phone)
    delivery = desk.system.query("SELECT state, provider_id FROM deliveries")
    assert delivery == [{"state": "delivered", "provider_id": sent.id}]


def test_text_goes_while_the_window_is_open_and_else_the_template(desk):
    phone = desk.phone()
    closed = desk.send(phone, {"text": "Hola"})
    desk.message(desk.send(phone, BOTH), "delivered")
    desk.reply(phone, "Buenas")
    desk.message(desk.send(phone, BOTH), "delivered")
    assert [message.text for message in desk.fake.to(phone)] == [None, "Hola"]
    assert desk.failure(closed)["cause"] == "window_closed"


@pytest.mark.parametrize("how", ["in the reply", "late", "before the reply"])
def test_a_window_that_the_provider_calls_closed_falls_back_to_the_template(desk, how):
    desk.reply(phone := desk.phone(), "Buenas")
    desk.fake.faults.status_first = how == "before the reply"
    desk.fake.fail(131047, to=phone, late=how != "in the reply")
    id_ = desk.send(phone, BOTH)
    desk.message(id_, "delivered")
    assert [bool(m.content.template) for m in desk.fake.to(phone) if m.status != "failed"] == [True]
    assert desk.failure(id_) is None


def test_statuses_only_move_forward_even_when_they_beat_the_reply(desk):
    desk.fake.faults.status_first = True
    desk.fake.faults.statuses = ("read", "sent", "delivered")
    id_ = desk.send(phone := desk.phone())
    desk.message(id_, "read")
    desk.fake.report(desk.fake.to(phone)[0], "failed", 131026)
    desk.catch_up()
    assert (desk.message(id_)["state"], desk.failure(id_)) == ("read", None)


def test_a_late_failure_is_listed_and_a_retry_sends_it_again(desk):
    desk.fake.fail(131026, to=(phone := desk.phone()), late=True)
    id_ = desk.send(phone)
    assert desk.message(id_, "failed")["error"]["code"] == 131026
    assert desk.failure(id_)["cause"] == "not_on_whatsapp"
    desk.transact(lambda tx: failures.retry(tx, [id_]))
    assert desk.message(id_, "delivered")["provider_id"] == desk.fake.to(phone)[1].id


def test_a_secret_is_stored_nowhere_once_sent_so_its_late_failure_cannot_be_retried(desk):
    desk.fake.fail(131026, to=(phone := desk.phone()), late=True)
    id_ = desk.send(phone, {"template": TEMPLATE | {"params": ["k7-4821"]}}, secrets=["k7-4821"])
    assert "k7-4821" not in str([desk.message(id_, "failed"), desk.failure(id_)])
    assert desk.failure(id_)["lane"] == failures.NO_LANE
    assert "k7-4821" in str(desk.fake.to(phone)[0].request)


def test_a_lost_reply_is_settled_by_its_status_and_the_step_hears_of_success(desk):
    desk.fake.drop_replies(to=(phone := desk.phone()))
    desk.send(phone, **(step := desk.step()))
    kind, value = desk.signal(step)
    assert (kind, [value["provider_id"]]) == ("result", [m.id for m in desk.fake.to(phone)])


def test_a_lost_reply_without_a_status_is_listed_as_unknown_until_one_comes(desk):
    desk.fake.faults.statuses = ()
    desk.fake.drop_replies(to=(phone := desk.phone()))
    desk.message(id_ := send(desk, phone), "unknown")
    assert desk.failure(id_)["cause"] == "unknown"
    [sent] = desk.fake.to(phone)
    desk.fake.report(sent, "delivered")
    desk.message(id_, "delivered")
    assert desk.failure(id_) is None


def test_a_throttled_person_keeps_their_order_and_delays_nobody_else(desk):
    slow, other = desk.phone(), desk.phone()
    desk.fake.fail(131056, to=slow, times=None)
    ids = [desk.send(slow, priority=2 - n % 3) for n in range(6)]
    desk.message(desk.send(other), "delivered")
    assert not desk.fake.to(slow)
    desk.fake.heal()
    desk.message(ids[-1], "delivered")
    assert [message.message_id for message in desk.fake.to(slow)] == ids


def test_an_expired_token_pauses_the_lane_and_keeps_its_queue_while_test_runs_go_on(desk):
    desk.fake.fail(190, times=None)
    ids = [desk.send(desk.phone(), tries=1) for _ in range(3)]
    reason = wait_until(lambda: desk.system.scalar("SELECT reason FROM lanes"))
    assert "RECADO_META_TOKEN" in reason
    desk.message(desk.send(rehearsed := desk.phone(), simulate=True), "simulated")
    desk.fake.heal()
    assert all(desk.message(id_, "delivered") for id_ in ids)
    assert not desk.fake.to(rehearsed)


def test_a_bad_number_fails_alone(desk):
    step = desk.step()
    desk.publish(bad := order("n/a"), order("123", **step), good := order(desk.phone()))
    desk.message(good["id"], "delivered")
    assert "not a phone number" in desk.failure(bad["id"])["reason"]
    assert desk.signal(step)[0] == "error"


def test_stop_holds_back_all_but_critical_whatsapp_until_a_newer_start(desk):
    phone = desk.phone()
    assert desk.reply(phone, " Baja. ")["recadoquiet"] == "it was an opt-out"
    desk.reply(phone, "ALTA", at=time.time() - 60)
    assert "opted out" in desk.message(desk.send(phone), "skipped")["reason"]
    desk.message(desk.send(phone, critical=True), "delivered")
    desk.reply(phone, "alta")
    desk.message(desk.send(phone), "delivered")


def test_stop_by_sms_holds_back_even_what_is_critical(desk):
    desk.reply(phone := desk.phone(), "STOP", channel="sms")
    desk.message(desk.send(phone, {"text": "Hola"}, channel="sms", critical=True), "skipped")


def test_a_user_id_and_a_number_merge_once_they_are_seen_together(desk):
    phone = desk.phone()
    hidden = desk.reply(phone, "Hola", hide_phone=True)["subject"]
    id_ = desk.send(phone[3:], simulate=True)
    by_number = str(desk.message(id_, "simulated")["conversation_id"])
    assert hidden != by_number
    change(desk, phone, "assigned", assignee="luis")
    merged = desk.reply(phone, "Soy yo")["data"]["conversation"]
    assert merged == {"id": by_number, "status": "assigned", "assignee": "luis"}
    desk.message(desk.send(hidden, {"text": "Te leo"}, origin="operator"), "delivered")
    sql = "SELECT count(*) FROM messages WHERE conversation_id = %s"
    assert desk.system.scalar(sql, by_number) == 4


def test_a_new_number_keeps_the_conversation_and_frees_the_old_one(desk):
    old, new = desk.phone(), desk.phone()
    id_, now = desk.reply(old, "Hola")["subject"], datetime.now(UTC).isoformat()
    update = {"kind": "identity", "before": {"phone": old}, "after": {"phone": new}, "at": now}
    desk.publish({"type": "inbound", "provider": "meta", "received_at": now, "update": update})
    desk.message(desk.send(id_), "delivered")
    assert len(desk.fake.to(new)) == 1
    assert desk.transact(lambda tx: conversations.find(tx, old)) is None


def test_replies_answer_the_newest_question_first_and_start_no_flow(desk):
    older, newer = ask(desk, phone := desk.phone()), ask(desk, phone)
    assert "recadoquiet" not in desk.reply(phone, "antes", at=time.time() - 30)
    assert "answered a question" in desk.reply(phone, "uno")["recadoquiet"]
    assert (desk.signal(newer)[1]["text"], desk.signals(older)) == ("uno", [])
    desk.reply(phone, "dos")
    assert desk.signal(older)[1]["text"] == "dos"
    assert "recadoquiet" not in desk.reply(phone, "tres")


def test_a_button_of_an_older_message_is_no_answer(desk):
    desk.reply(phone := desk.phone(), "Hola")
    desk.send(phone, {"text": "Menú", "buttons": [{"id": "old", "title": "Viejo"}]})
    step = ask(desk, phone, {"text": "¿Sí?", "buttons": [{"id": "yes", "title": "Sí"}]})
    desk.reply(phone, button="old")
    desk.reply(phone, button="yes")
    assert desk.signal(step)[1]["button_id"] == "yes"


@pytest.mark.parametrize("late", [False, True])
def test_a_question_that_cannot_be_sent_is_an_error(desk, late):
    desk.fake.fail(131026, to=(phone := desk.phone()), late=late)
    desk.send(phone, answer_within=600, **(step := desk.step()))
    kind, value = desk.signal(step)
    assert (kind, value["code"]) == ("error", 131026)


def test_a_question_times_out_only_once_the_workflow_service_has_read_its_events(desk):
    desk.reply(phone := desk.phone(), "Hola")
    step = ask(desk, phone, within=0.01)
    overdue = "SELECT deadline < now() - interval '1 s' FROM questions WHERE run_id = %s"
    wait_until(lambda: desk.system.scalar(overdue, step["step"]["run"]), 10)
    wait_until(lambda: desk.read_events_as_workflow() or desk.signals(step))
    assert desk.signal(step) == ("result", {"timed_out": True})


def test_assigning_stops_the_other_runs_and_lets_the_one_that_handed_over_finish(desk):
    other, parent = ask(desk, phone := desk.phone()), ask(desk, phone)
    own, newcomer = desk.step(parent), desk.step()
    id_ = change(desk, phone, "assigned", assignee="luis", by_run=own["step"]["run"]).id
    assert (desk.signal(other)[0], desk.signals(parent)) == ("cancel", [])
    desk.message(desk.send(phone, **own), "delivered")
    desk.message(desk.send(phone, answer_within=600, **newcomer), "failed")
    assert desk.signals(newcomer)[0][0] == "error"
    pair = [(id_, desk.step()["step"]["run"])]
    assert not desk.transact(lambda tx: conversations.admit_runs(tx, pair))
    change(desk, phone, "open")
    assert desk.transact(lambda tx: conversations.admit_runs(tx, pair))

    def told():
        return [e["type"] for e in desk.events() if e["subject"] == id_ and "before" in e["data"]]

    wait_until(lambda: len(told()) == 2)
    assert told() == ["whatsapp.conversation_assigned", "whatsapp.conversation_released"]


def test_a_blocked_conversation_starts_nothing_and_is_sent_nothing(desk):
    desk.reply(phone := desk.phone(), "Hola")
    change(desk, phone, "blocked")
    assert desk.reply(phone, "Hola")["recadoquiet"] == "the conversation is blocked"
    desk.message(desk.send(phone), "skipped")


def test_a_run_that_only_writes_to_an_assigned_conversation_goes_on(desk):
    desk.message(desk.send(phone := desk.phone(), **(before := desk.step())), "delivered")
    change(desk, phone, "assigned", assignee="luis")
    desk.message(desk.send(phone, **(after := desk.step())), "delivered")
    change(desk, phone, "blocked")
    desk.message(desk.send(phone, **(blocked := desk.step())), "skipped")
    assert [desk.signal(step)[0] for step in (before, after, blocked)] == ["result"] * 3


def test_the_subflow_of_a_run_that_the_conversation_started_is_silenced_by_a_handover(desk):
    id_, started = desk.reply(phone := desk.phone(), "Hola")["subject"], desk.step()
    desk.transact(lambda tx: conversations.admit_runs(tx, [(id_, started["step"]["run"])]))
    change(desk, phone, "assigned", assignee="luis")
    desk.message(desk.send(phone, **desk.step(started)), "skipped")


def test_a_question_of_a_failed_run_is_sent_and_answered_for_its_retry(desk):
    phone, step = desk.phone(), desk.step()
    desk.system.query("UPDATE runs SET status = 'failed' WHERE id = %s", step["step"]["run"])
    desk.message(desk.send(phone, answer_within=600, **step), "delivered")
    desk.reply(phone, "Sí")
    assert desk.signal(step)[1]["text"] == "Sí"


def test_a_question_withdrawn_while_on_kafka_is_not_sent_and_takes_no_reply(desk):
    question = order(phone := desk.phone(), answer_within=600, **desk.step())
    desk.transact(lambda tx: conversations.withdraw_steps(tx, [question["id"]]))
    desk.publish(question)
    desk.message(later := desk.send(phone), "delivered")
    assert [message.message_id for message in desk.fake.to(phone)] == [later]
    assert "recadoquiet" not in desk.reply(phone, "Hola")


def test_a_message_withdrawn_during_its_request_is_unknown_until_a_status_comes(desk):
    desk.fake.faults.statuses, desk.fake.faults.delay = (), 5
    id_ = desk.send(phone := desk.phone(), **desk.step())
    [sent] = wait_until(lambda: desk.fake.to(phone))
    desk.transact(lambda tx: conversations.withdraw_steps(tx, [id_]))
    assert desk.message(id_)["state"] == "unknown"
    desk.fake.report(sent, "delivered")
    desk.message(id_, "delivered")


@pytest.mark.parametrize("status", ["read", "failed"])
def test_a_status_without_our_id_counts_when_it_beats_the_reply(desk, monkeypatch, status):
    desk.fake.faults.statuses = ()
    monkeypatch.setattr(meta, "new_id", lambda: f"wamid.early-{status}")
    now = datetime.now(UTC).isoformat()
    update = {"kind": "status", "provider_id": meta.new_id(), "status": status, "at": now}
    desk.publish({"type": "inbound", "provider": "meta", "received_at": now, "update": update})
    desk.message(id_ := desk.send(desk.phone()), status)
    assert bool(desk.failure(id_)) == (status == "failed")


def test_a_replica_that_freezes_in_its_turn_loses_it_and_the_others_send(desk):
    async def freeze(tx):
        await tx.execute(text("SET idle_in_transaction_session_timeout = 0"))
        await store.take_turn(tx)
        id_ = desk.send(desk.phone())
        await asyncio.to_thread(desk.message, id_, "delivered")
        with pytest.raises(DBAPIError):
            await tx.execute(text("SELECT 1"))
        await tx.rollback()

    desk.transact(freeze)


def test_whatsapps_own_marketing_control_opts_out_and_in(desk):
    desk.fake.marketing(phone := desk.phone(), wanted=False)
    desk.catch_up()
    assert "own control" in desk.message(desk.send(phone), "skipped")["reason"]
    desk.fake.marketing(phone, wanted=True)
    desk.catch_up()
    desk.message(desk.send(phone), "delivered")


@pytest.mark.parametrize(
    ("channel", "code", "late"),
    [("whatsapp", 131050, False), ("whatsapp", 131050, True), ("sms", 21610, False)],
)
def test_a_providers_opt_out_code_holds_back_the_next_message(desk, channel, code, late):
    desk.fake.fail(code, to=(phone := desk.phone()), late=late)
    desk.message(desk.send(phone, BOTH, channel=channel), "failed")
    assert "opted out" in desk.message(desk.send(phone, BOTH, channel=channel), "skipped")["reason"]
