"""`TurnBasedEnv` on games that other people wrote."""

from itertools import pairwise

import numpy as np
import pettingzoo
import pytest
from gymnasium.utils.env_checker import data_equivalence
from pettingzoo.classic.chess.chess_utils import action_to_move
from pettingzoo.utils import BaseWrapper
from sb3_contrib import MaskablePPO
from shimmy.openspiel_compatibility import OpenSpielCompatibilityV0
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv

import masktut.lessons  # noqa: F401 (so that pygame needs no screen)
from masktut import (
    ForbiddenActionError,
    MaskedDQN,
    MaskedPolicy,
    MaskError,
    SelfMaskingPolicy,
    TurnBasedEnv,
    check_masks,
    sample,
)

NAMES = ["tictactoe-v3", "connect_four-v3", "chess-v6", "leduc_holdem-v4", "dots_and_boxes"]


def make(name, **options):
    if "-v" in name:
        return pettingzoo.make("aec", f"classic/{name}", **options)
    return OpenSpielCompatibilityV0(game_name=name)


class Recorded(BaseWrapper):
    """Notes a game's seed and moves, so that it can be played again with no adapter."""

    def reset(self, seed=None, options=None):
        self.dealt_from, self.moves = seed, []
        super().reset(seed=seed, options=options)

    def step(self, action):
        self.moves.append((self.agent_selection, action))
        super().step(action)


def paid_in_replay(game, recorded):
    """What each seat is paid: by OpenSpiel's own account, or by PettingZoo's usual loop."""
    game.reset(seed=recorded.dealt_from)
    paid, moves = dict.fromkeys(game.agents, 0.0), [move for move in recorded.moves if move[1] is not None]
    for player in game.agent_iter():
        _, reward, terminated, truncated, _ = game.last()
        paid[player] += reward
        mover, action = (player, None) if terminated or truncated else moves.pop(0)
        assert mover == player
        game.step(action)
    assert not moves
    # Shimmy's last() pays the second player twice, as it adds the final rewards again in a dead step.
    return dict(zip(paid, game.game_state.returns(), strict=True)) if hasattr(game, "game_state") else paid


def play(env, rng, seed=None):
    """One game at random: what reset and each step returned."""
    results = [env.reset(seed=seed)]
    while len(results) == 1 or not any(results[-1][2:4]):
        results.append(env.step(sample(env.action_space, results[-1][0]["action_mask"], rng=rng)))
    return results


@pytest.mark.parametrize("name", NAMES)
def test_it_passes_the_checker(name):
    report = check_masks(TurnBasedEnv(make(name)), steps=150)
    # Most of the 4,672 moves of chess never come up.
    assert {finding.code for finding in report.findings} <= {"never-allowed"}, report
    env = TurnBasedEnv(make(name))
    for observation, *_ in play(env, np.random.default_rng(0), seed=0):
        assert observation in env.observation_space


@pytest.mark.parametrize("name", NAMES)
def test_one_seed_repeats_all_later_games(name):
    def games(seed):
        env, rng = TurnBasedEnv(make(name)), np.random.default_rng(0)
        return [play(env, rng, each) for each in [seed, *[None] * (1 if "chess" in name else 10)]]

    first = games(0)
    assert data_equivalence(first, games(0), exact=True)
    assert not data_equivalence(first, games(1), exact=True)


@pytest.mark.parametrize("name", NAMES)
def test_the_agent_is_paid_what_the_game_paid_its_seat(name):
    game, again, rng, seen = Recorded(make(name)), make(name), np.random.default_rng(0), set()
    env = TurnBasedEnv(game)
    for seed in range(2 if "chess" in name else 60):
        (_, info), *steps = play(env, rng, seed)
        total = sum(step[1] for step in steps)
        assert total == paid_in_replay(again, game)[info["seat"]]
        seen.add((info["seat"], np.sign(total)))
    assert "chess" in name or seen >= {(seat, sign) for seat in game.possible_agents for sign in (-1, 1)}


@pytest.mark.parametrize(("seat", "reward"), [("player_0", -1), ("player_1", 1)])
def test_fools_mate(seat, reward):
    # Random chess nearly always ends in a draw, which would test no payment.
    game, moves = make("chess-v6"), iter(["f2f3", "e7e5", "g2g4", "d8h4"])

    def scripted(observation, rng=None):
        board, wanted = game.unwrapped.board, next(moves)
        allowed = np.flatnonzero(observation["action_mask"])
        return next(a for a in allowed if action_to_move(board, a, int(not board.turn)).uci() == wanted)

    env = TurnBasedEnv(game, scripted, seat=seat)
    observation, *first = env.step(scripted(env.reset(seed=0)[0]))
    assert first[:2] == [0, False]
    assert env.step(scripted(observation))[1:4] == (reward, True, False)


