from functools import cache

import numpy as np
import pettingzoo
import pytest

from masktut.lessons.games.tic_tac_toe import (
    TicTacToes,
    exact_scores,
    perfect_chances,
    positions,
    random_chances,
)


def game_after(moves):
    game = shared_game()
    game.reset()
    for move in moves:
        game.step(move)
    return game


@cache
def shared_game():
    return pettingzoo.make("aec", "classic/tictactoe-v3").unwrapped


def test_the_array_is_pettingzoos_game_step_for_step():
    rng, moves, seen = np.random.default_rng(0), [], set()

    def opponent(boards, masks, games, rng):
        if not boards.any():
            moves.append(None)  # a new game
        moves.append(rng.choice(np.flatnonzero(masks[0])))
        return np.array(moves[-1:])

    envs = TicTacToes(1, opponent)
    assert envs.observation_space == shared_game().observation_space("player_1")
    envs.seed(0)
    observations, played = envs.reset(), []
    for _ in range(400):
        played += [move for move in moves if move is not None]
        moves.clear()
        game = game_after(played)
        me = game.agent_selection
        for key, part in game.observe(me).items():
            np.testing.assert_array_equal(observations[key][0], part, strict=True)
        played.append(rng.choice(np.flatnonzero(observations["action_mask"][0])))
        observations, (reward,), (done,), _ = envs.step(np.array(played[-1:]))
        if moves and moves[0] is not None:
            played.append(moves.pop(0))
        game = game_after(played)
        assert (reward, done) == (game.rewards[me], game.terminations[me])
        if done:
            seen.add((me, reward))
            played = []
    assert len(seen) == 6


def test_a_taken_cell_is_refused():
    envs = TicTacToes(1)
    envs.step(np.array([4]))
    with pytest.raises(ValueError, match="cell 4 is taken"):
        envs.step(np.array([4]))


def test_known_values():
    # 5,478 positions, of which 958 are final.
    assert len(positions()["observation"]) == 4520
    perfect, random = exact_scores(perfect_chances()), exact_scores(random_chances())
    assert (perfect.perfect, perfect.worst_case, random.random) == pytest.approx((0, 0, 0))
    assert perfect.random == pytest.approx(-random.perfect)
    # The best reply to random play earns 191/192 as the first player, and 874/945 as the second.
    assert random.worst_case == pytest.approx(-(191 / 192 + 874 / 945) / 2)


def test_exact_scores_agree_with_a_walk_over_pettingzoos_game():
    def walk(moves, me, combine):
        """The reward of a player that takes the first free cell."""
        game = game_after(moves)
        if game.terminations[me]:
            return game.rewards[me]
        free = np.flatnonzero(game.observe(game.agent_selection)["action_mask"])
        return combine(
            [walk([*moves, move], me, combine) for move in free[: 1 if game.agent_selection == me else 9]]
        )

    scores = exact_scores(np.eye(9)[positions()["action_mask"].argmax(axis=1)])
    for score, combine in ((scores.random, np.mean), (scores.worst_case, min)):
        assert score == pytest.approx(np.mean([walk([], me, combine) for me in ("player_1", "player_2")]))


@pytest.mark.parametrize("chances", [np.full((4520, 9), 1 / 9), np.zeros((4520, 9)), np.ones(9)])
def test_bad_chances_are_refused(chances):
    with pytest.raises(ValueError, match="keep to the masks"):
        exact_scores(chances)
