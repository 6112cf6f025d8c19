"""Taps, typed choices, opt-outs, reactions and hand-overs, played as scenarios."""

import json

import pytest
import typer
from typer.testing import CliRunner

from recado.messages.text import BadInput
from recado_cli.commands import test as command

ANA = "+525512345678"
YES_NO = "[{id: si, title: Sí}, {id: nao, title: Não}, {id: baja, title: Baja}]"
GREETING = "trigger: {event: whatsapp.message_received}\nsteps: {hi: {whatsapp: Hola}}"
HAND_OVER = """
trigger: {event: whatsapp.message_received, if: trigger.data.text == "agente"}
steps: {over: {conversation: {assign: luis}}}
"""


def asking(message):
    return f"""
trigger: {{event: due}}
steps:
  q: {{ask: {{to: "{ANA}", {message}}}, on_error: failed}}
  got: {{emit: {{type: got, data: {{id: "{{{{ steps.q.button_id }}}}"}}}}, next: end}}
  failed: {{emit: {{type: ask.failed}}}}
"""


def telling(message, more=""):
    return f"event: news\nto: {{phone: '{ANA}'}}\n{more}\n{message}"


def said(at, **fields):
    return {"at": at, "from": ANA, **fields}


@pytest.fixture
def play(tmp_path):
    """All that happened. `events` are types by their moments."""
    app = typer.Typer()
    app.command()(command.test)

    def play(replies, events=None, *, flow=None, note=None, settings="", other=None):
        scenario = {
            "start": "2027-01-04T12:00Z",
            "replies": replies,
            "events": [{"at": at, "type": type_} for at, type_ in (events or {}).items()],
            "expect": [],
            "allow_unexpected": True,
        }
        files = {
            "recado.yaml": f"name: T\nlocale: es-MX\n{settings}",
            "flows/f.yaml": flow,
            "flows/other.yaml": other,
            "notifications/n.yaml": note,
            "scenarios/s.yaml": json.dumps(scenario, ensure_ascii=False),
        }
        for name, text in files.items():
            if text:
                (tmp_path / name).parent.mkdir(exist_ok=True)
                (tmp_path / name).write_text(text)
        result = CliRunner().invoke(app, [str(tmp_path), "--json"], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout)[0]["happened"]

    return play


def chosen(happened):
    return [each["content"]["id"] for each in happened if each["what"] == "got"]


def of_kind(happened, kind):
    return [each for each in happened if each["kind"] == kind]


def emitted(happened):
    return [each["what"] for each in of_kind(happened, "emitted")]


@pytest.mark.parametrize(
    ("buttons", "typed", "choice"),
    [
        *[(YES_NO, text, "si") for text in ("si", "¡Sí!", "SI\u0301 👍", "*sí*", "1.", "1. Sí")],
        *[(YES_NO, text, "nao") for text in ("nao", "2️⃣", "(2)", "opção 2", "não, obrigada")],
        (YES_NO, "Baja", "baja"),
        *[(YES_NO, text, None) for text in ("sí y no", "1.5", "-1", "1. Não", "$2", "👍")],
        ("[Sí, Si]", "si", "Si"),
        ("[Sí, Si]", "sí!", "Sí"),
        ("[Papá, Pápa]", "papa", None),
        ("[C, C++, 'C#']", "c#", "C#"),
        ("[👍, 👎]", "👎🏽", "👎"),
        ("[👍, 👎]", "🤔", None),
        ("['1', '2', '4']", "3", None),
    ],
)
def test_a_typed_reply_picks_the_one_choice_that_it_names(play, buttons, typed, choice):
    flow = asking(f"channel: sms, text: Elige, buttons: {buttons}")
    replies = [said("1m", text=typed, channel="sms")]
    assert chosen(play(replies, {"0": "due"}, flow=flow)) == [choice]


@pytest.mark.parametrize(("typed", "sent"), [("Baja", 2), ("STOP", 1)])
def test_an_opt_out_word_that_is_a_choice_opts_nobody_out(play, typed, sent):
    flow, note = asking(f"template: a, buttons: {YES_NO}"), telling("whatsapp: {template: b}")
    happened = play([said("1m", text=typed)], {"0": "due", "2m": "news"}, flow=flow, note=note)
    assert len(of_kind(happened, "message")) == sent


def test_a_word_that_twilio_enforces_opts_out_and_still_picks_its_choice(play):
    flow = asking("channel: sms, text: Elige, buttons: [Confirm, Cancel]")
    replies, events = [said("1m", text="cancel", channel="sms")], {"0": "due", "2m": "news"}
    happened = play(replies, events, flow=flow, note=telling("sms: Hola"))
    assert (chosen(happened), len(of_kind(happened, "message"))) == (["Cancel"], 1)


