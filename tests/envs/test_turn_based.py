"""`TurnBasedEnv` on a scripted game, for what the real ones lack, and on bad input."""

import copy
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
from gymnasium import spaces
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

from masktut import (
    EmptyMaskError,
    MaskError,
    MaskInObservation,
    SelfMaskingPolicy,
    TurnBasedEnv,
    check_masks,
    sample,
)


class Scripted(pettingzoo.AECEnv):
    """Three players, who move in the order of the ``turns``. Move t pays a 1, b 10 and c 100, times t.

    A turn is the mover's name, then the names of those that it puts out. The game ends after the last.
    """

    def __init__(self, turns="a b c a b c", *, truncate=False, actions=None, mask=(0, 1, 1)):
        self.turns, self.truncate, self.mask = turns.split(), truncate, mask
        self.possible_agents = ["a", "b", "c"]
        self.action_spaces = dict.fromkeys("abc", actions or spaces.Discrete(3))
        self.observation_spaces = dict.fromkeys("abc", spaces.MultiDiscrete([3, 20]))

    def observation_space(self, agent):
        return self.observation_spaces[agent]

    def action_space(self, agent):
        return self.action_spaces[agent]

    def observe(self, agent):
        return np.array(["abc".index(agent), len(self.moves)])

    def reset(self, seed=None, options=None):
        self.agents, self.moves, self.options = ["a", "b", "c"], [], options
        self.rewards, self._cumulative_rewards = dict.fromkeys("abc", 0), dict.fromkeys("abc", 0)
        self.terminations, self.truncations = dict.fromkeys("abc", False), dict.fromkeys("abc", False)
        self.infos = {name: {"action_mask": self.mask, "name": name} for name in "abc"}
        self.agent_selection = self.turns[0][0]

    def step(self, action):
        if self.terminations[self.agent_selection] or self.truncations[self.agent_selection]:
            return self._was_dead_step(action)
        assert action in self.action_space(self.agent_selection)
        self._cumulative_rewards[self.agent_selection] = 0
        self.moves.append(action)
        t = len(self.moves)
        self.rewards = {name: t * 10 ** "abc".index(name) for name in self.agents}
        for name in self.agents if t == len(self.turns) else self.turns[t - 1][1:]:
            (self.truncations if self.truncate else self.terminations)[name] = True
        self.agent_selection = self.turns[t % len(self.turns)][0]
        self._accumulate_rewards()
        self._deads_step_first()


def started(game, opponent=None, seat="a"):
    env = TurnBasedEnv(game, opponent, seat=seat)
    env.reset(seed=0)
    return env


@pytest.mark.parametrize(
    ("turns", "seat", "rewards"),
    [
        ("a b c a b c", "a", [1 + 2 + 3, 4 + 5 + 6]),
        ("a b c a b c", "c", [100 * (1 + 2 + 3 + 4 + 5), 600]),
        ("a a b b b a c", "a", [1, 2 + 3 + 4 + 5, 6 + 7]),
        ("a b ca b c b", "a", [1 + 2 + 3]),
        ("a bc a b a", "a", [1 + 2, 3 + 4, 5]),
        ("a bbc a a", "a", [1 + 2, 3, 4]),
    ],
    ids=["first", "paid before its turn", "moves in a row", "put out", "another is out", "two are out"],
)
def test_each_step_pays_all_since_the_last(turns, seat, rewards):
    env = started(Scripted(turns), seat=seat)
    ends = [False] * (len(rewards) - 1) + [True]
    assert [env.step(1)[1:4] for _ in rewards] == [(*pair, False) for pair in zip(rewards, ends, strict=True)]
    assert check_masks(TurnBasedEnv(Scripted(turns)), steps=50).ok


@pytest.mark.parametrize("turns", ["a b", "a bc a b"], ids=["over", "put out"])
@pytest.mark.parametrize("truncate", [False, True])
def test_a_game_that_ends_before_the_agents_turn_takes_one_step(turns, truncate):
    env = TurnBasedEnv(Scripted(turns, truncate=truncate), seat="c")
    for _ in range(2):
        observation, info = env.reset()
        assert info["already_over"]
        assert observation["action_mask"].tolist() == info["action_mask"].tolist() == [1, 0, 0]
        assert env.step(0)[1:4] == (300, not truncate, truncate)
        assert len(env.game.moves) == 2


def test_an_unfinished_games_pay_is_not_carried_over():
    env = started(Scripted(), seat="b")
    env.reset(options={"level": 2})
    assert env.game.options == {"level": 2}
    assert env.step(1)[1] == 10 * (1 + 2 + 3 + 4)


