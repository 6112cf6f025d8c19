"""The real clients against the stand-in, which checks requests by rules of its own."""

import asyncio
from contextlib import asynccontextmanager
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recado.messages.text import BadInput
from recado.messages.whatsapp import Choice, Content, Party
from recado.rules.outcomes import Done, Down, Failed, Later, Retry, Unknown
from recado.rules.phone_content import fit, typed_choice
from recado_cli.dev.ports import LOOPBACK, free_port
from recado_cli.dev.sandbox.server import serving_sandbox
from recado_whatsapp.providers import classify, open_providers
from recado_whatsapp.settings import Settings
from tests.support.http import Recorder, Reply
from tests.support.phones import FakeProviders

ID = "0b0e7c52-5d0e-5c57-9a43-6f1f6e3c2a10"
ANA = Party(phone="+525512345678")
HOLA = Content(text="Hola")
PHOTO = {"kind": "image", "link": "https://example.com/a.png"}
YES_NO = [{"id": "yes", "title": "Sí"}, {"id": "no", "title": "No"}]
SID = "HX" + "a" * 32


def rows(count, **fields):
    return [{"id": f"r{n}", "title": f"Plan {n}", **fields} for n in range(count)]


def menu(*sections):
    return {"text": "Elige", "menu": {"button": "Ver", "sections": list(sections)}}


def template(**fields):
    return {"template": {"name": "pedido", "language": "es_MX", **fields}}


@asynccontextmanager
async def senders(env):
    values = {name.removeprefix("RECADO_").lower(): value for name, value in env.items()}
    unused = {"database_url": "postgresql://", "kafka_brokers": ""}
    async with open_providers(Settings(**unused, **values)) as opened:
        yield opened


async def send(env, content=HOLA, to=ANA, channel="whatsapp"):
    async with senders(env) as opened:
        return await opened[channel].send(ID, to, Content.model_validate(content))


@pytest.fixture
def fake():
    with FakeProviders() as fake:
        yield fake


@pytest.fixture
def twilio():
    with FakeProviders("twilio") as fake:
        yield fake


@pytest.mark.parametrize(
    "content",
    [
        {"text": "ñ" * 4096},
        {"text": "Mira", "media": PHOTO},
        {"media": {"kind": "document", "link": "https://example.com/f", "filename": "nota.pdf"}},
        {"media": {"kind": "audio", "link": "https://example.com/a.ogg"}},
        {"text": "¿Sí?", "buttons": YES_NO, "media": PHOTO},
        menu({"rows": rows(10, description="Mensual")}),
        template(),
        template(params=["Ana", "7"], header="Pedido", url_button="7"),
        template(params={"first_name": "Ana"}, header=PHOTO),
    ],
)
async def test_every_kind_of_content_reaches_meta_whole_with_our_id(fake, content):
    outcome = await send(fake.env, content)
    [message] = fake.messages
    assert outcome.result.provider_id == message.id
    assert (message.content, message.message_id) == (Content(**content), ID)


@pytest.mark.parametrize(
    ("to", "named"),
    [
        (ANA, Party(phone="+5215512345678")),
        (Party(phone="+5531987654321"), Party(phone="+553187654321")),
        (Party(phone="541123456789"), Party(phone="+5491123456789")),
        (Party(user_id="MX.123"), Party(user_id="MX.123")),
    ],
)
async def test_the_person_comes_back_as_meta_names_them(fake, to, named):
    assert (await send(fake.env, to=to)).result.party == named
    assert fake.messages[0].request.get("to", "+").startswith("+")


async def test_template_parameters_are_made_safe(fake):
    await send(fake.env, template(params=[" Calle 5\r\n\tCol.      Roma "], language="pt-BR"))
    sent = fake.messages[0].content.template
    assert (sent.params, sent.language) == (["Calle 5 Col. Roma"], "pt_BR")


