"""What providers post becomes records on `whatsapp`."""

import hmac
import json
from datetime import UTC, datetime
from pathlib import Path

import pytest

from recado.messages.whatsapp import WHATSAPP_COMMAND, Party
from recado_api.public.webhooks import meta, signatures, twilio
from recado_cli.dev.ports import LOOPBACK, free_port
from tests.support.phones import FakeProviders
from tests.support.waiting import wait_until
from tests.support.web import web

NOW = datetime(2027, 1, 1, tzinfo=UTC)
SAMPLES = Path(__file__).parents[3] / "shared/data/whatsapp-webhooks"
ID = "0b0e7c52-5d0e-5c57-9a43-6f1f6e3c2a10"


def text(id_, **fields):
    message = {"id": id_, "from": "5215512345678", "timestamp": "1790000000", "type": "text"}
    return message | {"text": {"body": "Olá / ñ"}} | fields


def change(field="messages", number="100000000000001", **lists):
    return {"field": field, "value": {"metadata": {"phone_number_id": number}, **lists}}


def batch(*changes):
    return json.dumps({"entry": [{"changes": [each]} for each in changes]}).encode()


def updates(records):
    return [WHATSAPP_COMMAND.validate_json(record.value).update for record in records]


def read(*changes):
    return updates(meta.records(batch(*changes), None, NOW))


def test_metas_signature_is_of_the_raw_bytes():
    body = b'{"object":"whatsapp_business_account","entry":[]}'
    signature = "sha256=d3e4f9da0ce6c71ab3dba55929b8eeeee2455349e534924ead19f98d143e904f"
    assert signatures.by_meta(signature, b"app-secret", body)
    assert not signatures.by_meta(signature, b"app-secret", body + b" ")
    assert not signatures.by_meta("ñ", b"app-secret", body)


@pytest.mark.parametrize(
    ("url", "valid"),
    [
        ("https://example.test/cb?m=1", True),
        ("https://example.test:8443/cb?m=1", True),
        ("https://example.test/cb?m=2", False),
    ],
)
def test_twilios_signature_is_of_the_url_and_the_sorted_form(url, valid):
    form = [("To", "+15550001111"), ("MessageStatus", "delivered"), ("MessageSid", "SM1")]
    assert signatures.by_twilio("akP5O3xbSHIKOG0K1A3RX0/an10=", b"token", url, form) is valid


def test_a_sender_may_have_only_a_user_id():
    message = {k: v for k, v in text("a", from_user_id="MX.7").items() if k != "from"}
    contacts = [{"user_id": f"MX.{n}", "profile": {"name": f"Ana {n}"}} for n in (6, 7)]
    [record] = meta.records(batch(change(contacts=contacts, messages=[message])), None, NOW)
    assert updates([record])[0].sender == Party(user_id="MX.7", name="Ana 7")
    assert record.key == b"MX.7"


def test_a_failed_status_has_its_code_and_only_an_id_of_ours():
    errors = [{"code": 131047, "title": "Re-engagement", "error_data": {"details": "24 hours"}}]
    status = {"id": "w", "status": "failed", "timestamp": "1", "errors": errors}
    statuses = [status | {"biz_opaque_callback_data": data} for data in (ID, "another tool's")]
    ours, theirs = read(change(statuses=statuses))
    assert (ours.message_id, ours.error_code, ours.error) == (ID, 131047, "24 hours")
    assert theirs.message_id is None


def test_a_marketing_stop_and_a_new_user_id_are_read():
    stop = {"wa_id": "5511987654321", "category": "marketing_messages", "value": "stop"}
    ids = {"user_id": {"previous": "BR.1", "current": "BR.2"}}
    consent, identity = read(
        change("user_preferences", user_preferences=[stop | {"timestamp": 1}]),
        change("user_id_update", user_id_update=[ids]),
    )
    assert (consent.wanted, consent.person.phone) == (False, "+5511987654321")
    assert (identity.before.user_id, identity.after.user_id) == ("BR.1", "BR.2")


def test_a_message_from_the_future_does_not_stretch_the_window():
    assert read(change(messages=[text("a", timestamp="4000000000")]))[0].at == NOW


