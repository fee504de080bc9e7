import numpy as np
import pytest

from masktut import check_masks
from masktut.lessons.envs.market import BEST_RETURN, LENGTH, BatchedMarket, Market


def test_the_masks_are_sound_and_a_sold_out_item_gives_nothing():
    env = Market()
    assert check_masks(env).findings == []
    env.reset(seed=0)
    env.stock[5] = False
    assert env.step(5)[1::3] == (0, {"illegal": True})


def test_buying_the_best_in_stock_earns_the_best_return():
    env = BatchedMarket(5000)
    observations, total = env.reset(), 0
    for _ in range(LENGTH):
        observations, rewards, dones, _ = env.step(
            (observations["action_mask"] * np.arange(6)).argmax(axis=1)
        )
        total += rewards.mean()
    assert dones.all()
    assert env.illegal == 0
    assert total == pytest.approx(BEST_RETURN, abs=0.3)
