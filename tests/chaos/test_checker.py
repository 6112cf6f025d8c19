"""Where the checker draws the line between what is allowed and what is not."""

import pytest

from chaos.checker import Account, Expected, Sighting, check
from chaos.faults import plan
from recado_cli.services import SERVICES

MARK = "case-1"


def kinds(effect, *seen, **account):
    return [finding.kind for finding in check([effect], seen, lambda _: Account(**account))]


def copies(place, *keys):
    return [Sighting(place, MARK, key=key) for key in keys]


def test_a_missing_effect_is_stuck_while_it_is_pending_and_otherwise_lost():
    assert kinds(Expected("inbox", MARK), pending=True) == ["stuck"]
    assert kinds(Expected("inbox", MARK)) == ["lost"]
    assert kinds(Expected("inbox", MARK, optional=True)) == []


@pytest.mark.parametrize(
    ("place", "keys", "doubts", "verdict"),
    [
        ("mail", "aa", ["mail"], "repeated"),
        ("mail", "aaa", ["mail"] * 2, "repeated"),
        ("mail", "aa", [], "duplicated"),
        ("mail", "aa", ["sms"], "duplicated"),
        ("mail", "ab", ["mail"], "duplicated"),
        ("mail", "aaaa", ["mail"] * 3, "duplicated"),
        ("whatsapp", "aa", ["whatsapp"], "duplicated"),
        ("sms", "aa", ["sms"], "duplicated"),
        ("inbox", "aa", [], "duplicated"),
        ("http", "aaaa", [], "repeated"),
        ("http", "ab", [], "duplicated"),
    ],
)
def test_a_copy_is_allowed_only_where_a_guarantee_says_so(place, keys, doubts, verdict):
    assert kinds(Expected(place, MARK), *copies(place, *keys), doubts=doubts) == [verdict]


def test_only_a_listed_doubt_excuses_a_message_that_never_arrived():
    sms = Expected("sms", MARK, needs_sending=True)

    def listed(cause):
        return Sighting("failed", MARK, cause)

    assert kinds(sms, listed("unknown"), doubts=["sms"]) == ["doubtful"]
    assert kinds(sms, listed("step_failed"), doubts=[None]) == ["doubtful"]
    assert kinds(sms, doubts=["sms"]) == ["lost"]
    assert kinds(sms, listed("unknown"), doubts=["mail"]) == ["lost"]
    assert kinds(sms, listed("step_failed")) == ["lost", "wrong"]
    assert kinds(sms, listed("out_of_tries")) == ["lost", "wrong"]


def test_another_outcome_or_an_effect_that_nothing_called_for_is_wrong():
    paid = Expected("topic", MARK, ["paid"])

    assert kinds(paid, Sighting("topic", MARK, "abandoned")) == ["wrong"]
    assert kinds(paid, Sighting("topic", MARK, "paid"), Sighting("mail", MARK)) == ["wrong"]


def test_the_seed_decides_the_faults_and_a_short_plan_has_every_kind():
    def described(seed):
        return [(at, fault.target, fault.what) for at, fault in plan(seed, 15, short=True)]

    assert described(1) == described(1) != described(2)
    assert {target for _, target, _ in described(1)} > {*SERVICES, "kafka", "postgres"}
    assert {what.split()[-1] for _, _, what in described(1)} > {"killed", "stopped", "frozen"}
