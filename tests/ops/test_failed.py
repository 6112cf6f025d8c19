"""The failed list, as operators work it."""

import json
import os
import pty
import subprocess
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.system import RECADO, environment
from tests.support.waiting import wait_until

REFUSAL = "552 5.2.2 Mailbox full"


def classes(result):
    return {(each["prospect"], each["retry"]): each["count"] for each in result["classes"]}


def last_audit(desk):
    return desk.system.query("SELECT actor, action, detail FROM audit ORDER BY id DESC LIMIT 1")[0]


def seed(desk, count, lane="elsewhere", age="0s"):
    """Failures of a lane that no service runs, so that a retried one stays pending."""
    desk.system.query(
        "INSERT INTO failures (id, kind, lane, priority, payload, event_id, cause, failed_at) "
        "SELECT gen_random_uuid(), 'job', %s, 1, '{}', %s, %s, now() - %s::interval "
        "FROM generate_series(1, %s)",
        *(lane, desk.id, desk.id, age, count),
    )


@pytest.fixture
def refused(desk, smtp):
    smtp.refuse(REFUSAL, to=desk.person()["email"], times=1)
    desk.send("welcome")
    return desk.failures()[0]


def test_a_retry_sends_the_mail_once_and_leaves_its_marks(desk, smtp, refused):
    listed = desk.system.cli("failed", "list", "--notification", "welcome", "--since", "1h").stdout
    assert refused["id"][:8] in listed
    assert "Mailbox full" in listed
    result = desk.system.cli("failed", "retry", "ffffffff", "what?", refused["id"][:8], check=False)
    assert (result.returncode, "Retried 1;" in result.stdout) == (1, True)
    assert "no failure has the id ffffffff" in result.stderr
    desk.settled(sent=2)
    assert len(smtp.mails_to(desk.person()["email"])) == 1
    assert (
        desk.system.scalar("SELECT count(*) FROM notifications WHERE event_id = %s", desk.id) == 1
    )
    assert "retried from the failed list by cli:" in desk.lines()[-2]
    audited = last_audit(desk)
    assert (audited["action"], audited["detail"]["ids"]) == ("failed.retry", [refused["id"]])


def test_a_dry_run_changes_nothing(desk, refused):
    audited = desk.system.scalar("SELECT count(*) FROM audit")
    result = desk.cli_json("failed", "retry", "--event", desk.id, "--dry-run")
    assert classes(result) == {("never_sent", True): 1}
    assert desk.get("/failed", event=desk.id) == [refused]
    assert desk.system.scalar("SELECT count(*) FROM audit") == audited


def test_a_bulk_retry_redoes_only_what_is_safe(desk, smtp):
    safe, sent, left, unsure = people = [desk.person(n) for n in ("ana", "eva", "luis", "rui")]
    for person in (safe, sent, left):
        smtp.refuse(REFUSAL, to=person["email"], times=1)
    smtp.drop(to=unsure["email"], times=3)
    desk.send("receipt", to=people)
    desk.send("code", source="late", time=(datetime.now(UTC) - timedelta(hours=2)).isoformat())
    seed(desk, 1, lane="")
    desk.failures(6)
    desk.system.query("UPDATE deliveries SET state = 'sent' WHERE recipient_id = %s", sent["id"])
    desk.system.query("INSERT INTO preferences VALUES (%s, '*', 'mail', false)", left["id"])

    def mails(**expected):
        wait_until(lambda: not desk.system.query("SELECT 1 FROM tasks WHERE lane = 'mail'"))
        assert {
            name: len(smtp.mails_to(desk.person(name)["email"])) for name in expected
        } == expected

    assert classes(desk.post("/failed/retry", filter={"event": desk.id})) == {
        ("never_sent", True): 1,
        ("sent", False): 1,
        ("unknown", False): 1,
        ("stale", False): 1,
        ("opted_out", False): 1,
        ("nothing_to_retry", False): 1,
    }
    mails(ana=1, eva=0, luis=0, rui=3)
    desk.system.cli("failed", "retry", "--event", desk.id, "--include", "unknown,stale")
    mails(ana=2, eva=0, luis=0, rui=4)
    assert desk.post("/failed/retry", filter={"event": desk.id}, force=True)["left"] == 1
    mails(ana=2, eva=1, luis=0, rui=4)


@pytest.mark.parametrize(("answer", "left"), [(b"n\n", 2), (b"y\n", 0)])
def test_at_a_terminal_a_bulk_retry_shows_its_classes_and_asks(desk, answer, left):
    seed(desk, 2)
    keyboard, terminal = pty.openpty()
    with os.fdopen(keyboard, "wb", 0) as keys, os.fdopen(terminal) as stdin:
        keys.write(answer)
        command = [*RECADO, "failed", "retry", "--event", desk.id]
        env = environment(desk.system.env)
        shown = subprocess.run(command, stdin=stdin, env=env, capture_output=True, text=True).stdout
    assert shown.index("never sent") < shown.index("Retry 2?")
    assert len(desk.get("/failed", event=desk.id)) == left


def test_a_malformed_record_is_published_again_only_when_included(desk):
    desk.system.produce("events", b"{oops", headers={"ce_id": desk.id})
    [failure] = desk.failures()
    shown = desk.system.cli("failed", "retry", "--event", desk.id).stdout
    assert "--include malformed" in " ".join(shown.split())
    assert "Retried 0; 1 left" in shown
    assert desk.failures() == [failure]
    result = desk.post("/failed/retry", ids=[failure["id"]], include=["malformed"])
    assert classes(result) == {("malformed", True): 1}
    assert desk.failures()[0]["id"] != failure["id"]


