from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from recado.runtime.database import connect
from recado.store import recipients
from tests.api.callers import refusal, signed_in

PATH = "/me/preferences"
NO_MAIL = {"channel": "mail", "enabled": False}
OFFERS = {"notification": "offers", "enabled": True}


def patch(frontend, *choices):
    return frontend.patch(PATH, json={"preferences": choices})


def sent(reply):
    notifications = reply.json()["data"]["notifications"]
    return {f"{n['name']} {c}" for n in notifications for c, on in n["channels"].items() if on}


def test_at_first_all_is_on_but_what_is_opt_in(frontend):
    def state(name, label, **differences):
        plain = {"opt_in": False, "locked": False, "category": None, "listed": True}
        return {"name": name, "label": label, **plain, **differences}

    data = frontend.get(PATH).json()["data"]
    assert [(row["about"], row["channels"]) for row in data.pop("switches")] == [
        ({"notification": "offers"}, {"mail": False}),
        ({"notification": "order-shipped"}, {"inbox": True, "mail": True}),
    ]
    assert data == {
        "notifications": [
            state("offers", "Offers", opt_in=True, channels={"mail": False}),
            state("order-shipped", "Order shipped", channels={"inbox": True, "mail": True}),
            state(
                "reset-password",
                "Reset password",
                locked=True,
                listed=False,
                channels={"mail": True},
            ),
        ],
        "categories": [],
        "channels": {"inbox": True, "mail": True, "whatsapp": True, "sms": True},
        "preferences": [],
    }


def test_a_channel_turned_off_spares_critical_and_exactly_chosen_notifications(frontend):
    assert sent(patch(frontend, NO_MAIL, OFFERS)) == {"order-shipped inbox", "reset-password mail"}
    patch(frontend, {**OFFERS, "channel": "mail"})
    assert sent(frontend.get(PATH)) == {"offers mail", "order-shipped inbox", "reset-password mail"}


def test_what_may_be_internal_is_not_listed_until_the_user_has_chosen_about_it(frontend):
    reply = patch(frontend, {"notification": "reset-password", "enabled": True})
    assert all(each["listed"] for each in reply.json()["data"]["notifications"])


def test_choices_are_stored_for_their_user_alone(public_system, frontend, user):
    patch(frontend, {"notification": "order-shipped", "enabled": False})
    sql = "SELECT notification, channel, enabled FROM preferences WHERE recipient_id = %s"
    assert public_system.query(sql, user) == [
        {"notification": "order-shipped", "channel": "*", "enabled": False}
    ]
    assert "order-shipped mail" in sent(frontend.get(PATH, headers=signed_in(public_system, 1)))


def test_null_forgets_one_choice_and_put_replaces_them_all(frontend):
    patch(frontend, NO_MAIL, OFFERS)
    left = patch(frontend, {**NO_MAIL, "enabled": None}).json()["data"]["preferences"]
    assert left == [{**OFFERS, "channel": "*"}]
    frontend.put(PATH, json={"preferences": [NO_MAIL]})
    assert frontend.get(PATH).json()["data"]["preferences"] == [{**NO_MAIL, "notification": "*"}]


def test_a_change_dates_only_its_own_choice_and_beats_any_events(public_system, frontend, user):
    public_system.query(
        "INSERT INTO preferences VALUES (%s, 'offers', '*', true, now() - interval '1 day'), "
        "(%s, '*', 'mail', true, now() + interval '1 day'), "
        "(%s, '*', 'sms', false, now() + interval '1 day')",
        *[user] * 3,
    )
    patch(frontend, NO_MAIL, {"channel": "sms", "enabled": None})
    stored = public_system.query(
        "SELECT notification, enabled, extract(day FROM now() - chosen_at) AS days_old "
        "FROM preferences WHERE recipient_id = %s ORDER BY chosen_at",
        user,
    )
    assert [tuple(row.values()) for row in stored] == [("offers", True, 1), ("*", False, 0)]


def test_putting_no_choices_forgets_them_all(frontend):
    patch(frontend, NO_MAIL)
    assert frontend.put(PATH, json={"preferences": []}).json()["data"]["preferences"] == []


async def test_a_put_outranks_an_older_events_choices(public_system, frontend, user):
    frontend.put(PATH, json={"preferences": []})
    earlier = datetime.now(UTC) - timedelta(minutes=1)
    async with connect(public_system.settings) as db, db.begin() as tx:
        await recipients.choose(tx, user, {("*", "mail"): False}, earlier)
    assert frontend.get(PATH).json()["data"]["preferences"] == []


def test_a_choice_about_a_removed_notification_is_not_listed(public_system, frontend, user):
    public_system.query("INSERT INTO preferences VALUES (%s, 'removed', '*', false)", user)
    assert frontend.get(PATH).json()["data"]["preferences"] == []


def test_changes_made_at_once_all_hold(frontend):
    choices = [NO_MAIL, OFFERS, {**OFFERS, "channel": "mail"}, {**NO_MAIL, "channel": "inbox"}]
    with ThreadPoolExecutor(8) as tabs:
        assert set(tabs.map(lambda c: patch(frontend, c).status_code, choices * 2)) == {200}
    assert len(frontend.get(PATH).json()["data"]["preferences"]) == 4


@pytest.mark.parametrize(
    ("choice", "field", "cause"),
    [
        ({"notification": "ofers", "enabled": True}, "notification", "is it 'offers'?"),
        ({"category": "news", "enabled": True}, "category", "no category 'news'"),
        ({**OFFERS, "category": "news"}, "category", "not both"),
        ({"channel": "fax", "enabled": True}, "channel", "no channel 'fax'"),
        ({**OFFERS, "channel": "inbox"}, "channel", "isn't sent by inbox"),
        ({"notification": "reset-password", "enabled": False}, "enabled", "critical"),
        ({"enabled": False}, "channel", "name a notification"),
        ({"channel": "mail", "enabled": "no"}, "enabled", "boolean"),
        ({"chanel": "mail", "enabled": False}, "chanel", "not permitted"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_saved(frontend, choice, field, cause):
    errors = refusal(patch(frontend, NO_MAIL, choice), 422)["errors"]
    assert cause in errors[f"preferences.1.{field}"][0]
    assert frontend.get(PATH).json()["data"]["preferences"] == []


def test_a_body_that_is_not_a_list_of_choices_is_refused(frontend):
    assert "not JSON" in refusal(frontend.put(PATH, content=b"{"), 422)["message"]
    assert list(refusal(frontend.put(PATH, json=[]), 422)["errors"]) == ["body"]
    refusal(frontend.put(PATH, content=b" " * 200_001), 413)