@pytest.mark.parametrize(
    ("truncate", "last", "expected"),
    [
        (False, {"action_mask": [0, 1, 0]}, [1, 1, 1]),
        (False, {}, [1, 1, 1]),
        (True, {"action_mask": [0, 1, 0]}, [0, 1, 0]),
        (True, {"action_mask": [0, 0, 0]}, [1, 1, 1]),
        (True, {}, [1, 1, 1]),
    ],
)
def test_the_last_mask(truncate, last, expected):
    env = started(Scripted("a b", truncate=truncate))
    env.game.infos["a"] = last
    assert env.step(1)[0]["action_mask"].tolist() == env.action_masks().tolist() == expected


def test_each_seat_sees_its_own_view_in_the_form_of_mask_in_observation():
    seen = []
    env = TurnBasedEnv(Scripted(), lambda observation, rng: seen.append(observation) or 2, seat="c")
    observation, info = env.reset(seed=0)
    assert [each["observation"].tolist() for each in [*seen, observation]] == [[0, 0], [1, 1], [2, 2]]
    assert all(each in env.observation_space for each in [*seen, observation])
    assert env.observation_space == MaskInObservation(env).observation_space
    assert (info["seat"], info["name"], info["already_over"]) == ("c", "c", False)
    assert "seat" not in env.game.infos["c"]


def test_a_dict_keeps_its_keys_and_masks_are_copies():
    game = Scripted(mask=np.array([False, True, True]))
    game.observation_spaces = dict.fromkeys("abc", spaces.Dict(hand=spaces.Discrete(2)))
    game.observe = lambda agent: {"hand": 1}
    env = TurnBasedEnv(game)
    observation, _ = env.reset(seed=0)
    assert list(observation) == list(env.observation_space) == ["hand", "action_mask"]
    observation["action_mask"][:] = env.action_masks()[:] = game.mask[:] = 0
    assert env.action_masks().tolist() == [False, True, True]


def test_seats_and_default_moves_are_uniform():
    env = started(Scripted(), seat=None)
    seats, moves = zip(*((env.reset()[1]["seat"], env.game.moves) for _ in range(600)), strict=True)
    assert [seats.count(name) for name in "abc"] == pytest.approx([200] * 3, abs=45)
    assert np.bincount(np.concatenate(moves).astype(int)) == pytest.approx([0, 300, 300], abs=60)


@pytest.mark.parametrize(
    ("space", "mask", "allowed", "forbidden"),
    [
        (spaces.Discrete(3, start=-1), [1, 0, 1], np.array(-1), 0),
        (spaces.MultiDiscrete([2, 3]), ([0, 1], [1, 0, 1]), (1, 2), [1, 1]),
        (spaces.MultiDiscrete([2, 2], start=[5, 5]), [0, 1, 1, 0], [6, 5], [6, 6]),
        (spaces.MultiBinary(3), [1, 0, 1], np.array([1.0, 0.0, 0.0]), [0, 1, 0]),
    ],
)
def test_other_action_spaces(space, mask, allowed, forbidden):
    env = started(Scripted(actions=space, mask=mask))
    with pytest.raises(MaskError, match="its mask forbids"):
        env.step(forbidden)
    env.step(allowed)
    assert check_masks(env, steps=50).ok
    assert check_masks(TurnBasedEnv(Scripted("a b", actions=space, mask=mask)), steps=20).ok


def test_seats_whose_spaces_differ_need_a_seat():
    game = Scripted()
    game.action_spaces["b"] = spaces.Discrete(3, start=7)
    with pytest.raises(ValueError, match=r"'a' and 'b' have different spaces.*seat='a'"):
        TurnBasedEnv(game)
    started(game).step(1)
    assert game.moves[1] in (8, 9)


@pytest.mark.parametrize("mode", gym.vector.AutoresetMode)
def test_gymnasiums_vector_env(mode):
    envs = gym.vector.SyncVectorEnv([lambda: TurnBasedEnv(Scripted("a b a"))] * 4, autoreset_mode=mode)
    observations, _ = envs.reset(seed=0)
    for _ in range(20):
        actions = sample(3, observations["action_mask"], rng=0, on_empty="raise")
        observations, _, terminated, *_ = envs.step(actions)
        if mode is gym.vector.AutoresetMode.DISABLED and terminated.any():
            observations, _ = envs.reset(options={"reset_mask": terminated})


def test_a_game_shared_by_two_envs_is_refused_but_they_may_take_turns():
    game = Scripted()
    envs = make_vec_env(lambda: TurnBasedEnv(game), 2)
    envs.reset()
    with pytest.raises(RuntimeError, match="a game of its own"):
        envs.step(np.array([1, 1]))
    for env in envs.envs:
        env.unwrapped.reset()
        assert copy.deepcopy(env.unwrapped).step(1)[1] == env.unwrapped.step(1)[1]


