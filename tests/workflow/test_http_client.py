"""One attempt at an `http` step, against a local server."""

import gzip
import ssl
from base64 import b64decode, b64encode
from datetime import UTC, datetime, timedelta

import pytest
import trustme

from recado.definitions import build
from recado.rules.outcomes import Done, Down, Failed, Retry, Unknown
from recado.store.tasks import Task
from recado_cli.dev.ports import free_port
from recado_workflow.effects.client import Client
from recado_workflow.effects.replies import MAX_REPLY, retry_after
from recado_workflow.effects.requests import signature
from tests.support.http import Recorder, Reply

NOON = datetime(2026, 12, 5, 12, tzinfo=UTC)
TOKEN = "s3gredo-do-erp"


@pytest.fixture
def erp():
    with Recorder() as recorder:
        yield recorder


def task(timeout=30, tries=0, **request):
    request = {"method": "POST", "path": "/a", "query": {}, "headers": {}} | request
    payload = {"request": request, "timeout": timeout}
    return Task("k-1", payload, None, 1, None, None, None, tries, 0, None, "", NOON, False, False)


async def call(url, *tasks, keys="", **environ):
    text = f"name: a\nconnections:\n  erp: {{url: {{env: URL}}, {keys}}}\n"
    connection = build({"recado.yaml": text}).app.connections["erp"]
    async with Client({"URL": url, **environ}) as client:
        outcomes = [await client.call("erp", connection, each) for each in tasks or [task()]]
    return outcomes[-1]


def test_the_signature_matches_the_standard_webhooks_vector():
    key = b64decode("MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw")
    signed = signature(key, "msg_p5jXN8AQM9LWM0D4loKWxJek", 1614265330, b'{"test": 2432232314}')
    assert signed == "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="


async def test_a_request_is_sent_as_encoded_below_the_connections_url(erp):
    asked = task(path="/x%2Fy", query={"q": ["a b", "&"]}, headers={"X-Nome": "João"}, json=None)
    await call(f"{erp.url}/api/?sig=a%2Fb", asked)
    [request] = erp.requests
    assert request.target == "/api/x%2Fy?sig=a%2Fb&q=a%20b&q=%26"
    assert (request.key, request.body) == ("k-1", b"null")
    assert request.headers["X-Nome"].encode("latin-1").decode() == "João"


async def test_a_login_comes_from_basic_or_from_the_url(erp):
    await call(erp.url, keys="basic: {user: ana, password: {env: P}}", P="p@ss\n")
    await call(erp.url.replace("//", "//ana:p%40ss@"))
    expected = f"Basic {b64encode(b'ana:p@ss').decode()}"
    assert [request.headers["Authorization"] for request in erp.requests] == [expected] * 2


async def test_a_step_cannot_replace_a_connections_header_and_a_reply_cannot_reveal_it(erp):
    erp.reply("/a", lambda request: Reply(401, {"why": [f"bad {request.headers['X-Api-Key']}"]}))
    asked = task(headers={"x-api-key": "mine"})
    outcome = await call(erp.url, asked, keys="headers: {X-API-Key: {env: K}}", K=TOKEN)
    assert erp.requests[0].headers.get_all("X-Api-Key") == [TOKEN]
    assert outcome.result["body"] == {"why": ["bad [masked]"]}


async def test_a_reply_reveals_no_secret_that_holds_another_or_is_quoted_as_a_number(erp):
    erp.reply("/a", lambda _: Reply(401, {"key": 12345678, "token": "12345678.s3gredo"}))
    keys = "headers: {X-API-Key: {env: K}}, bearer: {env: T}"
    outcome = await call(erp.url, keys=keys, K="12345678", T="12345678.s3gredo")
    assert outcome.result["body"] == {"key": "[masked]", "token": "[masked]"}


@pytest.mark.parametrize(
    ("status", "tries", "kind"),
    [
        *[(status, 0, Done) for status in (200, 201, 204)],
        *[(status, 0, Retry) for status in (408, 425, 429, 500, 503)],
        *[(status, 0, Failed) for status in (304, 400, 401, 404, 409, 422)],
        (409, 1, Retry),
    ],
)
async def test_the_status_decides_the_outcome(erp, status, tries, kind):
    erp.reply("/a", status)
    outcome = await call(erp.url, task(tries=tries))
    assert (type(outcome), outcome.result["status"]) == (kind, status)


