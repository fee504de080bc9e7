import gymnasium as gym
import numpy as np
import pytest

from masktut.lessons.envs.lakes import Lake


def lake_of(*rows, **options):
    return Lake(gym.make("FrozenLake-v1", desc=list(rows), **options))


@pytest.mark.parametrize("slippery", [True, False])
def test_the_table_holds_what_the_env_does(slippery):
    env = gym.make("FrozenLake-v1", is_slippery=slippery).unwrapped
    lake = Lake(env)
    env.reset(seed=0)
    for tile, action in np.ndindex(16, 4):
        reached = set()
        for _ in range(40):
            env.s = tile
            reached.add(env.step(action)[0])
        assert reached == set(lake.following[tile, action])


def test_chances_worked_by_hand():
    # Going right from the start ends at the goal, in the hole or where it began, a third of the time each.
    lake, right = lake_of("SG", "HF"), np.eye(4)[[2] * 4]
    assert lake.ends(right, 1) == pytest.approx((1 / 3, 1 / 3))
    assert lake.ends(right, 2) == pytest.approx((4 / 9, 4 / 9))
    assert lake.ends(right) == pytest.approx((1 / 2, 1 / 2))
    # Going up slips to the goal a third of the time, and never into the hole.
    assert lake.best_arrival(True, 2) == pytest.approx(1 - (2 / 3) ** 2)
    assert lake.best_arrival(right == 1, 2) == pytest.approx(4 / 9)


def test_a_tile_that_allows_nothing_allows_all():
    lake = Lake(gym.make("FrozenLake-v1"))
    assert lake.ends(np.zeros((16, 4), bool)) == lake.ends(np.ones((16, 4), bool))


def test_the_small_maps_best_chance_is_14_in_17():
    assert Lake(gym.make("FrozenLake-v1")).best_arrival(True, 3000) == pytest.approx(14 / 17)


@pytest.mark.parametrize(
    ("rows", "options"), [(("FS", "HG"), {}), (("SS", "HG"), {}), (("SF", "HG"), {"success_rate": 0.8})]
)
def test_a_lake_that_the_arrays_cannot_hold_is_refused(rows, options):
    with pytest.raises(ValueError, match="Lake needs"):
        lake_of(*rows, **options)
