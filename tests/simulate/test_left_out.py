"""Who is left out of a notification: by an `if` about them, or for a time that has passed."""

import json
from datetime import timedelta

import pytest

from recado.definitions import build
from recado.definitions.previews import caveats
from recado.messages.addresses import Recipient
from recado.messages.events import event_from_json
from recado.rules.directory import Directory
from recado_notifier.rules.notices import notice_again
from recado_notifier.rules.sifting import sift

BOTH = "inbox: {title: Hola}\nmail: {subject: Hola, body: Hasta mañana}\n"
ONLY_BRAZIL = "event: sale\nif: recipient.locale == 'pt-BR'\ninbox: {title: Olá}\n"
PEOPLE = [
    {"id": 1, "locale": "pt-BR", "email": "a@example.com", "audiences": "all"},
    {"id": 2, "locale": "es-MX", "phone": "55 1234 5678", "audiences": "all"},
    {"id": 3, "audiences": "all"},
]
REMINDER = 'event: booked\nto: 1\ndelay: {until: "{{ data.at }}", before: 1d}\n'
PASSED = "the time that it reminds of has passed"


@pytest.fixture
def play(recado, tmp_path):
    def play(notification, event, *expected):
        scenario = {
            "start": "2027-01-10T23:00Z",
            "run_for": "5d",
            "recipients": PEOPLE,
            "events": [event],
            "expect": expected,
        }
        files = {
            "recado.yaml": "name: T",
            "notifications/n.yaml": notification,
            "scenarios/s.yaml": json.dumps(scenario),
        }
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text)
        result = recado("test", tmp_path, "--show")
        return result.exit_code == 0 or pytest.fail(result.output)

    return play


def booked(at):
    return {"type": "booked", "data": {"at": at}}


@pytest.mark.parametrize("to", ["to: [1, 2, 3]", "audience: all", "to: [1, 2, 3]\ndelay: 1h"])
def test_an_if_that_reads_the_recipient_is_asked_of_each(play, to):
    left_out = {"to": [2, 3], "unsent": "its condition is false: recipient.locale == 'pt-BR'"}
    assert play(ONLY_BRAZIL + to, {"type": "sale"}, {"channel": "inbox", "to": 1}, left_out)


def test_an_if_that_the_event_settles_still_guards_to(play):
    text = "event: sale\nif: data.open and recipient.id\nto: '{{ data.user }}'\n" + BOTH
    event = {"type": "sale", "data": {"open": False}}
    assert play(text, event, {"unsent": "its condition is false"})


def test_an_if_that_fails_for_one_recipient_fails_only_for_them(play):
    text = "event: sale\nif: recipient.locale.startswith('pt')\nto: [1, 3]\ninbox: {title: Olá}"
    assert play(text, {"type": "sale"}, {"channel": "inbox", "to": 1}, {"failure": "`if`", "to": 3})


def test_a_preview_says_for_whom_the_if_is_false():
    project = build({"recado.yaml": "name: T", "notifications/n.yaml": ONLY_BRAZIL + "to: [1, 2]"})
    event = event_from_json({"id": "1", "source": "t", "type": "sale", "time": "2027-01-01T00:00Z"})
    people = [Recipient("1", {"locale": "pt-BR"}), Recipient("2", {"locale": "es-MX"})]
    assert list(caveats(project, project.notifications["n"], event, people)) == [
        "its `if` is false for 2, who would not be sent it"
    ]


@pytest.mark.parametrize("more", ["", "cancel_on: {event: off}\n", "digest: 1h\n"])
def test_nobody_is_reminded_of_what_has_passed(play, more):
    assert play(REMINDER + more + BOTH, booked("2027-01-07T10:00Z"), {"to": 1, "unsent": PASSED})


def test_a_reminder_that_is_late_but_in_time_goes_at_once(play):
    sent = {"at": "0", "channel": ["inbox", "mail"]}
    assert play(REMINDER + BOTH, booked("2027-01-11T10:00Z"), sent)


def test_a_plain_until_in_the_past_goes_at_once(play):
    text = REMINDER.replace(", before: 1d", "") + BOTH
    assert play(text, booked("2027-01-07T10:00Z"), {"at": "0", "channel": ["inbox", "mail"]})


def test_quiet_hours_do_not_carry_a_reminder_past_its_time(play):
    text = REMINDER + BOTH + "quiet_hours: 22:00-08:00"
    held = {"channel": "mail", "unsent": PASSED}
    assert play(text, booked("2027-01-11T07:30Z"), {"channel": "inbox"}, held)
    assert play(text, booked("2027-01-11T08:30Z"), {"channel": "inbox"}, {"channel": "mail"})


def test_nor_does_the_wait_for_an_inbox_item_to_be_read(play):
    text = REMINDER + BOTH.replace("mañana", "mañana, unless_read: 2d")
    held = {"channel": "mail", "unsent": PASSED}
    assert play(text, booked("2027-01-12T10:00Z"), {"channel": "inbox"}, held)


@pytest.mark.parametrize(("hours_late", "told"), [(23, 1), (25, 0)])
def test_nor_does_an_outage_in_which_its_delay_ends(hours_late, told):
    project = build({"recado.yaml": "name: T", "notifications/n.yaml": REMINDER + BOTH})
    sent = {"id": "1", "source": "t", "time": "2027-01-01T10:00Z", **booked("2027-01-11T10:00Z")}
    notice = notice_again(project, "n", event := event_from_json(sent), [])
    notice.recipients, notice.released_at = [Recipient("1", {})], event.time + timedelta(days=9)

    sift(notice, Directory(), notice.released_at + timedelta(hours=hours_late))

    assert len(notice.recipients) == told


@pytest.mark.parametrize("to", ["to: [1, 2, 3]", "audience: all"])
@pytest.mark.parametrize(
    ("excepted", "left"),
    [("A@example.com", 1), ({"Email": "a@example.com"}, 1), ("+5215512345678", 2)],
)
def test_except_knows_a_person_by_a_remembered_address(play, to, excepted, left):
    notification = f'event: sale\n{to}\nexcept: "{{{{ data.by }}}}"\ninbox: {{title: Hola}}'
    told = {"channel": "inbox", "to": [id_ for id_ in (1, 2, 3) if id_ != left]}
    sale = {"type": "sale", "data": {"by": excepted}}
    assert play(notification, sale, told, {"to": left, "unsent": "they are in `except`"})
