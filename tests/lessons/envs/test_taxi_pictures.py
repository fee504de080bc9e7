import gymnasium as gym
import numpy as np
import pytest

from masktut.lessons.envs.taxi_pictures import drive
from masktut.lessons.studies import plots


@pytest.mark.parametrize("seed", range(6))
def test_the_legend_has_the_colours_of_the_trips_two_stops(seed):
    env = gym.make("Taxi-v4").unwrapped
    *_, passenger, destination = env.decode(env.reset(seed=seed)[0])
    first, *_, last = drive(lambda state, mask: 0, "south", plots.MASKED, seed=seed)
    assert np.array_equal(first[-30:], last[-30:])
    for x, stop in ((136, passenger), (291, destination)):
        assert np.array_equal(first[-16, x] > 160, np.array(env.locs_colors[stop]) > 0)
