"""Values as other stacks spell them, from an event to what is sent and when."""

import json
import shutil

import pytest

from recado_cli.commands.init import EXAMPLES

CAST = "2026-12-05T00:00:00.000000Z"
EXPIRY = """
plans:
  key: "{{ data.id }}"
  expires_at: "{{ data.at FILTER }}"
  starts_on: a
  moves_on: b
  emit: over
"""


@pytest.fixture
def run(recado, tmp_path):
    def run(events, expect, **files):
        events = [{"at": f"{n}m", "type": "ab"[n], "data": data} for n, data in enumerate(events)]
        scenario = {"start": "2026-12-01T12:00Z", "run_for": "9d", "events": events}
        files |= {
            "recado": "name: T\nlocale: es-MX\ntimezone: America/Mexico_City",
            "scenarios/s": json.dumps(scenario | {"expect": expect}),
        }
        for name, text in files.items():
            file = tmp_path / {"note": "notifications/n", "flow": "flows/f"}.get(name, name)
            file.parent.mkdir(exist_ok=True)
            file.with_suffix(".yaml").write_text(text)
        result = recado("test", tmp_path)
        assert result.exit_code == 0, result.output

    return run


def note(title, more=""):
    return f"event: a\nto: 1\n{more}\ninbox:\n  title: El {title}\n"


@pytest.mark.parametrize(
    "at",
    [
        1796493600000,
        "1796493600",
        "2026-12-05T12:00:00-06:00[America/Mexico_City]",
        "/Date(1796493600000)/",
        [2026, 12, 5, 12, 0],
        {"date": "2026-12-05 18:00:00.000000", "timezone_type": 3, "timezone": "UTC"},
    ],
    ids=str,
)
def test_delays_sleeps_and_expiries_read_the_same_times(run, at):
    when = {"at": "2026-12-05T18:00Z"}
    run(
        [{"id": 1, "at": at}],
        [when | {"contains": "El 12:00"}, when | {"emitted": "woke"}, when | {"emitted": "over"}],
        note=note("{{ data.at | time('HH:mm') }}", 'delay: {until: "{{ data.at }}"}'),
        flow="""
trigger: {event: a}
steps:
  nap: {sleep: {until: "{{ trigger.data.at }}"}}
  say: {emit: {type: woke}}""",
        expiries=EXPIRY.replace("FILTER", ""),
    )


@pytest.mark.parametrize(("at", "form"), [(20970, "days"), (0, "null"), (20270601, "yyyyMMdd")])
def test_a_number_that_is_no_unix_time_fires_nothing(run, at, form):
    run(
        [{"id": 1, "at": at}],
        [{"failure": form}] * 2,
        note=note("día", 'delay: {until: "{{ data.at }}"}'),
        expiries=EXPIRY.replace("FILTER", ""),
    )


@pytest.mark.parametrize(
    ("title", "more", "expected"),
    [
        ("{{ data.at | date('d') }}", "", {"failure": "`| as_day` or `| as_instant`"}),
        ("{{ data.at | as_day | date('d') }}", "", {"contains": "El 5"}),
        ("{{ data.at | date('d') }}\n  body: A las {{ data.at | time }}", "", {"contains": "El 4"}),
        (
            "{{ data.at | date('d') }}\n  body: A las {{ event.time | time }}",
            'delay: {until: "{{ data.at }}", before: 3d}',
            {"failure": "as_day"},
        ),
        (
            "{{ data.at | date('d') }}",
            'delay: {until: "{{ data.at }}", before: 2h}',
            {"contains": "El 4", "at": "2026-12-04T16:00-06:00"},
        ),
    ],
)
def test_midnight_in_utc_is_an_instant_only_where_its_time_counts(run, title, more, expected):
    run([{"at": CAST}], [expected], note=note(title, more))


def test_a_mail_may_show_the_day_and_another_language_the_time(run):
    mail = """
mail:
  subject: El {{ data.at | date('d') }}
  body: "{% if true %}Día {{ data.at | date('d') }}{% endif %}"
locales: {pt: {mail: {body: "Às {{ data.at | time }}"}}}"""
    definition = "event: a\nto: {email: ana@example.com}" + mail
    run([{"at": CAST}], [{"contains": ["El 4", "Día 4"]}], note=definition)


@pytest.mark.parametrize(
    ("filter", "title", "expected"),
    [
        ("", "plan", {"failure": "as_day"}),
        ("| as_day", "plan", {"emitted": "over", "at": "2026-12-05T00:00-06:00"}),
        ("| as_instant", "plan", {"emitted": "over", "at": "2026-12-04T18:00-06:00"}),
        ("", "{{ data.at | datetime }}", {"emitted": "over", "at": "2026-12-04T18:00-06:00"}),
    ],
)
def test_an_expiry_does_not_guess_whether_midnight_in_utc_is_a_day(run, filter, title, expected):
    expiries = EXPIRY.replace("FILTER", filter)
    run(
        [{"id": 1, "at": CAST}], [{"contains": "El"}, expected], note=note(title), expiries=expiries
    )


