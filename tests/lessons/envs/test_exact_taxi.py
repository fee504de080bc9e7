import gymnasium as gym
import numpy as np
import pytest

from masktut import masked_argmax, taxi
from masktut.lessons.envs.exact_taxi import ExactTaxi

MASKS = taxi.action_mask(np.arange(500))


@pytest.mark.parametrize(("rainy", "best"), [(False, 7.93), (True, 3.9546)])
def test_the_optimum_is_the_same_under_the_mask(rainy, best):
    exact = ExactTaxi(gym.make("Taxi-v4", is_rainy=rainy))
    policy = masked_argmax(exact.optimal_q(), MASKS)
    assert [exact.optimum(), exact.optimum(MASKS), exact.expected_return(policy)] == pytest.approx(
        [best] * 3, abs=1e-4
    )
    assert exact.deliveries(policy) == pytest.approx(300)


def test_random_policies():
    exact = ExactTaxi()
    assert exact.expected_return(np.full((500, 6), 1 / 6)) == pytest.approx(-771.09, abs=0.01)
    assert exact.expected_return(MASKS / MASKS.sum(axis=1, keepdims=True)) == pytest.approx(-186.18, abs=0.01)


def test_refusals():
    with pytest.raises(ValueError, match="fickle"):
        ExactTaxi(gym.make("Taxi-v4", fickle_passenger=True))
    for policy in (MASKS, np.full(500, 6)):
        with pytest.raises(ValueError, match="sum to 1"):
            ExactTaxi().expected_return(policy)
