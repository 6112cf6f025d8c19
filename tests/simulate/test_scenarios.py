import json
import re
import shutil
from pathlib import Path

import pytest

from recado.definitions import read_folder
from recado_cli.commands.init import EXAMPLES, Example

START = "start: 2025-03-03T12:00Z\n"
PAID = "{type: paid, data: {user: {id: 1, email: a@example.com, phone: '+525512345678'}}}"
NOTE = 'event: paid\nto: "{{ data.user }}"\ninbox: {title: Pagado}\n'
MAIL = "mail: {subject: Pagado, body: Gracias}\n"
CALL = """
trigger: {event: paid}
steps:
  call: {http: {connection: erp, path: /x}, retry: {tries: 2, backoff: 10s}}
  say: {emit: {type: called, data: {got: "{{ steps.call.body.n }}"}}}
"""


@pytest.fixture
def run(recado, tmp_path):
    def run(scenario, *options, note=NOTE, flow=None, **more):
        files = {
            "recado.yaml": "name: T\nconnections: {erp: {url: 'https://erp.example.com'}}",
            "notifications/note.yaml": note,
            "flows/f.yaml": flow,
            "scenarios/s.yaml": START + scenario,
            **{f"{name}.yaml": text for name, text in more.items()},
        }
        for name, text in files.items():
            if text:
                (tmp_path / name).parent.mkdir(exist_ok=True)
                (tmp_path / name).write_text(text)
        return recado("test", tmp_path, *options)

    return run


def passes(result):
    assert result.exit_code == 0, result.output
    return "1 passed" in result.stdout


@pytest.mark.parametrize("example", Example)
def test_an_examples_scenarios_pass_and_are_not_published(recado, example):
    result = recado("test", EXAMPLES / example, "--json")
    assert {each["passed"] for each in json.loads(result.stdout)} == {True}
    assert not [file for file in read_folder(EXAMPLES / example) if "scenario" in file]


def test_the_manuals_scenario_passes(recado, tmp_path):
    manual = (Path(__file__).parents[2] / "docs/testing.md").read_text()
    folder = shutil.copytree(EXAMPLES / "crm", tmp_path / "crm")
    text = re.search(r"```yaml\n(.*?)```", manual, re.S)[1]
    (folder / "scenarios/manual.yaml").write_text("\ufeff" + text, newline="\r\n")
    assert passes(recado("test", folder, "manual"))


def test_a_failure_shows_the_line_the_closest_message_and_each_difference(run):
    result = run(f"events: {PAID}\nexpect:\n- {{at: 1h, to: 1, content: {{title: Pago}}}}")
    assert result.exit_code == 1
    assert "s.yaml:4: expected a message to 1" in result.stdout
    assert "at: expected 2025-03-03 13:00:00+00:00, got 2025-03-03 12:00:00+00:00" in result.stdout
    assert 'content.title: expected "Pago", got "Pagado"' in result.stdout


def test_an_unexpected_message_fails_unless_allowed(run):
    result = run(f"events: {PAID}\nexpect: []")
    assert result.exit_code == 1
    assert 'unexpected: 2025-03-03 12:00:00+00:00  note by inbox to 1 "Pagado"' in result.stdout
    assert passes(run(f"events: {PAID}\nexpect: []\nallow_unexpected: true"))


def test_one_message_meets_one_expectation_whatever_their_order(run):
    assert run(f"events: {PAID}\nexpect: [{{to: 1}}, {{to: 1}}]").exit_code == 1
    assert passes(run(f"events: {PAID}\nexpect: [{{to: 1}}, {{channel: inbox}}]", note=NOTE + MAIL))


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("evnts: []", "did you mean `events`?"),
        ("reads: {recipient: 1, notification: not}", "did you mean `note`?"),
        ("events: {sample: nope}", "there is no samples/nope.json"),
        ("events: {type: a, at: soon}", "`soon` is not a moment"),
        ("events: {type: a, at: 2020-01-01T00:00Z}", "before the start"),
        ("stubs: {cal: {status: 500}}", "did you mean `call`?"),
        ("replies: {from: Ana, text: Hola}", "is not a phone number"),
        ("recipients: {id: 1, preferences: {channel: fax, enabled: no}}", "no channel 'fax'"),
    ],
)
def test_a_mistake_has_its_line_and_advice(run, text, advice):
    result = run(f"expect: []\n{text}", flow=CALL)
    assert result.exit_code == 1
    assert "scenarios/s.yaml:3:" in result.stderr
    assert advice in result.stderr


