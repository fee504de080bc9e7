from itertools import permutations

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from matplotlib.figure import Figure

from masktut import check_masks
from masktut.lessons.envs.workshop import JOBS, MACHINES, Workshop, best_pay, draw_pairs, optimum, score


def separate_masks(pay):
    return np.concatenate([pay.any(axis=2), pay.any(axis=1)], axis=1)


def greedy(pay):
    return np.stack(np.divmod(pay.reshape(len(pay), -1).argmax(axis=1), MACHINES), axis=1)


def test_follows_the_gymnasium_api():
    check_env(Workshop(), skip_render_check=True)


def test_separate_masks_pass_the_checker():
    assert check_masks(Workshop(), separate_masks, steps=200).ok


def test_a_legal_pair_pays_and_uses_up_both():
    env = Workshop()
    before, _ = env.reset(seed=0)
    job, machine = np.argwhere(before)[0]
    after, reward, _, _, info = env.step(np.array([job, machine]))
    assert (reward, info["illegal"]) == (before[job, machine], False)
    before[job] = before[:, machine] = 0
    np.testing.assert_array_equal(after, before)


def test_an_illegal_pair_uses_up_the_machine_alone():
    env = Workshop()
    before, _ = env.reset(seed=0)
    job, machine = np.argwhere((before == 0) & before.any(axis=1, keepdims=True))[0]
    after, reward, _, _, info = env.step(np.array([job, machine]))
    assert (reward, info["illegal"]) == (0, True)
    before[:, machine] = 0
    np.testing.assert_array_equal(after, before)


def test_every_machine_starts_with_a_job():
    env = Workshop()
    assert all(env.reset(seed=seed)[0].any(axis=0).all() for seed in range(200))


@pytest.mark.parametrize("seed", range(3))
def test_best_pay_agrees_with_trying_everything(seed):
    pay, _ = Workshop().reset(seed=seed)
    plans = np.array(list(permutations(range(JOBS), MACHINES)))
    assert best_pay(pay) == pytest.approx(pay[plans, np.arange(MACHINES)].sum(axis=1).max())


def test_greedy_play_is_legal_and_close_to_the_optimum():
    result = score(Workshop, greedy)
    assert result.illegal == 0
    assert 0.9 * optimum() < result.pay < optimum()


def test_score_ends_for_a_policy_that_never_finishes():
    assert score(Workshop, lambda pay: np.zeros((len(pay), 2), int)).illegal >= 0.8


def test_draw_pairs_crosses_out_what_is_allowed_but_illegal():
    ax = Figure().subplots()
    draw_pairs(ax, np.array([[0.5, 0], [0, 0]]), np.array([[True, True], [False, False]]))
    assert [text.get_text() for text in ax.texts] == ["0.5"]
    assert [line.get_xydata().tolist() for line in ax.lines] == [[[1, 0]]]
