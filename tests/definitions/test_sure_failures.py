"""`recado check` refuses what would fail on every event, and what it says is true."""

import pytest
import typer
from typer.testing import CliRunner

from recado.definitions import InvalidProject, build
from recado_cli.commands.check import check

APP = {"recado.yaml": "name: Tienda"}
NOTE = 'event: paid\nto: "{{ data.user }}"\ninbox: {title: Pagado}\n'
MAIL = "mail: {subject: Hola, body: Gracias}"
EXPIRY = "plan:\n  starts_on: paid\n  emit: expired\n"
SAY = 'say: {emit: {type: said, subject: "%s"}}'


def note(text):
    return {"notifications/n.yaml": NOTE + text}


def flow(*steps, trigger="{event: paid}"):
    return {"flows/f.yaml": f"trigger: {trigger}\nsteps:\n" + "".join(f"  {s}\n" for s in steps)}


def layout(line):
    return note(MAIL) | {"mail/layout.html": f"<html>\n<body>\n{{{{ content }}}}\n{line}\n</body>"}


def problems(files):
    with pytest.raises(InvalidProject) as raised:
        build(APP | files)
    return raised.value.problems


@pytest.mark.parametrize(
    ("files", "line", "words"),
    [
        (note('delay: {until: "08:00"}'), 4, "needs a date"),
        (note("delay: {until: mañana, before: '{{ data.lead }}'}"), 4, "needs a time"),
        (note("delay: {until: data.starts_at}"), 4, '"{{ data.starts_at }}"'),
        (note("delay: {until: '{{ data.at | datetime }}'}"), 4, "remove `| datetime`"),
        (note("delay: '{{ 30 }}'"), 4, "gives no duration"),
        (note("throttle: {per: 1h, key: data.order}"), 4, '"{{ data.order }}"'),
        (note("audience: 'zona-{{ recipient.locale }}'"), 4, "before there is a `recipient`"),
        (note("digest: 1h\naudience: '{{ digest.count }}'"), 5, "only the channels' templates"),
        (note("sms: 'Total: {{ app.name | money(\"MXN\") }}'"), 4, "would fail every time"),
        (note("sms: 'Entra en {{ app.frontend_url }}/pedidos'"), 4, "is not set"),
        (note("mail: {subject: Hola, body: '[Ver](/pedidos)'}"), 4, "needs `frontend_url`"),
        (note("mail: {subject: Hola, body: Hola, reply_to: soporte}"), 4, "not a mail address"),
        (note(MAIL[:-1] + ", attachments: {filename: a.pdf, content: a.pdf}}"), 4, "not base64"),
        ({"notifications/n.yaml": "inbox: {title: a, link: 'app://{{ data.id }}'}"}, 1, "http(s)"),
        (flow("a: {emit: {type: ''}}"), 3, "needs a `type`"),
        (flow("a: {sleep: {until: '08:00'}}"), 3, "needs a date"),
        (flow("a: {for_each: {in: trigger.data.rows, steps: {b: {sleep: 1s}}}}"), 3, "{{ trigger"),
        (flow("a: {for_each: {in: rojo, steps: {b: {sleep: 1s}}}}"), 3, "must give a list"),
        (flow("a: {wait: {event: e, match: {data.id: trigger.data.id}}}"), 3, "{{ trigger"),
        (flow(SAY % "{{ now.year }}"), 3, "`now` has no `year`"),
        (flow("a: {set: {total: 1}}", SAY % "{{ vars.totl }}"), 4, "did you mean `total`?"),
        (flow(SAY % "{{ vars.total }}", "a: {set: {total: 1}}"), 3, "no step before"),
        (flow(SAY % "{{ steps.a.total }}", "a: {set: {total: 1}}"), 3, "can't have run"),
        (flow("a: {wait: {event: e, since: b}}", "b: {sleep: 1s}"), 3, "can't have run"),
        (flow("a: {sms: Hola}", trigger="{schedule: '@daily'}"), 3, "needs `to`"),
        ({"expiries.yaml": EXPIRY + "  key: '{{ data.id }}'\n  expires_at: 30d"}, 5, "a time"),
        ({"expiries.yaml": EXPIRY + "  expires_at: '{{ data.at }}'\n  key: data.id"}, 5, "{{ data"),
        ({"schedules.yaml": "s:\n  every: 1h\n  emit: x\n  if: instant.date + 1"}, 4, "every time"),
        (layout("{{ app.nombre }}"), 4, "`app` has no `nombre`"),
        (layout("{{ digest.count }}"), 4, "has no `digest`"),
        (layout('<img src="/logo.png">'), 4, "needs `frontend_url`"),
        (layout("<style>h1 { color: {{ data.colour }} }</style>"), 4, "in CSS"),
    ],
)
def test_a_sure_failure_is_refused_but_an_applied_version_still_loads(files, line, words):
    [problem] = problems(files)
    assert problem.line == line
    assert words in str(problem)
    assert build(APP | files, applied=True).app.name == "Tienda"


@pytest.mark.parametrize(
    "files",
    [
        note("delay: {until: 2027-06-03T18:00:00Z, before: 1h}"),
        flow("a: {set: {delay: {until: '08:00'}}}"),
        note("audience: event.attendees"),
        note("sms: 'Hola {{ app.frontend_url | default(app.name) }}'"),
        flow(SAY % "{{ now[:4] }} {{ steps.a.total | default(0) }}", "a: {set: {total: 1}}"),
        flow("a: {set: '{{ trigger.data }}'}", SAY % "{{ vars.total }}"),
        flow("z: {sleep: 1s, next: a}", SAY % "{{ vars.n }}", "a: {set: {n: 1}, next: say}"),
        flow("p: {parallel: {x: {a: {set: {n: 1}}}, y: {%s}}}" % (SAY % "{{ vars.n }}")),
        flow("p: {parallel: {x: {a: {set: {n: 1}}}}}", SAY % "{{ steps.a.n }}"),
        {"schedules.yaml": "s: {every: 1m, emit: x, if: 1 / instant.hour > 0}"},
        layout("{% if digest is defined %}{{ digest.count }}{% endif %}"),
    ],
)
def test_what_can_work_is_accepted(files):
    assert build(APP | files).app.name == "Tienda"


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("mail: {subject: Hola, body: Hola, cc: a@example.com}", "each person gets a mail"),
        ("mail: {subject: Hola, body: Hola, color: rojo}", "the keys here are: "),
        ("mail: {subject: Hola, body: Hola, priority: high}", "indent it less, level with `mail`"),
        (MAIL + "\nreply_to: a@example.com", "indent it under `mail`"),
    ],
)
def test_indentation_is_blamed_only_for_a_key_of_another_level(text, advice):
    [problem] = problems(note(text))
    assert problem.suggestion.startswith(advice)
    assert ("indent" in problem.suggestion) == ("indent" in advice)


def test_a_file_that_cannot_be_read_hides_no_other_mistake_and_causes_none(tmp_path):
    files = {
        **APP,
        "jobs.py": "from recado.jobs import job\n\n@job\ndef bill(:\n",
        "schedules.yaml": "s: {every: 1h, job: bill}",
        **flow("a: {job: {name: bill}}"),
        **note("mail: {subject: Hola, template: n.md}"),
        "notifications/other.yaml": "inbox:\n  titel: Hola",
        "notifications/n.md": "Añejo",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text, encoding="latin-1")
    app = typer.Typer()
    app.command()(check)
    output = CliRunner().invoke(app, [str(tmp_path)]).output
    for words in ("jobs.py:4", "n.md:1: the file is not UTF-8", "other.yaml:2", "3 problems"):
        assert words in output
