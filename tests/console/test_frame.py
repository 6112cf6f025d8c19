"""Who gets into the console, and what stops another site from acting for them."""

import secrets
from datetime import timedelta

import httpx
import pytest
from playwright.sync_api import expect
from pydantic import ValidationError

from recado_api.console import seals
from recado_api.console.formats import prose
from recado_api.console.sections import SECTIONS
from recado_api.ops.audit import WRONG_KEYS_A_MINUTE
from recado_api.settings import Settings
from tests.console.conftest import Client
from tests.support.web import web

PROXY_SECRET = "the proxy's long secret"
VOUCHED = {"x-user": "ana@example.com", "x-recado-proxy-secret": PROXY_SECRET}
FRONTEND = "https://app.example.com"
ALARM = """
    INSERT INTO failures (id, kind, lane, priority, payload, cause)
    VALUES (gen_random_uuid(), 'record', '', 0, '{}', 'skipped_offsets') RETURNING id
"""


@pytest.fixture(scope="module")
def proxied(console):
    """A second api, with another admin key, behind a proxy at 127.0.0.1."""
    api = console.system.start(
        "api",
        RECADO_ADMIN_KEY=secrets.token_hex(16),
        RECADO_CONSOLE_USER_HEADER="X-User",
        RECADO_CONSOLE_PROXIES="10.0.0.0/8, 127.0.0.1",
        RECADO_CONSOLE_PROXY_SECRET=PROXY_SECRET,
        RECADO_CORS_ORIGINS=FRONTEND,
    )
    yield f"{api.url}/console"
    api.kill()


@pytest.fixture
def key(console):
    return console.system.env["RECADO_ADMIN_KEY"]


def client(url, address="127.0.0.1", **options):
    transport = httpx.HTTPTransport(local_address=address)
    return Client(base_url=url, follow_redirects=True, transport=transport, timeout=60, **options)


def is_in(visitor):
    return visitor.get("/audit").url.path == "/console/audit"


def test_no_route_of_any_section_answers_a_stranger(console, stranger):
    for section in SECTIONS:
        for route in section.router.routes:
            path = console.api.url + section.path + route.path.replace("{", "").replace("}", "")
            reply = stranger.request(min(route.methods), path)
            assert reply.url.path == "/console/login", path


def test_no_action_is_taken_without_the_forms_token(console, operator):
    posts = [(s, r) for s in SECTIONS for r in s.router.routes if "POST" in r.methods]
    assert posts
    for section, route in posts:
        path = console.api.url + section.path + route.path.replace("{", "").replace("}", "")
        assert operator.post(path, data={"csrf": "ñ"}).status_code == 403, path


def test_a_token_is_no_good_from_another_site_or_browser(operator):
    operator.headers["sec-fetch-site"] = "same-site"
    assert operator.submit("/logout").status_code == 403
    del operator.headers["sec-fetch-site"]
    token = operator.get("/audit").text.split('name="csrf" value="')[1][:64]
    operator.cookies.delete("recado_browser")
    assert operator.post("/logout", data={"csrf": token}).status_code == 403
    assert is_in(operator)


def test_the_key_signs_in_under_a_name_and_leads_to_the_page_asked_for(console, stranger, key):
    asked = stranger.get("/audit?actor=Jos%C3%A9").url.params["next"]
    reply = stranger.submit("/login", key=f" {key}\n", name="José", next=asked)
    assert (reply.url.path, reply.url.params["actor"]) == ("/console/audit", "José")
    assert console.audited("console.login")[0]["actor"] == "José (admin key)"
    assert key not in reply.text
    cookie = reply.history[0].headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie and "Secure" not in cookie
    assert "You have signed out" in stranger.submit("/logout").text
    assert not is_in(stranger)


def test_cookies_are_secure_under_https(console):
    reply = web.get(console.link, headers={"x-forwarded-proto": "https"})
    assert "Secure" in reply.headers["set-cookie"]


@pytest.mark.parametrize(
    "elsewhere", ["//example.com", "https://example.com", "/console/../metrics", "/console\\@x"]
)
def test_signing_in_never_leads_out_of_the_console(operator, elsewhere):
    reply = operator.get("/login", params={"next": elsewhere}, follow_redirects=False)
    assert reply.headers["location"] == "/console"


