"""Precedence, switches, tokens and refusals, with nothing running."""

from base64 import urlsafe_b64decode
from copy import deepcopy
from itertools import product

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from recado.definitions import InvalidProject, build
from recado.definitions.choices import members_of
from recado.definitions.switches import Chosen, is_on
from recado.rules.links import Grant, Tokens
from recado_api.public.topics import rows
from recado_notifier.rules.bounces import mailbox_is_gone

MAIL = "inbox: {title: A}\nmail: {subject: A, body: A}\n"
FILES = {
    "recado.yaml": "name: T\ncategories: {orders: {label: Pedidos}, offers: {opt_in: true}}\n",
    "notifications/paid.yaml": f"category: orders\n{MAIL}",
    "notifications/tips.yaml": f"category: orders\nopt_in: true\n{MAIL}",
    "notifications/refund.yaml": f"category: orders\ncritical: true\n{MAIL}",
    "notifications/sent.yaml": f"category: orders\n{MAIL}",
    "notifications/gift.yaml": f"category: offers\n{MAIL}",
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


SCOPES = st.sampled_from(["*", "paid", "sent", "tips", "sale", "gift", ORDERS, OFFERS])
KEYS = st.tuples(SCOPES, st.sampled_from(["*", "mail", "inbox"])).filter(lambda k: k != ("*", "*"))
STORED = st.dictionaries(KEYS, st.booleans(), max_size=5)
STEPS = st.lists(st.tuples(st.sampled_from(["choose", "switch"]), KEYS, st.booleans()), max_size=6)


def sent(chosen):
    return {
        (name, channel)
        for name, each in PROJECT.notifications.items()
        for channel in each.channels
        if not each.critical and not each.objection(chosen.preferences, channel)
    }


def switches(chosen):
    """As a page shows them."""
    shown = rows(PROJECT, chosen.preferences, "en", ())
    whole = {("*", c): chosen.preferences.get(("*", c), True) for c in ("mail", "inbox")}
    return whole | {(r.topic.scope, c): on for r in shown for c, on in r.switches.items()}


@settings(derandomize=True, deadline=None, max_examples=200)
@given(STORED, STEPS)
def test_whatever_was_chosen_each_switch_tells_the_truth_and_off_then_on_restores(stored, steps):
    start = Chosen(stored)
    for how, key, enabled in steps:
        getattr(start, how)(PROJECT, {key: enabled})
    before, shown = sent(start), switches(start)
    for name, channel in product(["paid", "sent", "tips", "sale", "gift"], ["mail", "inbox"]):
        category = f"category:{PROJECT.notifications[name].category}"
        nearest = shown.get((name, channel), shown[category, channel])
        assert nearest == ((name, channel) in before)
    for (scope, channel), on in shown.items():
        chosen = deepcopy(start)
        chosen.switch(PROJECT, {(scope, channel): not on})
        beneath = {(each.name, channel) for each in members_of(PROJECT, scope)}
        assert sent(chosen) - beneath == before - beneath
        if on:
            assert not sent(chosen) & beneath
            assert switches(chosen)[scope, channel] is False
            chosen.switch(PROJECT, {(scope, channel): True})
            assert (sent(chosen), switches(chosen)) == (before, shown)
        else:
            assert is_on(PROJECT, chosen.preferences, (scope, channel))


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.tuples(KEYS, st.sampled_from([True, False, None])), max_size=8))
@example([((ORDERS, "mail"), False), ((ORDERS, "mail"), True)])
@example([(("paid", "mail"), False), (("paid", "mail"), True), (("*", "mail"), False)])
def test_plain_choices_are_stored_as_given_whatever_came_before(steps):
    chosen = Chosen()
    for key, enabled in steps:
        chosen.choose(PROJECT, {key: enabled})
    assert chosen.preferences == {key: on for key, on in dict(steps).items() if on is not None}


@pytest.mark.parametrize("scope", ["*", ORDERS, "paid"])
def test_undoing_an_unsubscribe_opts_into_nothing_new(scope):
    chosen = Chosen()
    for enabled in (False, True):
        chosen.switch(PROJECT, {(scope, "mail"): enabled})
    assert chosen == Chosen()


def test_a_category_turned_on_while_all_mail_is_off_opts_into_nothing_new():
    chosen = Chosen({("*", "mail"): False})
    chosen.switch(PROJECT, {(ORDERS, "mail"): True})
    assert {name for name, channel in sent(chosen) if channel == "mail"} == {"paid", "sent"}


def test_turning_all_mail_back_on_undoes_no_unsubscribe_made_meanwhile():
    chosen = Chosen({("tips", "mail"): True})
    for scope, enabled in (("*", False), (ORDERS, False), ("*", True)):
        chosen.switch(PROJECT, {(scope, "mail"): enabled})
    assert not [name for name, channel in sent(chosen) if channel == "mail"]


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
