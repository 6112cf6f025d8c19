"""A text's dates and footer are in its own language, which may not be the recipient's."""

import json

import pytest

from recado.definitions import build
from recado.definitions.previews import rendered
from recado.messages.addresses import Recipient
from recado.messages.events import event_from_json

WHEN = "{{ data.at | date('long') }}, {{ data.at | time('HH:mm') }}"
AT = "2027-01-18T18:00:00Z"
SPANISH, PORTUGUESE = "18 de enero de 2027, 15:00", "18 de janeiro de 2027, 15:00"
FILES = {
    "recado.yaml": "name: T\nlocale: es-MX\ntimezone: America/Mexico_City",
    "notifications/cita.yaml": f"""
event: booked
to: "{{{{ data.user }}}}"
inbox: {{title: "Cita del {WHEN}", body: "{WHEN}"}}
mail: {{subject: "Cita del {WHEN}", body: "Te esperamos el {WHEN}"}}
whatsapp: {{template: cita, params: ["{WHEN}"]}}
sms: "Cita del {WHEN}"
""",
}
ANA = {"email": "a@example.com", "phone": "+5511987654321", "timezone": "America/Sao_Paulo"}


def files(locales):
    more = f"locales: {{pt: {{{locales}}}}}" if locales else ""
    return FILES | {"notifications/cita.yaml": FILES["notifications/cita.yaml"] + more}


def preview(locale, locales="", project=None):
    project = project or build(files(locales))
    event = event_from_json(
        {"id": "1", "source": "t", "type": "booked", "time": AT, "data": {"at": AT}}
    )
    person = Recipient("1", {**ANA, "locale": locale})
    return rendered(project, project.notifications["cita"], event, person)


def play(recado, folder, project, scenario):
    for name, text in {**project, "scenarios/s.yaml": json.dumps(scenario)}.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    result = recado("test", folder, "--json")
    assert result.exit_code == 0, result.output
    return result.output


def test_every_channel_sends_an_untranslated_text_in_its_own_language(recado, tmp_path):
    event = {"type": "booked", "data": {"at": AT, "user": {"id": 1, "locale": "pt-BR", **ANA}}}
    expected = {"channel": ["inbox", "mail", "whatsapp", "sms"], "contains": SPANISH}
    scenario = {"start": "2027-01-01T12:00Z", "events": [event], "expect": [expected]}
    assert "janeiro" not in play(recado, tmp_path, files("label: Consulta"), scenario)


def test_a_preview_does_too():
    shown = preview("pt-BR")
    assert '<html lang="es-MX">' in shown["mail"]["html"]
    assert "janeiro" not in str(shown)
    assert all(SPANISH in str(shown[channel]) for channel in ("inbox", "mail", "whatsapp", "sms"))


def test_a_spanish_mail_to_an_arabic_speaker_runs_from_left_to_right():
    assert "rtl" not in preview("ar")["mail"]["html"]


def test_a_project_that_names_no_language_formats_in_the_recipients():
    project = build(FILES | {"recado.yaml": "name: T"})
    assert SPANISH in preview("es-MX", project=project)["sms"]["text"]


def test_a_region_of_the_same_language_keeps_its_formats():
    assert '<html lang="es-AR">' in preview("es-AR")["mail"]["html"]


def test_each_text_is_in_the_language_that_it_was_written_in():
    subject = f'mail: {{subject: "Consulta em {WHEN}"}}'
    shown = preview("pt-BR", f'{subject}, inbox: {{title: Consulta}}, sms: "Em {WHEN}"')
    assert shown["mail"]["subject"] == f"Consulta em {PORTUGUESE}"
    assert f"Te esperamos el {SPANISH}" in shown["mail"]["text"]
    assert shown["inbox"]["body"] == PORTUGUESE  # It has no words of its own.
    assert shown["sms"]["text"] == f"Em {PORTUGUESE}"


@pytest.mark.parametrize(
    ("section", "param"),
    [("language: pt_BR", PORTUGUESE), ("template: HX123", PORTUGUESE), ("text: Olá", SPANISH)],
)
def test_a_templates_parameters_are_in_its_language(section, param):
    shown = preview("pt-BR", f"whatsapp: {{{section}}}")
    assert shown["whatsapp"]["template"]["params"] == [param]


@pytest.mark.parametrize(
    ("section", "shown"),
    [
        (f'text: "Cita del {WHEN}"', SPANISH),
        (f'template: cita, params: ["{WHEN}"]', SPANISH),
        (f'template: cita, language: pt_BR, params: ["{WHEN}"]', PORTUGUESE),
    ],
)
def test_a_flows_message_is_in_its_own_language_too(recado, tmp_path, section, shown):
    kind = "whatsapp" if "template" in section else "sms"
    keys = 'to: "{{ trigger.data.user }}", ' + section.replace("data.at", "trigger.data.at")
    scenario = {
        "start": "2027-01-01T12:00Z",
        "recipients": [{"id": 1, "locale": "pt-BR", **ANA}],
        "events": [{"type": "moved", "data": {"at": AT, "user": {"id": 1}}}],
        "expect": [{"flow": "f", "contains": shown}],
    }
    flow = f"trigger: {{event: moved}}\nsteps: {{say: {{{kind}: {{{keys}}}}}}}"
    play(recado, tmp_path, FILES | {"flows/f.yaml": flow}, scenario)
