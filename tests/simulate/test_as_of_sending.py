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