@pytest.mark.parametrize(
    ("body", "kind", "read"),
    [
        (b'\xef\xbb\xbf{"a": "\\u0000"}', "application/json", {"a": "\ufffd"}),
        (b'{"a": 1}', "text/html", {"a": 1}),
        (b"{broken", "application/json", "{broken"),
        (b"01310", "text/plain", "01310"),
        (b"a\xe7\xe3o\0", "text/plain; charset=ISO-8859-1", "ação\ufffd"),
        (b"ok\xff", "text/plain; charset=nonsense", "ok\ufffd"),
        (b"", "application/json", None),
    ],
)
async def test_a_reply_becomes_json_or_text_that_can_be_stored(erp, body, kind, read):
    erp.reply("/a", Reply(200, body, {"Content-Type": kind, "Set-Cookie": "a=b"}))
    result = (await call(erp.url)).result
    assert result == {"status": 200, "headers": {"content-type": kind}, "body": read}


@pytest.mark.parametrize("compressed", [False, True])
async def test_a_reply_is_capped_also_after_decompression(erp, compressed):
    def reply(size):
        if compressed:
            return Reply(200, gzip.compress(b"x" * size), {"Content-Encoding": "gzip"})
        return Reply(200, b"x" * size)

    erp.reply("/a", reply(MAX_REPLY), reply(MAX_REPLY + 1), reply(20_000_000))
    assert (await call(erp.url)).result["body"] == "x" * MAX_REPLY
    assert [(await call(erp.url)).cause for _ in range(2)] == ["too_large"] * 2


async def test_no_cookie_is_kept_and_no_proxy_is_taken_from_the_environment(erp, monkeypatch):
    erp.reply("/a", Reply(headers={"Set-Cookie": "session=1"}))
    with Recorder() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        await call(f"http://localhost:{erp.port}", task(), task())
    assert proxy.requests == []
    assert [request.headers["Cookie"] for request in erp.requests] == [None, None]


async def test_the_shorter_timeout_applies_and_uses_a_try(erp):
    with erp.hold("/a"):
        outcome = await call(erp.url, keys="timeout: 1s")
    assert outcome == Retry("erp didn't answer within 1 s")


async def test_a_server_that_hangs_up_leaves_doubt(erp):
    erp.reply("/a", Reply(hang_up=True))
    assert isinstance(await call(erp.url), Unknown)


async def test_a_closed_port_is_an_outage_whose_reason_hides_the_url():
    outcome = await call(f"http://127.0.0.1:{free_port()}/{TOKEN}")
    assert outcome == Down("erp can't be reached: Connection refused")


async def test_an_untrusted_certificate_is_an_outage():
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(context)
    with Recorder(tls=context) as server:
        outcome = await call(server.url)
    assert isinstance(outcome, Down)
    assert "certificate isn't trusted" in outcome.reason


@pytest.mark.parametrize(
    ("keys", "value", "message"),
    [
        ("bearer: {env: X}", " ", "X isn't set"),
        ("bearer: {env: X}", "a\nb", "X holds a line break"),
        ("signing_secret: {env: X}", "whsec_YWJj", "X must be whsec_"),
    ],
)
async def test_an_unusable_variable_is_an_outage_that_names_it(erp, keys, value, message):
    outcome = await call(erp.url, keys=keys, X=value)
    assert isinstance(outcome, Down)
    assert message in outcome.reason
    assert erp.requests == []


@pytest.mark.parametrize(
    ("header", "seconds"),
    [
        ("120", 120),
        ("Sat, 05 Dec 2026 12:00:30 GMT", 30),
        ("Sat Dec  5 12:00:30 2026", 30),
        ("Sat, 05 Dec 2026 11:00:00 GMT", 0),
        ("9" * 400, 3600),
        ("soon", None),
        ("", None),
    ],
)
def test_retry_after_is_read_in_both_forms_and_capped(header, seconds):
    assert retry_after(header, NOON) == (None if seconds is None else timedelta(seconds=seconds))