@pytest.mark.parametrize(
    "odd",
    [
        None,
        {"field": "messages"},
        change(messages=[7]),
        change(messages=[text("x", timestamp="1e99")]),
        change(messages=[text("x", text={"body": "a" * 1_100_000})]),
        change(statuses=[{"status": "read"}]),
    ],
)
def test_an_odd_update_is_kept_and_loses_no_other(odd):
    body = batch(change(messages=[text("a")]), odd, change(messages=[text("b")]))
    first, kept, last = meta.records(body, None, NOW)
    assert [update.id for update in updates([first, last])] == ["a", "b"]
    assert json.loads(kept.value)["type"] == "unreadable meta webhook"
    assert len(kept.value) < 1_000_000


def test_twilios_statuses_before_sent_are_of_no_interest():
    form = {"MessageSid": "SM1", "To": "+525512345678", "ErrorCode": "63016"}
    assert twilio.records(form | {"MessageStatus": "queued"}, ID, NOW) == []
    [failed] = updates(twilio.records(form | {"MessageStatus": "undelivered"}, ID, NOW))
    assert (failed.status, failed.error_code, failed.message_id) == ("failed", 63016, ID)


@pytest.mark.parametrize(
    ("fields", "read_as"),
    [
        (
            {"Latitude": "19.43", "Longitude": "-99.13", "Label": "Zócalo"},
            {
                "type": "location",
                "detail": {"latitude": 19.43, "longitude": -99.13, "name": "Zócalo"},
            },
        ),
        (
            {"Body": "Info", "ReferralSourceId": "7", "ReferralCtwaClid": "x"},
            {"type": "text", "detail": {"referral": {"source_id": "7", "ctwa_clid": "x"}}},
        ),
        (
            {"Body": "pro", "ListId": "pro", "ListTitle": "Plan Pro"},
            {"type": "list", "text": "Plan Pro", "button_id": "pro"},
        ),
        ({"Body": "Sí", "ButtonText": "Sí"}, {"type": "button", "button_id": "Sí"}),
        ({"Body": "👍", "MessageType": "reaction"}, {"type": "reaction", "text": "👍"}),
    ],
)
def test_twilios_kinds_of_message_read_as_metas_do(fields, read_as):
    form = {"MessageSid": "SM1", "From": "whatsapp:+5215512345678", "Body": "", **fields}
    assert updates(twilio.records(form, None, NOW))[0].model_dump(include=set(read_as)) == read_as


@pytest.fixture(scope="module")
def fake():
    with FakeProviders() as fake:
        yield fake


@pytest.fixture(scope="module")
def api(module_system, fake):
    module_system.migrate()
    api = module_system.start("api", **fake.env)
    fake.connect(api.url)
    return api


def post(api, fake, body):
    digest = hmac.digest(fake.env["RECADO_META_APP_SECRET"].encode(), body, "sha256").hex()
    headers = {"X-Hub-Signature-256": f"sha256={digest}"}
    return web.post(f"{api.url}/webhooks/meta", content=body, headers=headers, timeout=60)


def in_kafka(system):
    values = (json.loads(record.value()) for record in system.read("whatsapp"))
    return {value["update"].get("id"): value["update"] for value in values if "update" in value}


def test_the_handshake_gives_the_challenge_as_text_to_the_right_token(api, fake):
    query = {"hub.mode": "subscribe", "hub.challenge": "<b>7", "hub.verify_token": "ñ"}
    assert web.get(f"{api.url}/webhooks/meta", params=query).status_code == 403
    query["hub.verify_token"] = fake.env["RECADO_META_VERIFY_TOKEN"]
    reply = web.get(f"{api.url}/webhooks/meta", params=query)
    assert (reply.text, reply.headers["content-type"]) == ("<b>7", "text/plain; charset=utf-8")


def test_a_whole_batch_is_in_kafka_by_the_200_except_what_is_not_ours(api, fake, module_system):
    ours = [change(messages=[text(f"batch-{n}-{m}") for m in range(2)]) for n in range(500)]
    others = [change(number="2", messages=[text("batch-other")]), change("calls", calls=[{}])]
    assert post(api, fake, batch(*others, *ours)).status_code == 200
    assert sum(str(id_).startswith("batch-") for id_ in in_kafka(module_system)) == 1000


