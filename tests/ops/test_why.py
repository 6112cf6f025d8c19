"""Every event has an answer to "what happened?", also when nothing was sent."""

import pytest

from tests.support.waiting import wait_until


def test_a_delivered_event_reads_as_one_timeline(desk, smtp):
    ana = desk.person()
    smtp.refuse("451 4.3.0 Try later", to=ana["email"], times=1)
    desk.send("welcome")
    desk.settled(sent=2)
    desk.send("welcome")
    shown = desk.system.cli("why", desk.id).stdout
    place = 0
    for words in [
        f"{desk.id} from shop, welcome",
        f"notifier  record {desk.system.prefix}events/0/",
        f"welcome to {ana['id']}: written to the inbox",
        f"welcome by mail to {ana['id']}: queued",
        "attempt failed, will retry",
        "Try later",
        "sent: ",
        "queued as",
        "ignored as a duplicate",
        "Now: 2 sent",
    ]:
        place = shown.find(words, place)
        assert place >= 0, f"{words!r} is missing or out of order in:\n{shown}"


@pytest.mark.parametrize(
    ("event_type", "answer"),
    [
        ("unheard.of", "no notification is for this type of event"),
        ("big-order", "its condition is false: data.total > 100"),
        ("offers", "it is opt-in, and the recipient hasn't turned it on"),
    ],
)
def test_an_event_that_sent_nothing_says_why(desk, event_type, answer):
    desk.send(event_type, total=5)
    assert answer in desk.lines()[-1]


def test_a_record_without_an_id_is_found_by_its_position(desk):
    desk.system.produce("events", b"not json", partition=1)
    desk.system.wait_consumed("notifier")
    [failure] = desk.get("/failed", kind="record", per_page=1)
    assert failure["event_id"].startswith(f"{desk.system.prefix}events/1/")
    [story] = desk.get(f"/why/{failure['event_id']}")
    assert (
        "could not be used, and went to the failed list: not JSON" in story["timeline"][0]["text"]
    )
    assert [each["id"] for each in story["standing"]] == [failure["id"]]


def test_one_id_from_two_sources_is_two_stories(desk):
    desk.send("news", source="shop")
    desk.send("unheard.of", source="billing")
    stories = desk.cli_json("why", desk.id)
    assert [(s["source"], s["totals"]) for s in stories] == [("shop", {"sent": 1}), ("billing", {})]
    assert desk.story(source="billing")["type"] == "unheard.of"


def test_an_unknown_id_is_an_error_that_says_what_it_can_mean(desk):
    result = desk.system.cli("why", desk.id, check=False)
    assert result.returncode == 1
    assert all(hint in result.stderr for hint in ("consumed", "recado apply", "retention"))


def test_a_pending_mail_shows_when_it_is_due_and_why_its_lane_is_paused(desk, smtp):
    smtp.stop()
    try:
        desk.send("receipt")
        wait_until(lambda: desk.story()["standing"][0]["paused_because"])
        assert "The mail lane is paused, since " in desk.system.cli("why", desk.id).stdout
        wait_until(lambda: desk.story()["standing"][0]["due_at"])
        assert desk.post("/failed/flush", filter={"event": desk.id})["forgotten"] == 0
    finally:
        smtp.start()
    desk.settled(sent=1)


def test_ten_thousand_recipients_are_summarised_and_one_can_be_picked(desk):
    desk.send("news", to=[f"{desk.id}-{number}" for number in range(10_000)])
    wait_until(lambda: not desk.system.query("SELECT id FROM tasks WHERE lane = 'pieces'"))
    shown = desk.system.cli("why", desk.id).stdout
    assert "news to 10,000 recipients: written to the inbox" in shown
    assert "and 9,980 more" in shown
    assert len(shown.splitlines()) < 30
    assert desk.lines(to=f"{desk.id}-77")[1:] == [f"news to {desk.id}-77: written to the inbox"]


def test_a_recipient_can_be_picked_by_address(desk):
    ana, luis = desk.person(), desk.person("luis")
    desk.send("welcome", to=[ana, luis])
    standing = desk.story(to=luis["email"].upper())["standing"]
    assert [each["about"]["to"] for each in standing] == [luis["id"]] * 2


def test_the_admin_api_finds_a_person_as_the_command_does(desk):
    desk.send("news")
    ana = desk.person()
    for given in (ana["id"], ana["email"].upper()):
        history = desk.get(f"/why/{given}")
        assert [each["event_id"] for each in history["events"]] == [desk.id]
    assert history == desk.cli_json("why", ana["id"])
