"""Each env that steps as one array, against the real env, step for step."""

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
from gymnasium.wrappers import TransformReward
from scipy.stats import chisquare
from stable_baselines3.common.vec_env import DummyVecEnv

from masktut import MaskInObservation, sample
from masktut.lessons.envs.array_envs import CartPoles, Taxis, TaxisWithMask
from masktut.lessons.envs.exact_taxi import ExactTaxi
from masktut.lessons.envs.picks import ManyPicks, Picks, best_expected
from masktut.lessons.envs.workshop import Workshop, Workshops
from masktut.lessons.games.connect_four import careful_player, winning_columns
from masktut.lessons.games.connect_four_arrays import ConnectFours

N = 8


def follow(ours, make_real, put, choose, steps):
    """Step both alike, with each real episode put at our start. Return whether each ending was a time-out."""
    real = DummyVecEnv([make_real] * N)
    assert (ours.observation_space, ours.action_space) == (real.observation_space, real.action_space)
    ours.seed(0)
    observations, dones, endings = ours.reset(), np.ones(N, dtype=bool), []
    real.reset()
    for _ in range(steps):
        for i in np.flatnonzero(dones):
            put(real.envs[i].unwrapped, i)
        actions = choose(observations)
        observations, rewards, dones, infos = ours.step(actions)
        expected, *outcome, real_infos = real.step(actions)
        np.testing.assert_array_equal([rewards, dones], outcome)
        np.testing.assert_allclose(observations[~dones], expected[~dones], atol=1e-6)
        for i in np.flatnonzero(dones):
            for key in ("terminal_observation", "TimeLimit.truncated"):
                assert infos[i][key] == pytest.approx(real_infos[i][key], abs=1e-6)
            endings.append(infos[i]["TimeLimit.truncated"])
    return endings


@pytest.mark.parametrize("penalty", [True, False])
def test_taxis(penalty):
    ours, rng, best = Taxis(N, penalty), np.random.default_rng(0), ExactTaxi().optimal_q().argmax(axis=1)
    endings = follow(
        ours,
        lambda: TransformReward(gym.make("Taxi-v4"), lambda reward: reward if penalty else max(reward, -1)),
        lambda env, i: setattr(env, "s", ours.states[i]),
        lambda states: np.where(rng.random(N) < np.linspace(0, 1, N), best[states], rng.integers(6, size=N)),
        steps=650,
    )
    assert set(endings) == {True, False}


def test_taxis_start_where_gymnasiums_do_and_repeat_from_a_seed():
    env = Taxis(9000)
    env.seed(0)
    states = env.reset()
    starts, counts = np.unique(states, return_counts=True)
    assert starts.tolist() == ExactTaxi().starts.tolist()
    assert chisquare(counts).pvalue > 1e-4
    assert (env.reset() != states).any()
    env.seed(0)
    assert (env.reset() == states).all()


def test_cartpoles():
    def choose(observations):
        assert (abs(observations[ours.episode_steps == 0]) <= 0.05).all()
        return np.where(np.arange(N) % 2, observations @ [0.1, 0.3, 5, 1] > 0, rng.integers(2, size=N))

    ours, rng = CartPoles(N), np.random.default_rng(0)
    endings = follow(
        ours,
        lambda: gym.make("CartPole-v1"),
        lambda env, i: setattr(env, "state", ours.carts.state[:, i].copy()),
        choose,
        steps=1100,
    )
    assert set(endings) == {True, False}


def test_workshops():
    ours, rng = Workshops(N, Workshop().action_space, np.transpose), np.random.default_rng(0)
    endings = follow(
        ours,
        Workshop,
        lambda env, i: setattr(env, "pay", ours.pay[i].copy()),
        lambda _: rng.integers([8, 5], size=(N, 2)),
        steps=200,
    )
    assert set(endings) == {False}