def test_unsigned_and_oversized_posts_are_refused(api, module_system):
    body = batch(change(messages=[text("forged")]))
    assert web.post(f"{api.url}/webhooks/meta", content=body).status_code == 403
    form = {"MessageSid": "forged", "From": "+525512345678", "Body": "Hola"}
    assert web.post(f"{api.url}/webhooks/twilio", data=form).status_code == 403
    assert web.post(f"{api.url}/webhooks/twilio", content=b"a" * 100_001).status_code == 413
    assert "forged" not in in_kafka(module_system)


def test_what_customers_do_arrives_through_both_providers(api, fake, module_system):
    written = fake.reply("+52 55 1234 5678", "Olá / 👋", name="Ana")
    tapped = fake.reply("+52 55 1234 5678", button="yes", hide_phone=True)
    photo = fake.reply("+52 55 1234 5678", "Mira", media="image")
    sms = fake.reply("+52 55 1234 5678", "1 + 1 = ñ & más", channel="sms")
    found = in_kafka(module_system)
    person = {"phone": "+5215512345678", "user_id": fake.user_id("+525512345678"), "name": "Ana"}
    assert (found[written.id]["text"], found[written.id]["sender"]) == ("Olá / 👋", person)
    assert found[tapped.id]["button_id"] == "yes"
    assert found[tapped.id]["sender"] == person | {"phone": None}
    assert found[photo.id]["media"]["mime_type"] == "image/jpeg"
    assert (found[sms.id]["channel"], found[sms.id]["text"]) == ("sms", "1 + 1 = ñ & más")


def test_twilios_callback_settles_an_sms_and_an_odd_update_is_listed(api, fake, module_system):
    module_system.apply({})
    module_system.start("whatsapp", **fake.env)
    order = {"type": "send", "id": ID, "channel": "sms", "to": "+5511987654321"}
    order |= {"content": {"text": "Olá"}, "origin": "operator"}
    fake.drop_replies()
    module_system.produce("whatsapp", json.dumps(order).encode())
    assert post(api, fake, batch(change(messages=[7]))).status_code == 200

    def statuses():
        said = (json.loads(record.value())["data"] for record in module_system.read("events"))
        return [data.get("status") for data in said if data.get("message_id") == ID]

    wait_until(lambda: "delivered" in statuses())
    assert len(fake.messages) == len(fake.dropped) == 1
    odd = "SELECT cause FROM failures WHERE reason LIKE '%unreadable meta webhook%'"
    assert wait_until(lambda: module_system.scalar(odd)) == "malformed"


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="the sample bodies aren't beside the repository")
def test_every_sample_body_is_accepted_and_understood(api, fake):
    files = sorted(SAMPLES.glob("*.json"))
    bodies = [body for file in files for body in json.loads(file.read_bytes()).values()]
    kinds = set()
    for body in bodies:
        for each in (each for entry in body["entry"] for each in entry["changes"]):
            if "metadata" in each["value"]:
                each["value"]["metadata"]["phone_number_id"] = "100000000000001"
        raw = json.dumps(body).encode()
        assert post(api, fake, raw).status_code == 200
        kinds |= {update.kind for update in updates(meta.records(raw, None, NOW))}
    assert kinds == {"message", "status", "consent", "identity"}


def test_without_kafka_or_a_secret_the_provider_is_told_to_try_again(api, fake, module_system):
    away = {"RECADO_KAFKA_BROKERS": f"{LOOPBACK}:{free_port()}", "RECADO_TWILIO_AUTH_TOKEN": ""}
    cut_off = module_system.start("api", **fake.env | away)
    assert post(cut_off, fake, batch(change(messages=[text("a")]))).status_code == 503
    reply = web.post(f"{cut_off.url}/webhooks/twilio", data={"Body": "Hola"})
    assert reply.status_code == 503
    assert "RECADO_TWILIO_AUTH_TOKEN" in reply.text
