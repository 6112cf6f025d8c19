import pytest

from recado.rules.pace import SLOWEST, Pace


@pytest.mark.parametrize("limit", [None, 14])
def test_throttling_halves_the_rate_which_then_grows_back(limit):
    pace = Pace(limit)
    assert pace.rate(0) == limit
    for together in (0, 0.1, 0.2):
        assert pace.slow_down(together)
    assert pace.rate(0.2) == pytest.approx(7 if limit else 10, rel=0.05)
    before = pace.rate(2)
    pace.slow_down(2)
    assert (pace.rate(2), pace.rate(12)) == pytest.approx((before / 2, before))
    assert pace.rate(1000) == limit


def test_a_lane_that_is_always_throttled_can_soon_go_no_slower():
    pace, now = Pace(None), 0
    while pace.slow_down(now):
        now += 1 / pace.rate(now)
        assert now < 20
    assert pace.rate(now) == SLOWEST


def test_slowing_never_exceeds_the_lanes_own_rate():
    pace = Pace(0.1)
    pace.slow_down(0)
    assert pace.rate(0) == pace.rate(60) == 0.1