def test_including_one_concern_does_not_waive_another(desk):
    seed(desk, 1)
    desk.system.query(
        "UPDATE failures SET doubts = 1, too_late_at = now() WHERE event_id = %s", desk.id
    )
    result = desk.post("/failed/retry", filter={"event": desk.id}, include=["unknown"])
    assert classes(result) == {("stale", False): 1}


def test_forgetting_is_audited_and_told_by_why(desk, refused):
    assert desk.cli_json("failed", "forget", refused["id"])["forgotten"] == 1
    assert desk.get("/failed", event=desk.id) == []
    assert "removed from the failed list by cli:" in desk.lines()[-1]
    assert last_audit(desk)["action"] == "failed.forget"


def test_flush_asks_first_and_spares_newer_and_pending_work(desk):
    seed(desk, 2)
    desk.post("/failed/retry", filter={"event": desk.id})
    seed(desk, 3, age="8 days")
    seed(desk, 1)
    flush = ("failed", "flush", "--cause", desk.id, "--older-than", "7d")
    assert desk.system.cli(*flush, input="", check=False).returncode == 1
    assert len(desk.get("/failed", event=desk.id)) == 4
    assert "Forgot 3." in desk.system.cli(*flush, input="y\n").stdout
    assert len(desk.get("/failed", event=desk.id)) == 1
    assert desk.system.scalar("SELECT count(*) FROM tasks WHERE event_id = %s", desk.id) == 2


def test_what_failed_after_a_dry_run_is_not_flushed_with_it(desk):
    seed(desk, 2)
    shown = desk.post("/failed/flush", filter={"event": desk.id}, dry_run=True)
    seed(desk, 1)
    done = desk.post("/failed/flush", filter={"event": desk.id}, as_of=shown["as_of"])
    assert (shown["forgotten"], done["forgotten"]) == (2, 2)


def test_a_list_of_several_batches_is_grouped_paged_and_retried_whole(desk):
    seed(desk, 10_001)
    [group] = desk.cli_json("failed", "list", "--group", "--event", desk.id)
    assert (group["cause"], group["count"]) == (desk.id, 10_001)
    assert len(desk.get("/failed", event=desk.id, per_page=1000, page=11)) == 1
    assert desk.post("/failed/retry", filter={"cause": desk.id})["retried"] == 10_001
    assert desk.system.scalar("SELECT count(*) FROM tasks WHERE event_id = %s", desk.id) == 10_001


def test_an_ambiguous_prefix_acts_on_nothing(desk):
    seed(desk, 2)
    desk.system.query(
        "UPDATE failures SET id = overlay(id::text PLACING 'abcdef' FROM 1)::uuid "
        "WHERE event_id = %s",
        desk.id,
    )
    result = desk.post("/failed/forget", ids=["ABCDEF"])
    assert (result["forgotten"], "several" in result["errors"][0]) == (0, True)


def test_show_merges_a_shared_payload(desk, smtp):
    smtp.refuse(REFUSAL, to=desk.person("p3")["email"])
    desk.send("receipt", to=[desk.person(f"p{number}") for number in range(12)], total=5)
    [failure] = desk.failures()
    assert desk.system.scalar("SELECT parcel FROM failures WHERE id = %s", failure["id"])
    payload = desk.get(f"/failed/{failure['id'][:8]}")["payload"]
    assert payload["event"]["data"]["total"] == 5
    assert payload["recipient"]["id"] == desk.person("p3")["id"]


SECRETS = {
    "reset_token": "s3cr3t-token",
    "curp": "s3cr3t-curp",
    "link": "https://example.com/entrar?signature=s3cr3t-link",
}


def everything_shown(desk):
    [failure] = desk.failures()
    paths = ["/failed", "/failed/groups", f"/failed/{failure['id']}", f"/why/{desk.id}"]
    replies = [desk.api.get(path).raise_for_status().text for path in paths]
    return "\n".join([*replies, desk.system.cli("failed", "show", failure["id"]).stdout])


@pytest.mark.parametrize("event_type", ["receipt", "birthday"])
def test_no_secret_of_a_failed_delivery_is_shown(desk, smtp, event_type):
    smtp.refuse("554 5.7.1 Spam: s3cr3t-token", at="dot", to=desk.person()["email"])
    desk.send(event_type, note="visible", **SECRETS)
    shown = everything_shown(desk)
    assert "visible" in shown
    assert "s3cr3t" not in shown


@pytest.mark.parametrize(
    "encode",
    [str.encode, lambda text: text[:-2].encode(), lambda text: text.encode("utf-16")],
    ids=["no type", "cut short", "UTF-16"],
)
def test_no_secret_of_a_bad_record_is_shown(desk, encode):
    value = encode(json.dumps({"note": "visible", **SECRETS, "filler": "x " * 25_000}))
    headers = {"ce_id": desk.id, "authorization": "Bearer s3cr3t-header", "ce_curp": "s3cr3t"}
    desk.system.produce("events", value, headers=headers)
    shown = everything_shown(desk)
    assert "visible" in shown
    assert "s3cr3t" not in shown
    assert f"(cut; {len(value):,} bytes in all)" in shown


def test_text_from_data_is_never_markup_or_a_control_sequence(desk):
    seed(desk, 1)
    reason = "[bold]hola[/] \x1b[2J\x9b\nNow: 1 sent"
    desk.system.query("UPDATE failures SET reason = %s WHERE event_id = %s", reason, desk.id)
    [failure] = desk.failures()
    commands = [("why", desk.id), ("failed", "list", "--event", desk.id)]
    for command in [*commands, ("failed", "show", failure["id"])]:
        assert "[bold]hola[/] \ufffd[2J\ufffd Now: 1 sent" in desk.system.cli(*command).stdout
