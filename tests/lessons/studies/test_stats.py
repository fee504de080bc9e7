import pytest

from masktut.lessons.studies.stats import rate_interval


def test_the_interval_against_a_value_worked_by_hand():
    assert rate_interval(0, 10) == pytest.approx((0, 0, 1.96**2 / (10 + 1.96**2)), abs=1e-4)
