"""The address, the consent and any cancel count as they stand when a message leaves."""

import pytest

ANA = "{id: 1, email: old@example.com, phone: '+525512345678'}"
DUE = f"  - {{type: due, data: {{user: {ANA}, bill: 7}}}}\n"
MAIL = 'event: due\nto: "{{ data.user }}"\nmail: {subject: Aviso, body: Hola}\n'
HOLDS = {"delay": "delay: 9h\n", "digest": "digest: 9h\n", "quiet": "quiet_hours: 22:00-08:00\n"}


@pytest.fixture
def play(recado, tmp_path):
    """From 23:00, so that quiet hours end after nine hours."""

    def play(events, expect, known="[]", **files):
        story = f"start: 2025-03-03T23:00Z\nrun_for: 2d\nrecipients: {known}\nevents:\n{events}"
        files = {name.replace("__", "/"): text for name, text in files.items()} | {
            "recado": "name: T\nlocale: es-MX\ntimezone: UTC",
            "scenarios/s": f"{story}expect: {expect}",
        }
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / f"{name}.yaml").write_text(text)
        result = recado("test", tmp_path, "--show")
        assert result.exit_code == 0, result.output

    return play


def updated(at, details):
    return f"  - {{at: {at}, type: recado.recipient.updated, data: {{id: 1, {details}}}}}\n"


@pytest.mark.parametrize("hold", HOLDS)
def test_a_held_mail_goes_to_the_newest_address(play, hold):
    events = DUE + updated("1h", "email: new@example.com")
    play(events, "[{at: 9h, to: new@example.com}]", notifications__bill=MAIL + HOLDS[hold])


@pytest.mark.parametrize("hold", HOLDS)
def test_a_cleared_address_gets_no_held_mail(play, hold):
    events = DUE + updated("1h", "email: null")
    play(events, "[{failure: no mail address}]", notifications__bill=MAIL + HOLDS[hold])


def test_one_event_may_write_to_a_former_and_to_a_new_address(play):
    play(
        f"  - {{type: due, data: {{user: {ANA}, new: {{id: 1, email: new@example.com}}}}}}\n",
        "[{notification: a, to: old@example.com}, {notification: b, to: new@example.com}]",
        notifications__a=MAIL,
        notifications__b=MAIL.replace("data.user", "data.new"),
    )


CANCEL = 'cancel_on: {event: paid, match: {data.bill: "{{ data.bill }}"}}\n'


def paid(at, bill=7):
    return f"  - {{at: {at}, type: paid, data: {{bill: {bill}}}, id: pay-{bill}}}\n"


@pytest.mark.parametrize(
    "hold",
    [
        MAIL + HOLDS["quiet"],
        MAIL + HOLDS["digest"],
        MAIL.replace("Hola}", "Hola, unless_read: 9h}") + "inbox: {title: Aviso}\n",
        MAIL.replace("mail: {subject: Aviso, body: Hola}", "sms: Hola") + HOLDS["quiet"],
    ],
    ids=["quiet hours", "digest", "fallback", "sms"],
)
def test_a_cancel_reaches_a_message_that_is_held_after_its_delay(play, hold):
    inbox = ", {at: 1h, channel: inbox}" if "inbox" in hold else ""
    expect = f"[{{unsent: 'cancelled by paid, event pay-7'}}{inbox}]"
    play(DUE + paid("8h"), expect, notifications__bill=hold + "delay: 1h\n" + CANCEL)


@pytest.mark.parametrize("at", ["90m", "8h"], ids=["while it is open", "while it is held"])
def test_a_digest_leaves_out_the_events_that_were_cancelled(play, at):
    bills = "{% for each in digest.events %}#{{ each.data.bill }}{% endfor %}"
    note = MAIL.replace("Aviso", f'"{{{{ digest.count }}}}: {bills}, {{{{ data.bill }}}}"')
    play(
        DUE + DUE.replace("{type", "{at: 1m, type").replace("bill: 7", "bill: 8") + paid(at, 8),
        "[{at: 9h, content: {subject: '1: #7, 7'}}]",
        notifications__bill=note + "delay: 1h\ndigest: 1h\n" + HOLDS["quiet"] + CANCEL,
    )
