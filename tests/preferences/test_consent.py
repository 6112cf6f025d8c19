"""Precedence, switches, tokens and refusals, with nothing running."""

from base64 import urlsafe_b64decode

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recado.definitions import InvalidProject, build
from recado.rules.links import Grant, Tokens
from recado_api.public.topics import topic_of
from recado_notifier.rules.bounces import mailbox_is_gone

MAIL = "inbox: {title: A}\nmail: {subject: A, body: A}\n"
FILES = {
    "recado.yaml": "name: T\ncategories: {orders: {label: Pedidos}, offers: {opt_in: true}}\n",
    "notifications/paid.yaml": f"category: orders\n{MAIL}",
    "notifications/tips.yaml": f"category: orders\nopt_in: true\n{MAIL}",
    "notifications/refund.yaml": f"category: orders\ncritical: true\n{MAIL}",
    "notifications/sale.yaml": f"category: offers\n{MAIL}",
}
PROJECT = build(FILES)
ORDERS, OFFERS = "category:orders", "category:offers"


@pytest.mark.parametrize(
    ("name", "choices", "objection"),
    [
        ("paid", {(ORDERS, "mail"): False}, "turned off mail for the category orders"),
        ("paid", {(ORDERS, "inbox"): False}, None),
        ("paid", {(ORDERS, "*"): False, ("paid", "*"): True}, "turned off the category orders"),
        ("paid", {(ORDERS, "mail"): False, ("paid", "mail"): True}, None),
        ("paid", {(ORDERS, "mail"): True, ("paid", "*"): False}, "turned off this notification"),
        ("paid", {(ORDERS, "mail"): True, ("*", "mail"): False}, None),
        ("paid", {(ORDERS, "*"): True, ("*", "mail"): False}, "turned off mail"),
        ("refund", {(ORDERS, "*"): False, ("*", "mail"): False}, None),
        ("sale", {}, "hasn't turned it on"),
        ("sale", {(OFFERS, "*"): True}, None),
    ],
)
def test_the_narrowest_choice_decides(name, choices, objection):
    reason = PROJECT.notifications[name].objection(choices, "mail")
    assert reason.endswith(objection) if objection else reason is None


SCOPES = st.sampled_from(["*", "paid", "tips", "sale", ORDERS, OFFERS])
CHOICES = st.dictionaries(st.tuples(SCOPES, st.sampled_from(["*", "mail", "inbox"])), st.booleans())


def switch(topic, choices, on):
    after = choices | topic.switched(choices, "mail", on=on)
    return {key: enabled for key, enabled in after.items() if enabled is not None}


@settings(derandomize=True, deadline=None)
@given(CHOICES, st.sampled_from(["paid", "sale"]), st.booleans())
def test_a_switch_works_whatever_was_chosen_and_moves_no_other_channel(choices, name, on):
    topic = topic_of(PROJECT, name, "en")
    after = switch(topic, choices, on)
    assert topic.is_on(after, "mail") == on
    assert topic.is_on(after, "inbox") == topic.is_on(choices, "inbox")


def test_undoing_an_unsubscribe_opts_into_nothing_new():
    topic = topic_of(PROJECT, "paid", "en")
    assert switch(topic, switch(topic, {}, False), True) == {}


def test_a_misspelt_category_is_a_mistake():
    with pytest.raises(InvalidProject) as error:
        build(FILES | {"notifications/paid.yaml": f"category: ordres\n{MAIL}"})
    assert "did you mean `orders`" in str(error.value.problems)


def test_a_token_hides_its_address_and_opens_only_whole_and_with_its_key():
    tokens, grant = Tokens("one key"), Grant(" mail:ana@example.com", "paid", "es_MX")
    token = tokens.seal(grant)
    assert tokens.open(token) == grant
    assert b"ana@" not in urlsafe_b64decode(token + "==")
    assert Tokens("another key").open(token) is None
    assert [tokens.open(bad) for bad in (token[:-3], token[::-1], "", "ñ")] == [None] * 4


@pytest.mark.parametrize(
    ("reply", "gone"),
    [
        ("550 5.1.1 The email account that you tried to reach does not exist", True),
        ("550 5.1.10 RESOLVER.ADR.RecipientNotFound", True),
        ("550 No such user here", True),
        ("550 5.2.1 The email account that you tried to reach is disabled", True),
        ("550 5.2.1 The user is receiving mail at a rate that prevents delivery", False),
        ("552 5.2.2 Mailbox full", False),
        ("550 5.7.1 Blocked, unknown user reputation", False),
        ("553 5.1.8 Sender domain does not exist", False),
        ("550 Your address 10.5.1.1 is listed", False),
        ("550 Rejected", False),
    ],
)
def test_only_a_refusal_of_the_mailbox_itself_is_hard(reply, gone):
    assert mailbox_is_gone(reply) == gone
