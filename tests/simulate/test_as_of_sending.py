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


NIGHT_MAIL = "mail: {subject: Aviso, body: Hola}\nquiet_hours: 22:00-08:00\n"
TELL = 'steps:\n  tell: {notify: {name: bill, to: "{{ trigger.data.user }}"}}\n'
DUNNING = "trigger: {event: due}\n" + CANCEL.replace("{{ data", "{{ trigger.data")


@pytest.mark.parametrize("hold", ["", "delay: 9h\n", "digest: 9h\n"])
@pytest.mark.parametrize("rest", ["", "  rest: {sleep: 1d}\n"], ids=["completed", "waiting"])
def test_a_flows_cancel_reaches_its_held_notification(play, hold, rest):
    play(
        DUE + paid("8h"),
        "[{notification: bill, unsent: pay-7}]",
        notifications__bill=NIGHT_MAIL + hold,
        flows__dunning=DUNNING + TELL + rest,
    )


def test_a_flows_cancel_reaches_what_its_finished_subflow_sent_and_no_other_runs(play):
    play(
        DUE + DUE.replace("bill: 7", "bill: 8") + paid("8h"),
        "[{notification: bill, unsent: pay-7}, {at: 9h, to: old@example.com}]",
        notifications__bill=NIGHT_MAIL,
        flows__dunning=DUNNING + "steps:\n  call: {subflow: {flow: tell}}\n",
        flows__tell=TELL,
    )


def test_a_run_that_is_replaced_takes_its_held_notification_with_it(play):
    unique = 'trigger: {event: due}\nunique: {key: "{{ trigger.data.bill }}", keep: latest}\n'
    play(
        DUE + DUE.replace("{type", "{at: 1h, type"),
        "[{notification: bill, unsent: 'its run was cancelled: replaced'}, {at: 9h, to: 1}]",
        notifications__bill=NIGHT_MAIL,
        flows__dunning=unique + TELL + "  rest: {sleep: 1d}\n",
    )


KNOWN = "[{id: 1, phone: '+525512345678', timezone: America/Cancun, locale: pt-BR%s}]"
SMS_OFF = KNOWN % ", preferences: {channel: sms, enabled: false}"
BY_ID = "  - {type: due, data: {user: {id: 1}, user_id: 1, phone: 1, at: '2025-03-04T15:00Z'}}\n"


def texting(to='"{{ trigger.data.user }}"', text="Hola", more="", event="due"):
    sms = f'{{to: {to}, text: "{text}"{more}}}'
    return f"trigger: {{event: {event}}}\nsteps:\n  say: {{sms: {sms}}}\n"


@pytest.mark.parametrize(
    "to",
    [
        '"{{ trigger.data.user }}"',
        '"{{ trigger.data.user_id }}"',
        '{id: "{{ trigger.data.user_id }}"}',
    ],
)
def test_a_flows_message_to_an_id_has_their_phone_zone_and_language(play, to):
    flow = texting(to, "{{ trigger.data.at | date('long') }} {{ trigger.data.at | time }}")
    expect = "[{to: '+525512345678', contains: [março, '10:00']}]"
    play(BY_ID, expect, KNOWN % "", flows__remind=flow)


def test_junk_in_a_phone_field_is_nobodys_id(play):
    flow = texting('"{{ trigger.data.phone }}"')
    play(BY_ID, "[{failure: phone number}]", KNOWN % "", flows__remind=flow)


def test_a_value_that_is_one_persons_id_and_anothers_number_is_refused(play):
    play(
        "  - {type: due, data: {user: '5587654321'}}\n",
        "[{failure: is both}]",
        "[{id: '5587654321', phone: '+525512345678'}]",
        flows__remind=texting(),
    )


def test_a_flow_waits_a_minute_for_a_phone_that_is_on_its_way(play):
    events = BY_ID + updated("5s", "phone: '+525512345678'")
    play(events, "[{at: 12s, to: '+525512345678'}]", flows__remind=texting())
    play(BY_ID, "[{at: 1m, failure: no phone number is known}]", flows__remind=texting())


def test_a_flows_message_goes_to_the_newest_phone(play):
    flow = texting().replace("steps:\n", "steps:\n  rest: {sleep: 2h}\n")
    events = DUE + updated("1h", "phone: '+525587654321'")
    play(events, "[{to: '+525587654321'}]", flows__remind=flow)


@pytest.mark.parametrize(
    ("more", "expect"), [("", "[{unsent: turned off sms}]"), (", critical: true", "[{to: 1}]")]
)
def test_a_flows_message_follows_their_channel_choice_unless_it_is_critical(play, more, expect):
    play(BY_ID, expect, SMS_OFF, flows__remind=texting(more=more))


def test_a_reply_goes_to_someone_who_turned_the_channel_off_also_from_a_subflow(play):
    play(
        "  - {type: nothing}\nreplies: [{from: '+525512345678', text: Oi, channel: sms}]\n",
        "[{to: '+525512345678', contains: Hola}]",
        SMS_OFF,
        flows__greet="trigger: {event: whatsapp.message_received}\n"
        "steps:\n  call: {subflow: {flow: answer}}\n",
        flows__answer=texting("{id: 1}", event="never"),
    )


def test_a_typed_choice_is_read_in_the_zone_that_it_was_offered_in(play):
    flow = """
trigger: {event: due}
steps:
  when:
    ask:
      to: "{{ trigger.data.user }}"
      channel: sms
      text: Quando?
      buttons: [{id: first, title: "{{ trigger.data.at | time('HH:mm') }}"}]
  say: {emit: {type: "chose.{{ steps.when.button_id }}"}}
"""
    reply = "replies: [{at: 1m, from: '+525512345678', text: '10:00', channel: sms}]\n"
    play(BY_ID + reply, "[{to: 1}, {emitted: chose.first}]", KNOWN % "", flows__remind=flow)
