import shutil
import subprocess
import time
from pathlib import Path

import pytest
from playwright.sync_api import expect

from recado_api.auth.users import CLOCK_SKEW
from tests.live.setting import INBOX, KEY, mount
from tests.support.browser import open_page
from tests.support.waiting import wait_until

HERE = Path(__file__).parent
ECHO = """([key, port, token, user]) => {
  window.heard = {};
  window.echo = new (Echo.default ?? Echo)({
    broadcaster: "reverb", key, wsHost: "127.0.0.1", wsPort: port, forceTLS: false,
    enabledTransports: ["ws"], bearerToken: token,
    authEndpoint: `http://127.0.0.1:${port}/broadcasting/auth`,
  });
  echo.private(`App.Models.User.${user}`)
    .notification((notification) => (heard.notification = notification))
    .listen(".unread-count", (data) => (heard.count = data.unread_count));
  echo.private("App.Models.User.other").error((error) => (heard.refusal = error.status));
}"""


@pytest.fixture(scope="module")
def tab():
    with open_page() as page:
        yield page


@pytest.fixture
def page(tab, live):
    tab.goto(live.site)
    return tab


@pytest.fixture
def npm_packages():
    if not shutil.which("npm"):
        pytest.skip("npm isn't installed")
    if subprocess.run(["npm", "ls"], cwd=HERE, capture_output=True).returncode:
        subprocess.run(["npm", "ci"], cwd=HERE, check=True)
    return HERE / "node_modules"


def test_laravel_echo_hears_notifications_and_counts_and_reconnects(npm_packages, page, live, user):
    page.add_script_tag(path=npm_packages / "pusher-js/dist/web/pusher.js")
    page.add_script_tag(path=npm_packages / "laravel-echo/dist/echo.iife.js")
    page.evaluate(ECHO, [KEY, live.near.port, live.token(user), user])
    page.wait_for_function("heard.count === 0 && heard.refusal === 403")
    live.notify(user, "Tu pedido va en camino")
    page.wait_for_function("heard.count === 1")
    [item] = live.call(user, "GET", INBOX).json()["data"]
    payload = item["data"] | {"id": item["id"], "type": "order-shipped"}
    assert page.evaluate("heard.notification") == payload
    assert payload["order"] == 7
    live.store(user, "Sin aviso")
    live.cut_listening()
    page.wait_for_function("heard.count === 2")


def test_laravel_echo_subscribes_again_with_a_new_token(npm_packages, page, live, user):
    page.add_script_tag(path=npm_packages / "pusher-js/dist/web/pusher.js")
    page.add_script_tag(path=npm_packages / "laravel-echo/dist/echo.iife.js")
    token = live.token(user, exp=int(time.time()) - CLOCK_SKEW + 5)
    page.evaluate(ECHO, [KEY, live.near.port, token, user])
    page.wait_for_function("heard.count === 0")
    live.store(user, "Sin aviso")
    refresh = "token => echo.connector.options.auth.headers.Authorization = `Bearer ${token}`"
    page.evaluate(refresh, live.token(user))
    page.wait_for_function("heard.count === 1")


def test_the_component_shows_what_arrives_and_catches_up_with_a_fresh_token(page, live, user):
    user = f"auth0|{user} ñ"
    live.store(user, "Antes")
    bell = mount(page, live, live.token(user, exp=1), live.token(user), lang="pt-BR")
    expect(bell).to_have_accessible_name("Notificações, 1 não lida")
    bell.click()
    live.notify(user, "Ao vivo")
    expect(page.locator("[part=title]")).to_have_text(["Ao vivo", "Antes"])
    live.store(user, "Perdida")
    live.cut_listening()
    expect(page.locator("[part=title]")).to_have_text(["Perdida", "Ao vivo", "Antes"])
    live.call(user, "POST", f"{INBOX}/read-all")
    expect(page.locator("[part=badge]")).to_be_hidden()


def test_the_keyboard_alone_reads_deletes_and_pages(page, live, user):
    for number in range(23):
        live.store(user, f"Pedido {number}")
    bell = mount(page, live, live.token(user), lang="es")
    titles, badge = page.locator("[part=title]"), page.locator("[part=badge]")

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    expect(badge).to_have_text("23")
    press("Tab", "Enter", "ArrowDown", "ArrowDown", "Tab", "Enter")
    expect(badge).to_have_text("22")
    expect(page.get_by_role("button", name="Pedido 21")).to_be_focused()
    press("Tab", "Enter")
    expect(page.get_by_role("button", name="Deshacer")).to_be_focused()
    expect(page.get_by_role("button", name="Pedido 20")).to_be_focused()
    expect(titles).to_have_count(20)
    page.get_by_role("button", name="Ver más").press("Enter")
    expect(titles).to_have_count(22)
    expect(titles.nth(20)).to_be_focused()
    page.get_by_role("button", name="Marcar todas como leídas").press("Enter")
    expect(badge).to_be_hidden()
    press("Escape")
    expect(page.get_by_role("dialog")).to_be_hidden()
    expect(bell).to_be_focused()


def test_text_stays_text_and_only_web_links_are_followed(page, live, user):
    markup = "<img src=x onerror=alert(1)>"
    for link in (" Java\nScript:alert(1)", "data:text/html,x", "http://[", 7, "/pedidos/7"):
        live.store(user, markup, body=markup, link=link)
    mount(page, live, live.token(user)).click()
    expect(page.locator("[part=title], [part=body]")).to_have_text([markup] * 10)
    page.get_by_role("link").click()
    page.wait_for_url(f"{live.site}/pedidos/7")
    wait_until(lambda: live.call(user, "GET", INBOX).json()["meta"]["unread_count"] == 4)


def test_a_switch_saves_a_preference_and_a_critical_notification_has_none(page, live, user):
    mount(page, live, live.token(user)).click()
    page.get_by_role("button", name="Preferences").click()
    critical = page.get_by_role("group", name="Always sent")
    expect(critical.get_by_role("switch")).to_be_disabled()
    expect(page.get_by_role("group", name="Job failed")).to_have_count(0)
    page.get_by_role("group", name="news").get_by_role("switch", name="Email").click()
    [choice] = wait_until(
        lambda: live.call(user, "GET", "/api/v1/me/preferences").json()["data"]["preferences"]
    )
    assert (choice["category"], choice["channel"], choice["enabled"]) == ("news", "mail", False)


def test_a_refused_token_shows_an_error(page, live):
    mount(page, live, "wrong").click()
    expect(page.get_by_role("alert")).to_contain_text("Something went wrong")