@pytest.mark.parametrize(
    ("first", "second", "matches"),
    [
        (1042, "1042.0", True),
        ("950.50", 950.5, True),
        (True, "True", True),
        ("2026-12-05T18:00:00Z", "2026-12-05T12:00:00-06:00", True),
        ("01310", 1310, False),
        ("1.10", "1.1", False),
    ],
)
def test_waits_and_cancels_match_the_same_value_in_another_spelling(run, first, second, matches):
    cancel = 'delay: 1h\ncancel_on: {event: b, match: {data.k: "{{ data.k }}"}}'
    flow = """
trigger: {event: a}
steps:
  hear: {wait: {event: b, match: {data.k: "{{ trigger.data.k }}"}, timeout: 1h}}
  say: {sms: {to: "+525512345678", text: Listo}}"""
    expect = [{"contains": "Listo" if matches else "El aviso"}]
    run([{"k": first}, {"k": second}], expect, note=note("aviso", cancel), flow=flow)


def test_a_renewal_finds_its_item_when_the_id_has_become_a_float(run):
    events = [{"id": 1042, "at": "2026-12-02"}, {"id": 1042.0, "at": "2027-12-02"}]
    flow = 'trigger: {event: over}\nsteps: {say: {sms: {to: "+525512345678", text: Fin}}}'
    run(events, [], expiries=EXPIRY.replace("FILTER", ""), flow=flow)


def test_a_php_list_with_gaps_is_a_list_for_steps_and_attachments(run):
    file = {"filename": "a.txt", "content": "aG9sYQ=="}
    run(
        [{"tags": {"0": "PHP", "2": "Kafka"}, "files": {"1": file}}],
        [
            *({"emitted": "tag", "content": {"name": name}} for name in ("PHP", "Kafka")),
            {"channel": "mail"},
        ],
        note="""
event: a
to: {email: ana@example.com}
mail: {subject: Hola, body: Adjunto, attachments: "{{ data.files }}"}""",
        flow="""
trigger: {event: a}
steps:
  each:
    for_each:
      in: "{{ trigger.data.tags }}"
      steps: {say: {emit: {type: tag, data: {name: "{{ item }}"}}}}""",
    )


GUID = "3F2504E0-4F89-11D3-9A0C-0305E82C3301"


@pytest.mark.parametrize(
    ("first", "second", "runs"),
    [(1042, "1042.0", 1), ("1042.0", 1042, 1), (GUID, GUID.lower(), 1), ("1.1", "1.10", 2)],
)
def test_a_unique_key_is_the_same_in_any_spelling(run, first, second, runs):
    flow = """
    trigger: {event: [a, b]}
    unique: {key: "{{ trigger.data.id }}"}
    steps:
      pause: {sleep: 1h}
      tell: {notify: {name: n}}
    """
    told = [{"channel": "inbox"}] * runs
    run([{"id": first}, {"id": second}], told, flow=flow, note="to: 1\ninbox: {title: Hola}")


@pytest.mark.parametrize(("first", "second"), [(GUID, GUID.lower()), (GUID.lower(), GUID)])
def test_a_guid_cancels_in_either_case(run, first, second):
    more = 'delay: 1h\ncancel_on: {event: b, match: {data.id: "{{ data.id }}"}}'
    run([{"id": first}, {"id": second}], [{"unsent": "cancelled by b"}], note=note("día", more))


@pytest.mark.parametrize(
    ("example", "phone", "reached"),
    [("starter", "5512345678", "+525512345678"), ("starter-br", "51987654321", "+5551987654321")],
)
def test_a_starter_reads_national_phone_numbers(recado, tmp_path, example, phone, reached):
    shutil.copytree(EXAMPLES / example, tmp_path, dirs_exist_ok=True)
    (tmp_path / "notifications/sms.yaml").write_text('event: a\nto: "{{ data }}"\nsms: Hola')
    scenario = {
        "start": "2027-01-10T18:00Z",
        "events": [{"type": "a", "data": {"id": 1, "phone": phone, "locale": "en-US"}}],
        "expect": [{"channel": "sms", "to": reached}],
    }
    (tmp_path / "scenarios/sms.yaml").write_text(json.dumps(scenario))
    result = recado("test", tmp_path)
    assert result.exit_code == 0, result.output
