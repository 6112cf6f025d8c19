"""`<recado-inbox>` on a phone, with hasty fingers and a bad connection."""

from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from tests.live.setting import INBOX, mount
from tests.support.browser import open_page

PREFERENCES = "/api/v1/me/preferences"
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}


@pytest.fixture(scope="module")
def browser():
    with open_page() as page:
        yield page.context.browser


@pytest.fixture
def page(browser, live):
    page, errors = browser.new_page(**PHONE, timezone_id="America/Mexico_City"), []
    page.on("pageerror", lambda error: errors.append(error.message))
    page.clock.install()
    page.goto(live.site)
    yield page
    page.close()
    assert not errors


def opened(page, live, user, items=0):
    for number in range(items):
        live.store(user, f"Pedido {number}", body="Llega mañana.", link="/pedidos")
    mount(page, live, live.token(user)).click()
    expect(page.locator("[part=title]")).to_have_count(min(items, 20))


def button(page, name):
    return page.get_by_role("button", name=name, exact=True).first


def switch(page, group, channel="Email"):
    return page.get_by_role("group", name=group).get_by_role("switch", name=channel)


def until(page, condition):
    """Playwright's routes only run while it is being called."""
    for _ in range(400):
        if condition():
            return
        page.wait_for_timeout(50)
    pytest.fail("it never happened")


def titles(live, user):
    return [item["title"] for item in live.call(user, "GET", INBOX).json()["data"]]


def sent(live, user):
    listed = live.call(user, "GET", PREFERENCES).json()["data"]["notifications"]
    return {f"{n['name']} {c}" for n in listed for c, on in n["channels"].items() if on}


def click_twice(page, target, once_done):
    """Slowly enough that the first click's effect is on the screen before the second."""
    box = target.bounding_box()
    page.mouse.click(box["x"] + 9, box["y"] + 9)
    once_done()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)


def test_a_double_click_deletes_one_item_and_follows_no_link(page, live, user):
    opened(page, live, user, items=3)
    badge = page.locator("[part=badge]")
    click_twice(page, button(page, "Mark as read"), lambda: expect(badge).to_have_text("2"))
    click_twice(page, button(page, "Delete"), expect(button(page, "Pedido 2")).to_be_hidden)
    page.clock.fast_forward(7000)
    expect(page.locator("[part=title]")).to_have_text(["Pedido 1", "Pedido 0"])
    assert (titles(live, user), page.url) == (["Pedido 1", "Pedido 0"], f"{live.site}/")


def test_a_delete_can_be_undone_and_otherwise_holds_on_leaving(page, live, user):
    opened(page, live, user, items=2)
    button(page, "Delete").click()
    button(page, "Undo").click()
    expect(page.get_by_role("link", name="Pedido 1")).to_be_focused()
    page.clock.fast_forward(7000)
    page.get_by_role("button", name="Delete").last.click()
    page.goto(f"{live.site}/elsewhere")
    until(page, lambda: titles(live, user) == ["Pedido 1"])


def test_an_items_buttons_are_big_enough_for_a_finger_and_apart(page, live, user):
    opened(page, live, user, items=1)
    read, delete = (button(page, name).bounding_box() for name in ("Mark as read", "Delete"))
    assert min(round(box[side]) for box in (read, delete) for side in ("width", "height")) >= 44
    assert round(delete["x"] - read["x"] - read["width"]) >= 8


def test_an_unanswered_request_is_an_error_and_trying_again_repeats_it(page, live, user):
    opened(page, live, user, items=1)
    held = []
    page.route("**/mark-read", lambda route: route.continue_() if held else held.append(route))
    button(page, "Mark as read").click()
    until(page, lambda: held)
    page.clock.fast_forward(11_000)
    expect(page.get_by_role("alert")).to_be_visible()
    live.notify(user, "Nuevo")
    expect(page.locator("[part=badge]")).to_have_text("2")
    button(page, "Try again").click()
    expect(page.locator("[part=badge]")).to_have_text("1")
    expect(page.get_by_role("alert")).to_be_hidden()


def test_a_switch_that_was_not_saved_goes_back_until_it_is_tried_again(page, live, user):
    opened(page, live, user)
    button(page, "Preferences").click()
    expect(switch(page, "news")).to_be_checked()
    page.route("**/preferences**", lambda route: route.abort())
    page.route("**/preferences/**", lambda route: route.abort())
    switch(page, "news").click()
    expect(page.get_by_role("alert")).to_be_visible()
    expect(switch(page, "news")).to_be_checked()
    page.unroute_all()
    button(page, "Try again").click()
    until(page, lambda: "offers mail" not in sent(live, user))
    expect(switch(page, "news")).not_to_be_checked()


def test_a_switch_flipped_while_another_is_being_saved_does_not_wait_for_it(page, live, user):
    opened(page, live, user)
    button(page, "Preferences").click()
    before, held = sent(live, user), []
    page.route("**/switches?*", lambda route: route.continue_() if held else held.append(route))
    switch(page, "news").click()
    until(page, lambda: held)
    switch(page, "Order shipped", "In-app").click()
    until(page, lambda: before - sent(live, user) == {"offers mail", "order-shipped inbox"})

    switch(page, "news").click()
    until(page, lambda: "offers mail" in sent(live, user))
    with page.expect_response(lambda reply: (reply.request.post_data or "").count("enabled") == 3):
        held[0].continue_()
    until(page, lambda: before - sent(live, user) == {"order-shipped inbox"})


def test_off_and_on_opts_into_nothing_and_all_off_stops_what_was_opted_into(page, live, user):
    opened(page, live, user)
    button(page, "Preferences").click()
    before = sent(live, user)

    def flip(group):
        with page.expect_response("**/switches?*"):
            switch(page, group).click()
        return sent(live, user)

    assert flip("news") == before - {"offers mail"}
    assert flip("news") == before
    assert flip("Tips") == before | {"tips mail"}
    assert flip("All notifications") == {"order-shipped inbox", "reset-password mail"}
    expect(switch(page, "Tips")).not_to_be_checked()
    assert flip("All notifications") == before | {"tips mail"}
    expect(switch(page, "Tips")).to_be_checked()


def test_after_more_the_focus_is_on_the_first_new_item(page, live, user):
    opened(page, live, user, items=41)
    button(page, "Show more").press("Enter")
    expect(page.locator("[part=title]").nth(20)).to_be_focused()


def test_days_and_months_are_the_calendars(page, live, user):
    page.clock.set_fixed_time(datetime(2027, 3, 1, 15, tzinfo=UTC))
    ages = {
        "8 hours": "8 hours ago",
        "10 hours": "yesterday",
        "47 hours": "2 days ago",
        "35 days": "2 months ago",
    }
    for age in ages:
        live.store(user, age)
    live.system.query(
        "UPDATE notifications SET created_at = '2027-03-01 15:00Z'::timestamptz"
        " - (data ->> 'title')::interval WHERE recipient_id = %s",
        user,
    )
    mount(page, live, live.token(user)).click()
    expect(page.locator("time")).to_have_text(list(ages.values()))