def test_no_scenarios_is_said_plainly_and_an_unknown_name_fails(recado, tmp_path):
    (tmp_path / "recado.yaml").write_text("name: T")
    assert "No scenarios, so nothing was tested" in recado("test", tmp_path).stdout
    assert "did you mean `welcome`" in recado("test", EXAMPLES / "starter", "welcom").stderr


def again(*entries):
    return "events:\n" + "".join(f"- {{{entry}, data: {{user: 1}}}}\n" for entry in entries)


STORIES = {
    "a throttle drops the second": (
        {"note": NOTE + "throttle: 1h"},
        again("type: paid", "type: paid, at: 5m", "type: paid, at: 2h")
        + "expect: [{at: 0}, {at: 5m, unsent: the limit}, {at: 2h}]",
    ),
    "a delay is cancelled": (
        {"note": NOTE + "delay: 1h\ncancel_on: {event: undone, match: {data.user: '1'}}"},
        again("type: paid", "type: undone, at: 5m", "type: paid, at: 2h")
        + "expect: [{unsent: cancelled by undone}, {at: 3h}]",
    ),
    "a repeated event sends nothing": (
        {},
        again("type: paid, id: a", "type: paid, id: a") + "expect: [{at: 0}, {unsent: duplicate}]",
    ),
    "a read item needs no mail": (
        {"note": NOTE + "mail: {subject: s, body: b, unless_read: 30m}"},
        f"events: {PAID}\nreads: {{at: 5m, recipient: 1}}\n"
        "expect: [{channel: inbox}, {at: 30m, unsent: item was read}]",
    ),
    "an SMS backs up WhatsApp outside its window": (
        {"note": NOTE + "whatsapp: Hola\nsms: {text: Hola, fallback_for: whatsapp}"},
        f"events: {PAID}\n"
        "expect: [{channel: [inbox, sms], at: 0}, {channel: whatsapp, failure: 24 hours}]",
    ),
    "STOP stops WhatsApp": (
        {"note": NOTE + "whatsapp: Hola"},
        "replies: {from: '+525512345678', text: STOP}\n"
        f"events: {{at: 1m, {PAID[1:]}\nexpect: [{{channel: inbox}}, {{unsent: opted out}}]",
    ),
    "a handover lets a run tell, and fails its question": (
        {
            "note": None,
            "flow": "trigger: {event: paid}\nsteps:\n"
            "  tell: {sms: {to: '+525512345678', text: Pagado}}\n"
            "  need: {ask: {to: '+525512345678', text: Todo bien}}",
            "flows/desk": "trigger: {event: whatsapp.message_received}\n"
            "steps: {hand_over: {conversation: {assign: rafael}}}",
        },
        "replies: {from: '+525512345678', text: Hola}\nevents: {at: 1m, type: paid}\n"
        "expect: [{channel: sms}, {failure: assigned to rafael}]",
    ),
    "a missing address is waited for": (
        {"note": NOTE + MAIL},
        again("type: paid") + "expect: [{channel: inbox}, {at: 10m, failure: no mail address}]",
    ),
    "an audience is told": (
        {"note": "event: paid\naudience: all\nexcept: 3\ninbox: {title: Hola}"},
        "recipients: [{id: 1, audiences: all}, {id: 2}, {id: 3, audiences: all}]\n"
        "events: {type: paid}\nexpect: {to: 1}",
    ),
    "a call is retried": (
        {"flow": CALL, "note": None},
        f"events: {PAID}\nstubs: {{f.call: [{{status: 503}}, {{body: {{n: 7}}}}]}}\n"
        "expect: [{at: 0, http: GET /x}, {at: 10s, emitted: called, content: {got: 7}}]",
    ),
    "a refused call fails its run": (
        {"flow": CALL, "note": None},
        f"events: {PAID}\nstubs: {{call: {{status: 404}}}}\n"
        "expect: {at: 0, flow: f, failure: answered 404}",
    ),
    "a schedule starts a flow": (
        {
            "flow": "steps: {tell: {notify: {name: note, to: 1}}}",
            "schedules": "nightly: {daily_at: '03:00', flow: f}",
        },
        "run_for: 2d\nexpect: [{at: 15h}, {at: 39h}]",
    ),
}


@pytest.mark.parametrize("story", STORIES)
def test_the_simulation_follows_the_rules(run, story):
    files, scenario = STORIES[story]
    assert passes(run(scenario, **files))