@settings(derandomize=True, max_examples=50)
@given(st.text(" \t\r\n\u2028añ", max_size=20).filter(str.strip))
def test_fitting_twice_changes_nothing(text):
    content = Content(text=text, buttons=YES_NO, **template(params=[text]))
    for channel in ("whatsapp", "sms"):
        assert fit(fit(content, channel), channel) == fit(content, channel)


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ({"text": " "}, "needs a text"),
        ({"text": "a" * 4097}, "4,097 characters, over the limit of 4,096"),
        ({"text": "a" * 1025, "media": PHOTO}, "limit of 1,024"),
        ({"media": PHOTO | {"link": "file:///a.png"}}, "http"),
        ({"text": "a", "media": PHOTO | {"kind": "audio"}}, "takes no text"),
        ({"buttons": YES_NO}, "need a text"),
        ({"text": "a", "buttons": rows(4)}, "limit of 3"),
        ({"text": "a", "buttons": rows(1, title="a" * 21)}, "limit of 20"),
        ({"text": "a", "buttons": rows(2, title="Sí")}, "two buttons have the title"),
        (menu({"title": "A", "rows": rows(6)}, {"title": "B", "rows": rows(5)}), "limit of 10"),
        (menu({"rows": rows(1)}, {"rows": YES_NO}), "section's title is empty"),
        (menu({"rows": rows(1, description="a" * 73)}), "limit of 72"),
        (template(params=["Ana", "\n"]), "parameter 2 is empty"),
        (template(params=["a" * 600] * 2), "limit of 1,024"),
        (template(params={"First Name": "Ana"}), "underscores"),
        (template(header="a" * 61), "limit of 60"),
    ],
)
def test_content_over_a_limit_is_refused_by_name(content, complaint):
    with pytest.raises(BadInput, match=complaint):
        fit(Content(**content), "whatsapp")


async def test_content_that_does_not_fit_is_never_requested(fake):
    outcome = await send(fake.env, {"text": "a" * 1601}, channel="sms")
    assert (outcome.cause, fake.messages, fake.refusals) == ("content", [], {})
    assert "1,600" in outcome.reason


async def test_an_sms_lists_its_choices_and_links_its_media(fake):
    await send(fake.env, {"text": "¿Vienes?", "buttons": YES_NO, "media": PHOTO}, channel="sms")
    [sms] = fake.messages
    assert sms.text == "¿Vienes?\n\n1. Sí\n2. No\n\nhttps://example.com/a.png"
    assert (sms.channel, sms.message_id) == ("sms", ID)


@pytest.mark.parametrize(("reply", "chosen"), [(" 2. ", "no"), ("SÍ", "yes"), ("3", None)])
def test_a_typed_number_or_title_names_a_choice(reply, chosen):
    choice = typed_choice([Choice(**each) for each in YES_NO], reply)
    assert (choice and choice.id) == chosen


async def test_twilio_sends_whatsapp_templates_by_content_sid(twilio):
    assert isinstance(await send(twilio.env, template(name=SID, params=["Ana"])), Done)
    [message] = twilio.messages
    assert (message.channel, message.content.template.params) == ("whatsapp", {"1": "Ana"})
    assert "ContentSid" in (await send(twilio.env, template())).reason


@pytest.mark.parametrize(
    ("channel", "code", "kind", "detail"),
    [
        ("whatsapp", 131000, Retry, None),
        ("whatsapp", 190, Down, None),
        ("whatsapp", 0, Down, None),
        ("whatsapp", 130429, Down, timedelta(seconds=1)),
        ("whatsapp", 131056, Later, timedelta(seconds=6)),
        ("whatsapp", 131047, Failed, "window_closed"),
        ("whatsapp", 131050, Failed, "opted_out"),
        ("whatsapp", 131026, Failed, "not_on_whatsapp"),
        ("whatsapp", 132001, Failed, "template"),
        ("whatsapp", 999999, Failed, "refused"),
        ("sms", 20429, Down, timedelta(seconds=1)),
        ("sms", 20500, Unknown, None),
        ("sms", 20503, Retry, None),
        ("sms", 21610, Failed, "opted_out"),
        ("sms", 21408, Failed, "not_allowed"),
    ],
)
async def test_an_error_is_classed_by_its_code(fake, channel, code, kind, detail):
    fake.fail(code)
    outcome = await send(fake.env, channel=channel)
    assert type(outcome) is kind
    assert getattr(outcome, "cause", getattr(outcome, "after", None)) == detail
    if kind is Failed:
        assert outcome.result["code"] == code
        assert classify("twilio" if channel == "sms" else "meta", code).cause == detail