def test_guessing_is_stopped_for_that_address_alone(console, stranger, key):
    with client(console.url, "127.0.0.2") as guesser:
        for number in range(WRONG_KEYS_A_MINUTE):
            guesser.headers["x-forwarded-for"] = f"192.0.2.{number}"
            assert guesser.submit("/login", key="wrong", name=key).status_code == 401
        assert guesser.submit("/login", key=key).status_code == 429
        assert not is_in(guesser)
    assert stranger.submit("/login", key=key).status_code == 200
    assert key not in stranger.get("/audit").text


def test_a_seal_expires_and_serves_one_purpose():
    key = seals.signing_key("secret")
    assert seals.unseal(key, "flash", seals.seal(key, "flash", "a", seals.SESSION)) == "a"
    assert not seals.unseal(key, "session", seals.seal(key, "flash", "a", seals.SESSION))
    assert not seals.unseal(key, "flash", seals.seal(key, "flash", "a", timedelta(seconds=-1)))


def test_a_session_and_a_link_end_when_the_key_changes(console, operator, proxied):
    with client(proxied, cookies=operator.cookies) as visitor:
        assert not is_in(visitor)
        assert "no longer works" in visitor.get(console.link.replace(console.url, proxied)).text


def test_a_proxy_names_who_acts(console, proxied):
    with client(proxied, headers=VOUCHED) as ana:
        assert "Sign out" not in ana.get("/audit").text
        failure = console.system.scalar(ALARM)
        assert "Forgot 1." in ana.submit(f"/failed/{failure}/forget", f"/failed/{failure}").text
    assert console.audited("failed.forget")[0]["actor"] == "ana@example.com"


@pytest.mark.parametrize(
    ("address", "headers"),
    [
        ("127.0.0.1", {"x-user": "ana@example.com"}),
        ("127.0.0.1", VOUCHED | {"x-recado-proxy-secret": "wrong"}),
        ("127.0.0.1", [*VOUCHED.items(), ("x-user", "beto@example.com")]),
        ("127.0.0.3", VOUCHED | {"x-forwarded-for": "127.0.0.1"}),
    ],
)
def test_the_header_counts_only_from_the_proxy(proxied, address, headers):
    with client(proxied, address, headers=headers) as visitor:
        assert not is_in(visitor)


def test_the_header_means_nothing_where_no_proxy_is_configured(console):
    with client(console.url, headers=VOUCHED) as visitor:
        assert not is_in(visitor)


@pytest.mark.parametrize("proxies", [(), "10.0.0.0/8"])
def test_a_header_that_anyone_could_send_is_refused_at_start(proxies):
    given = {"console_user_header": "X-User", "console_proxies": proxies, "secret_key": "k" * 32}
    with pytest.raises(ValidationError, match="RECADO_CONSOLE_PROXY_SECRET"):
        Settings(kafka_brokers="k", database_url="postgresql://", **given)


def test_the_frontends_origin_may_not_read_the_console(proxied):
    with client(proxied, headers=VOUCHED | {"origin": FRONTEND}) as ana:
        assert "access-control-allow-origin" not in ana.get("/audit").headers
        assert "access-control-allow-origin" in ana.get(proxied[:-8] + "/healthz").headers


@pytest.mark.parametrize(
    ("path", "status"),
    [("/", 200), ("/nowhere", 404), ("/?window=9d", 422), ("/audit?cursor=x", 422)],
)
def test_every_answer_is_a_page_that_may_run_no_script(operator, path, status):
    reply = operator.get(path)
    assert (reply.status_code, reply.headers["content-type"][:9]) == (status, "text/html")
    policy = reply.headers["content-security-policy"]
    assert "default-src 'none'" in policy and "script" not in policy and "unsafe" not in policy


def test_backticks_mark_code_and_nothing_else_is_markup():
    assert prose("<b> `<i>`") == "&lt;b&gt; <code>&lt;i&gt;</code>"


def test_the_audit_is_filtered_and_paged(console, tab):
    console.system.query(
        "INSERT INTO audit (actor, action, detail) SELECT 'Bia', 'paged', json_build_object('n', n)"
        " FROM generate_series(1, 51) AS n"
    )
    tab.goto(f"{console.url}/audit")
    tab.get_by_label("Who").fill("bia")
    tab.get_by_role("button", name="Filter").click()
    tab.get_by_role("link", name="Next").click()
    expect(tab.locator("tbody .pair")).to_have_text(["n 1"])


def test_every_section_fits_a_phone(console, tab):
    tab.set_viewport_size({"width": 375, "height": 700})
    for section in SECTIONS:
        tab.goto(console.api.url + section.path)
        expect(tab.locator("[aria-current=page]")).to_have_text(section.title)
        assert tab.evaluate("document.documentElement.scrollWidth") == 375, section.title