def test_a_fold_before_the_agents_turn_is_paid_and_the_deals_differ():
    env, rng = TurnBasedEnv(make("leduc_holdem-v4"), seat="player_0"), np.random.default_rng(0)
    games = [play(env, rng, 0 if i == 0 else None) for i in range(60)]
    short = [game for game in games if game[0][1]["already_over"]]
    assert 3 < len(short) < 30
    for (observation, _), (_, reward, terminated, *_) in short:
        assert observation["action_mask"].tolist() == [1, 0, 0, 0]
        assert reward > 0 and terminated
    assert {game[0][0]["observation"][:3].argmax() for game in games} == {0, 1, 2}


def test_both_sides_move_twice_in_dots_and_boxes():
    game, rng, repeated = Recorded(make("dots_and_boxes")), np.random.default_rng(0), set()
    env = TurnBasedEnv(game, seat="player_0")
    for seed in range(10):
        steps, movers = len(play(env, rng, seed)) - 1, [player for player, _ in game.moves]
        assert steps == movers.count("player_0")
        repeated |= {one for one, other in pairwise(movers) if one == other}
    assert repeated == {"player_0", "player_1"}


def test_an_illegal_move_is_an_error_and_not_a_lost_game():
    env = TurnBasedEnv(make("tictactoe-v3"), lambda observation, rng: 4, seat="player_2")
    env.reset(seed=0)
    with pytest.raises(
        ForbiddenActionError, match=r"the agent \('player_2'\) chose action 4, which its mask forbids"
    ):
        env.step(4)
    with pytest.raises(
        ForbiddenActionError, match=r"the opponent \('player_1'\) chose action 4, which its mask"
    ):
        env.step(0)


@pytest.mark.parametrize("name", ["tictactoe-v3", "leduc_holdem-v4", "dots_and_boxes"])
@pytest.mark.parametrize(
    ("algorithm", "policy", "settings"),
    [
        (PPO, SelfMaskingPolicy, {"n_steps": 32, "n_epochs": 1}),
        (MaskablePPO, MaskedPolicy, {"n_steps": 32, "n_epochs": 1}),
        (MaskablePPO, "MultiInputPolicy", {"n_steps": 32, "n_epochs": 1}),
        (MaskedDQN, "MultiInputPolicy", {"learning_starts": 32, "buffer_size": 200}),
    ],
)
def test_it_trains_with_no_wrapper(name, algorithm, policy, settings):
    envs = make_vec_env(lambda: TurnBasedEnv(make(name)), 2)
    assert algorithm(policy, envs, seed=0, device="cpu", **settings).learn(128).ep_info_buffer


def test_a_model_can_be_its_own_opponent():
    env = TurnBasedEnv(make("tictactoe-v3"))
    model = PPO(SelfMaskingPolicy, env, n_steps=64, n_epochs=1, device="cpu")
    env.opponent = lambda observation, rng: model.predict(observation)[0]
    model.learn(128)
    with pytest.raises(TypeError, match=r"model\.predict\(observation\)\[0\]"):
        TurnBasedEnv(make("tictactoe-v3"), model.policy)
    with pytest.raises(TypeError, match=r"\(action, state\) of predict"):
        TurnBasedEnv(make("tictactoe-v3"), model.predict, seat="player_2").reset()


@pytest.mark.slow
def test_processes_play_the_same_games():
    def one():
        return TurnBasedEnv(pettingzoo.make("aec", "classic/leduc_holdem-v4"))

    def rewards(kind):
        envs = make_vec_env(one, 2, seed=0, vec_env_cls=kind)
        envs.reset()
        paid = [envs.step(np.argmax(envs.env_method("action_masks"), axis=1))[1] for _ in range(30)]
        envs.close()
        return paid

    np.testing.assert_array_equal(rewards(DummyVecEnv), rewards(SubprocVecEnv))


def test_a_vec_envs_opponents_can_be_replaced():
    envs = make_vec_env(lambda: TurnBasedEnv(make("tictactoe-v3"), seat="player_2"), 8, seed=0)
    envs.env_method("set_wrapper_attr", "opponent", lambda observation, rng: 4)
    assert envs.reset()["action_mask"].tolist() == [[1, 1, 1, 1, 0, 1, 1, 1, 1]] * 8


@pytest.mark.parametrize("name", ["kuhn_poker", "leduc_poker"])
def test_a_game_that_shimmy_cuts_short_is_refused_and_the_fix_works(name):
    class Whole(OpenSpielCompatibilityV0):
        game_length = property(lambda self: 0, lambda self, count: None)

    env, rng = TurnBasedEnv(make(name)), np.random.default_rng(0)
    with pytest.raises(MaskError, match=r"truncated this OpenSpiel game before its end.*game_length = "):
        for seed in range(30):
            play(env, rng, seed)

    env = TurnBasedEnv(Whole(game_name=name), seat="player_1")
    for seed in range(30):
        _, *steps = play(env, rng, seed)
        assert steps[-1][2] and sum(step[1] for step in steps) == env.game.game_state.returns()[1]


def test_it_renders_and_closes():
    env = TurnBasedEnv(make("connect_four-v3", render_mode="rgb_array"))
    env.reset(seed=0)
    assert env.render_mode in env.metadata["render_modes"]
    assert env.render().shape[2] == 3
    env.close()
    assert env.game.unwrapped.screen is None