@pytest.mark.parametrize(
    ("channel", "setting"),
    [
        ("whatsapp", "RECADO_META_TOKEN"),
        ("whatsapp", "RECADO_META_PHONE_NUMBER_ID"),
        ("sms", "RECADO_TWILIO_AUTH_TOKEN"),
        ("sms", "RECADO_TWILIO_SMS_FROM"),
    ],
)
@pytest.mark.parametrize("value", ["123", None])
async def test_a_wrong_or_missing_setting_pauses_and_is_named(fake, channel, setting, value):
    outcome = await send(fake.env | {setting: value}, channel=channel)
    assert isinstance(outcome, Down)
    assert setting in outcome.reason


@pytest.mark.parametrize("channel", ["whatsapp", "sms"])
async def test_twilio_is_not_asked_while_no_stop_could_come_back(twilio, channel):
    outcome = await send(twilio.env | {"RECADO_PUBLIC_URL": None}, channel=channel)
    assert (type(outcome), twilio.messages) == (Down, [])
    assert "RECADO_PUBLIC_URL" in outcome.reason


async def test_a_templates_quick_replies_carry_their_ids_after_its_url_button(fake):
    await send(fake.env, template(url_button="7") | {"buttons": YES_NO})
    parts = fake.messages[0].request["template"]["components"]
    assert [(each["index"], each["sub_type"], each["parameters"]) for each in parts] == [
        ("0", "url", [{"type": "text", "text": "7"}]),
        ("1", "quick_reply", [{"type": "payload", "payload": "yes"}]),
        ("2", "quick_reply", [{"type": "payload", "payload": "no"}]),
    ]


async def test_a_provider_that_cannot_be_reached_leaves_no_doubt(fake):
    outcome = await send(fake.env | {"RECADO_META_URL": f"http://{LOOPBACK}:{free_port()}"})
    assert isinstance(outcome, Down)


@pytest.mark.parametrize("channel", ["whatsapp", "sms"])
async def test_a_lost_reply_is_unknown_and_is_not_asked_again(fake, channel):
    fake.drop_replies(every=2)
    async with senders(fake.env) as opened:
        outcomes = [await opened[channel].send(ID, ANA, HOLA) for _ in range(3)]
    assert [type(outcome) for outcome in outcomes] == [Done, Unknown, Done]
    assert len(fake.messages) == 3


async def test_an_idle_connection_that_the_provider_closed_leaves_no_doubt(fake):
    port = free_port()
    async with senders(fake.env | {"RECADO_META_URL": f"http://{LOOPBACK}:{port}"}) as opened:
        for _ in range(2):
            server = serving_sandbox(fake.sandbox, port)
            server.__enter__()
            try:
                assert isinstance(await opened["whatsapp"].send(ID, ANA, HOLA), Done)
            finally:
                await asyncio.to_thread(server.__exit__, None, None, None)


async def test_a_reply_that_comes_too_late_is_unknown(fake):
    fake.faults.delay = 60
    assert isinstance(await send(fake.env | {"RECADO_PROVIDER_TIMEOUT": "2s"}), Unknown)
    assert len(fake.messages) == 1


async def answered(fake, reply):
    with Recorder() as server:
        server.reply(f"/v26.0/{fake.env['RECADO_META_PHONE_NUMBER_ID']}/messages", reply)
        return await send(fake.env | {"RECADO_META_URL": server.url})


@pytest.mark.parametrize(("status", "kind"), [(200, Unknown), (502, Unknown), (404, Down)])
async def test_a_page_from_a_proxy_never_fails_the_message(fake, status, kind):
    assert type(await answered(fake, Reply(status, b"<html>"))) is kind


async def test_a_token_that_meta_quotes_is_masked(fake):
    token = fake.env["RECADO_META_TOKEN"]
    outcome = await answered(fake, Reply(400, {"error": {"code": 100, "message": f"No {token}"}}))
    assert outcome.result["payload"] == {"error": {"code": 100, "message": "No [masked]"}}
    assert token not in outcome.reason