@pytest.mark.parametrize(
    ("channel", "texts", "sent"),
    [
        *[("whatsapp", [text], 0) for text in ("Stop 🛑", "*SAIR*", "baja, por favor", '"Parar"')],
        ("whatsapp", ["Não quero mais receber mensagens."], 0),
        *[("whatsapp", [text], 1) for text in ("¿Baja?", "planta baja", "cancel", "no parar")],
        *[("sms", [text], 0) for text in ("UNSUBSCRIBE", "Quit", "stopall")],
        ("sms", ["STOP", "UNSTOP"], 1),
    ],
)
def test_opt_out_words_count_as_people_type_them(play, channel, texts, sent):
    replies = [said(f"{n}m", text=text, channel=channel) for n, text in enumerate(texts, 1)]
    happened = play(replies, {"5m": "news"}, note=telling(f"{channel}: Hola"))
    assert len(of_kind(happened, "message")) == sent


@pytest.mark.parametrize(
    ("buttons", "choice"),
    [(", buttons: [{id: confirm, title: Confirmar}]", "confirm"), ("", "Confirmar")],
)
def test_a_tap_on_a_template_gives_the_id_only_if_the_message_names_it(play, buttons, choice):
    tap = said("1m", button="confirm", text="Confirmar")
    assert chosen(play([tap], {"0": "due"}, flow=asking(f"template: cita{buttons}"))) == [choice]


def test_a_scenario_cannot_tap_a_button_that_nobody_was_shown(play):
    replies = [said("0", text="Hola"), said("2m", button="confirm")]
    with pytest.raises(BadInput, match="has the button `confirm`"):
        play(replies, {"1m": "due"}, flow=asking(f"text: Elige, buttons: {YES_NO}"))


@pytest.mark.parametrize("kind", ["reaction", "edit", "revoke"])
def test_a_reaction_an_edit_or_a_deletion_starts_only_what_names_it(play, kind):
    wanting = f"""
trigger: {{event: whatsapp.message_received, if: trigger.data.type == "{kind}"}}
steps: {{seen: {{emit: {{type: seen}}}}}}
"""
    happened = play([said("0", type=kind)], flow=GREETING, other=wanting)
    assert (of_kind(happened, "message"), emitted(happened)) == ([], ["seen"])


@pytest.mark.parametrize(("kind", "counts"), [("text", True), ("reaction", False)])
def test_a_reaction_answers_no_wait_and_sends_no_notification(play, kind, counts):
    flow = f"""
trigger: {{event: due}}
steps:
  heard: {{wait: {{event: whatsapp.message_received, match: {{data.phone: "{ANA}"}}, timeout: 1h}}}}
  seen: {{emit: {{type: seen}}}}
"""
    note = "event: whatsapp.message_received\nto: 7\ninbox: {title: Nuevo mensaje}"
    happened = play([said("1m", type=kind, text="👍")], {"0": "due"}, flow=flow, note=note)
    assert (len(emitted(happened)), len(of_kind(happened, "message"))) == (counts, counts)


@pytest.mark.parametrize(
    ("settings", "more", "asked"),
    [
        ("", [], True),
        ("", [said("5d", text="¿Sigues ahí?")], False),
        ("conversations: {release_after: 30d}", [], False),
    ],
)
def test_an_ask_fails_its_step_until_the_assignment_lapses(play, settings, more, asked):
    replies, flow = [said("0", text="agente"), *more], asking("template: cita")
    happened = play(replies, {"8d": "due"}, flow=flow, other=HAND_OVER, settings=settings)
    last = "whatsapp.conversation_released" if asked else "ask.failed"
    assert emitted(happened) == ["whatsapp.conversation_assigned", last]
    assert len(of_kind(happened, "message")) == asked


@pytest.mark.parametrize(
    ("message", "more", "at", "sent"),
    [
        ("{text: Hola, template: a}", "", "1h", 1),
        ("{text: Hola, template: a}", "", "2d", 0),
        ("{template: a, category: utility}", "", "2d", 1),
        ("{template: a}", "critical: true", "2d", 1),
        ("{template: a, category: marketing}", "critical: true", "2d", 0),
    ],
)
def test_stopping_marketing_holds_back_only_marketing_templates(play, message, more, at, sent):
    replies = [said("0", text="Hola"), said("1m", marketing="stop")]
    happened = play(replies, {at: "news"}, note=telling(f"whatsapp: {message}", more))
    assert len(of_kind(happened, "message")) == sent


@pytest.mark.parametrize(
    ("first", "sent"),
    [({"marketing": "stop"}, 1), ({"text": "Detener promociones"}, 1), ({"text": "STOP"}, 0)],
)
def test_resuming_marketing_undoes_no_typed_stop(play, first, sent):
    replies, events = [said("0", **first), said("2m", marketing="resume")], {"1m": "news"}
    happened = play(replies, events | {"3m": "news"}, note=telling("whatsapp: {template: a}"))
    assert len(of_kind(happened, "message")) == sent