@pytest.mark.parametrize("careful", [False, True])
def test_connect_fours(careful):
    moves, rng = [[] for _ in range(N)], np.random.default_rng(0)

    class Recorded(ConnectFours):
        def reply(self, games):
            columns = super().reply(games)
            for i, column in zip(games, columns, strict=True):
                moves[i].append(("reply" if self.boards[i].any() else "opening", int(column)))
            return columns

    def start(i):
        games[i].reset()
        seats[i] = f"player_{len(moves[i])}"
        if moves[i]:
            games[i].step(moves[i].pop()[1])

    ours, seats, seen = Recorded(N, careful), [None] * N, set()
    games = [pettingzoo.make("aec", "classic/connect_four-v3").unwrapped for _ in range(N)]
    assert ours.observation_space == games[0].observation_space("player_0")
    ours.seed(0)
    observations = ours.reset()
    for i in range(N):
        start(i)
    for _ in range(400):
        views = [game.observe(seat) for game, seat in zip(games, seats, strict=True)]
        for key, batch in observations.items():
            np.testing.assert_array_equal(batch, [view[key] for view in views])
        actions = np.array([careful_player(view, rng) for view in views])
        actions[::2] = sample(7, observations["action_mask"][::2], rng=rng)
        observations, rewards, dones, infos = ours.step(actions)
        for i, game in enumerate(games):
            game.step(int(actions[i]))
            if moves[i] and moves[i][0][0] == "reply":
                view, (_, column) = game.observe(game.agent_selection), moves[i].pop(0)
                if careful and any(len(winning_columns(view["observation"], plane)) for plane in (0, 1)):
                    assert column == careful_player(view, rng)
                game.step(column)
            assert (rewards[i], dones[i]) == (game.rewards[seats[i]], game.terminations[seats[i]])
            if dones[i]:
                last = infos[i]["terminal_observation"]["observation"]
                np.testing.assert_array_equal(last, game.observe(seats[i])["observation"])
                seen.add((seats[i], rewards[i]))
                start(i)
    assert seen >= {(seat, reward) for seat in games[0].possible_agents for reward in (-1, 1)}
    assert not careful or any(reward == 0 for _, reward in seen)  # a draw


@pytest.mark.parametrize("careful", [False, True])
def test_an_unforced_reply_is_uniform_and_a_full_column_is_refused(careful):
    env = ConnectFours(3000, careful)
    env.seed(0)
    assert env.reset()["observation"].sum() == pytest.approx(1500, abs=120)  # the opponent opens half
    env.boards[:] = 0
    env.boards[:, 0::2, 3, 0] = env.boards[:, 1::2, 3, 1] = 1
    columns, counts = np.unique(env.reply(np.arange(3000)), return_counts=True)
    assert columns.tolist() == [0, 1, 2, 4, 5, 6]
    assert chisquare(counts).pvalue > 1e-4
    with pytest.raises(ValueError, match="column 3 is full"):
        env.step(np.full(3000, 3))


def test_taxis_with_mask_are_taxis_with_the_real_envs_masks():
    ours, plain, real = TaxisWithMask(N), Taxis(N), MaskInObservation(gym.make("Taxi-v4"))
    assert dict(ours.observation_space) == dict(real.observation_space)
    ours.seed(0), plain.seed(0)
    observations, states, rng = ours.reset(), plain.reset(), np.random.default_rng(0)
    for _ in range(250):
        np.testing.assert_array_equal(observations["observation"], states)
        np.testing.assert_array_equal(
            observations["action_mask"], [real.unwrapped.action_mask(s) for s in states]
        )
        actions = sample(6, observations["action_mask"], rng=rng)
        (observations, *results, _), (states, *expected, _) = ours.step(actions), plain.step(actions)
        np.testing.assert_array_equal(results, expected)


def test_many_picks():
    ours, rng = ManyPicks(N), np.random.default_rng(0)
    ours.seed(0)
    values, real = ours.reset(), Picks()
    for _ in range(50):
        actions = rng.integers(20, size=(N, 5))
        following, rewards, dones, _ = ours.step(actions)
        for real.values, action, reward in zip(values, actions, rewards, strict=True):
            assert real.step(action)[1:3] == (pytest.approx(reward), True)
        assert dones.all()
        values = following
    assert np.sort(ManyPicks(50_000).reset())[:, -5:].sum(axis=1).mean() == pytest.approx(
        best_expected(), abs=0.01
    )
