import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from masktut import check_masks
from masktut.lessons.envs.stones import JUMPS, TURNS, SteppingStones, courses, true_masks


def test_passes_both_checkers():
    check_env(SteppingStones(), skip_render_check=True)
    assert check_masks(SteppingStones(), true_masks).ok


def test_gives_no_mask_away():
    env = SteppingStones()
    assert not hasattr(env, "action_masks")
    assert env.reset(seed=0)[1] == env.step(0)[4] == {}


def test_the_same_rise_can_be_legal_near_and_illegal_far():
    assert true_masks(np.full(JUMPS, 0.4)).tolist() == [True] * 3 + [False] * 5
    assert true_masks(np.full(JUMPS, -0.5)).all()
    assert not true_masks(np.full(JUMPS, -0.9)).any()


@pytest.mark.parametrize("seed", range(10))
def test_a_jump_moves_and_pays_exactly_when_it_is_legal(seed):
    env, rng = SteppingStones(), np.random.default_rng(seed)
    state, _ = env.reset(seed=seed)
    stone = 0
    for turn in range(1, TURNS + 1):
        action = rng.integers(JUMPS)
        expected = action + 1 if true_masks(state)[action] else 0
        state, reward, terminated, truncated, _ = env.step(action)
        stone += expected
        assert (reward, terminated, truncated) == (expected, False, turn == TURNS)
        np.testing.assert_array_equal(state, env.heights[stone + 1 : stone + 1 + JUMPS] - env.heights[stone])


def test_no_stone_is_a_dead_end():
    env = SteppingStones()
    for seed in range(50):
        env.reset(seed=seed)
        windows = np.lib.stride_tricks.sliding_window_view(env.heights, JUMPS + 1)
        assert len(windows) > TURNS * JUMPS
        assert true_masks(windows[:, 1:] - windows[:, :1]).any(axis=1).all()


def test_courses_differ_and_follow_from_their_seeds():
    starts = courses(4, seed=0).reset()
    assert len(np.unique(starts, axis=0)) == 4
    np.testing.assert_array_equal(courses(2, seed=2).reset(), starts[2:])


@pytest.mark.parametrize("action", [-1, JUMPS])
def test_refuses_an_action_outside_the_space(action):
    env = SteppingStones()
    env.reset(seed=0)
    with pytest.raises(ValueError, match="must be 0 to 7"):
        env.step(action)