@pytest.mark.parametrize(
    ("game", "fix"),
    [
        (pettingzoo, "Make the game first"),
        (Scripted, "Make the game first"),
        (lambda: Scripted(), "Make the game first"),
        ("classic/tictactoe-v3", "Make the game first"),
        (type("Race", (pettingzoo.ParallelEnv,), {"possible_agents": ["a"]})(), "parallel_to_aec"),
        (gym.make("Taxi-v4"), "use MaskInObservation"),
    ],
)
def test_what_is_no_game_is_refused(game, fix):
    with pytest.raises(TypeError, match=f"must be a PettingZoo AEC game.*{fix}"):
        TurnBasedEnv(game)


def test_bad_arguments():
    with pytest.raises(ValueError, match=r"seat is 0, but must be one of \['a', 'b', 'c'\]"):
        TurnBasedEnv(Scripted(), seat=0)
    with pytest.raises(TypeError, match="opponent is of type str, but must be a function"):
        TurnBasedEnv(Scripted(), "random")
    with pytest.raises(TypeError, match="opponent is of type str, but must be a function"):
        TurnBasedEnv(Scripted()).opponent = "random"
    with pytest.raises(MaskError, match="A Box is continuous"):
        TurnBasedEnv(Scripted(actions=spaces.Box(0, 1)))


def test_bad_masks():
    env = started(Scripted())
    env.game.infos["b"] = {}
    with pytest.raises(MaskError, match="gives 'b' no mask"):
        env.step(1)
    with pytest.raises(EmptyMaskError, match=r"the turn of 'a'.*pass"):
        started(Scripted(mask=[0, 0, 0]))
    with pytest.raises(MaskError, match=r"shape \(2,\)"):
        started(Scripted(mask=[1, 1]))


@pytest.mark.parametrize("action", [-1, 3, 1.5, np.nan, None, "1", [1], [[1], [1, 2]]])
def test_what_is_no_action_is_refused(action):
    with pytest.raises(MaskError, match=r"the agent .* not one action of Discrete\(3\)"):
        started(Scripted()).step(action)
    with pytest.raises(MaskError, match=r"the opponent \('a'\) .* not one action"):
        started(Scripted(), lambda observation, rng: action, seat="b")


def test_a_step_needs_a_game_in_progress():
    fresh, finished, broken = TurnBasedEnv(Scripted()), started(Scripted("a")), started(Scripted())
    with pytest.raises(MaskError, match="Call reset"):
        fresh.action_masks()
    finished.step(1)
    broken.opponent = lambda observation, rng: 0
    with pytest.raises(MaskError, match=r"the opponent \('b'\) chose action 0.*among the 1s"):
        broken.step(1)
    with pytest.raises(MaskError, match="raised or was interrupted"):
        broken.action_masks()
    for env in (fresh, finished, broken):
        with pytest.raises(gym.error.ResetNeeded, match="Call reset"):
            env.step(1)


def test_it_imports_neither_pettingzoo_nor_torch():
    code = (
        "import sys; from masktut import TurnBasedEnv; assert not {'pettingzoo', 'torch'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_game_state_of_its_own_is_not_taken_for_open_spiels():
    game = Scripted("a b", truncate=True)
    game.game_state = {"round": 1}
    assert started(game).step(1)[1:4] == (3, False, True)


def test_a_game_may_declare_only_the_observation_and_return_a_dict_with_the_mask():
    game = Scripted()
    game.observe = lambda agent: {"observation": (0, 1), "action_mask": [0, 1, 1]}
    env = TurnBasedEnv(game)
    assert env.reset(seed=0)[0]["observation"] == (0, 1)
    assert PPO(SelfMaskingPolicy, env, n_steps=16, batch_size=16, device="cpu").learn(16).ep_info_buffer


def test_a_pair_is_an_action_if_it_fits_the_space():
    game = Scripted(actions=spaces.MultiDiscrete([[2, 2], [2, 2]]), mask=np.ones(8))
    env = started(game)
    env.step(((0, 1), (1, 0)))
    assert game.moves[0].tolist() == [[0, 1], [1, 0]]
    with pytest.raises(TypeError, match=r"like the \(action, state\) of predict"):
        env.step((np.zeros((2, 2), int), None))


def test_a_ragged_action_is_refused():
    env = started(Scripted(actions=spaces.MultiDiscrete([2, 2]), mask=np.ones(4)))
    with pytest.raises(MaskError, match="not one action"):
        env.step([1, [0, 1]])
