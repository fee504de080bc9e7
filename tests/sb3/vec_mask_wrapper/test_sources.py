"""The masks must be those of the observations as they were returned, whatever VecEnv lies below."""

from functools import partial
from typing import ClassVar

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pettingzoo import ParallelEnv
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3.common import vec_env as v
from supersuit import black_death_v3, concat_vec_envs_v1, pettingzoo_env_to_vec_env_v1

from masktut import MaskError, VecMaskWrapper, sample
from tests.sb3.vec_mask_wrapper.test_wrapper import SOURCES, train
from tests.tiny_envs import Batched, Strict, WithInfo


def play(env, steps=12):
    """`Strict`'s observation is its mask."""
    observations = env.reset()
    for _ in range(steps):
        assert_array_equal(get_action_masks(env), observations)
        observations, *_ = env.step(sample(5, observations))


@pytest.mark.parametrize(("make", "wrap"), SOURCES.values(), ids=SOURCES)
def test_a_wrapper_above_that_works_in_place_changes_no_mask(make, wrap):
    env = wrap(v.DummyVecEnv([make] * 2))
    observations, infos = env.reset(), []
    for _ in range(8):
        legal = observations.copy()
        observations -= 1
        for info in infos:
            info.pop("action_mask", np.zeros(1))[:] = 0
        assert_array_equal(get_action_masks(env), legal)
        observations, _, _, infos = env.step(sample(5, legal))


class Resetting(v.DummyVecEnv):
    """Has a step_wait of its own, which stores a reset's info with ``store``."""

    def __init__(self, makers, store):
        super().__init__(makers)
        self.store = store

    def step_wait(self):
        results = [list(env.step(action)) for env, action in zip(self.envs, self.actions, strict=True)]
        for i, result in enumerate(results):
            if result[2]:
                result[0], info = self.envs[i].reset()
                self.store(self, i, info)
        observations, rewards, dones, _, infos = zip(*results, strict=True)
        return np.stack(observations), np.array(rewards), np.array(dones), list(infos)


class SameOpening(WithInfo):
    OPENING: ClassVar = {"action_mask": np.array([1, 0, 1, 0, 0], np.int8)}

    def reset(self, **kwargs):
        super().reset(**kwargs)
        self.legal = self.OPENING["action_mask"] == 1
        return self.legal.astype(np.float32), self.OPENING


RENEWALS = {
    "the entry": lambda venv, i, info: venv.reset_infos.__setitem__(i, info),
    "in place": lambda venv, i, info: venv.reset_infos[i].update(info),
    "a new tuple": lambda venv, i, info: setattr(
        venv, "reset_infos", (*venv.reset_infos[:i], dict(info), *venv.reset_infos[i + 1 :])
    ),
}


@pytest.mark.parametrize("make", [WithInfo, SameOpening])
@pytest.mark.parametrize("store", RENEWALS.values(), ids=RENEWALS)
def test_renewed_reset_infos_are_accepted_even_if_constant(make, store):
    venv = Resetting([partial(make, length=length) for length in (1, 3)], store)
    for _ in range(2):
        play(VecMaskWrapper(v.VecMonitor(venv)))
    assert set(venv.reset_infos[0]) == {"action_mask"}


def test_a_subclass_of_dummy_vec_env_that_does_not_renew_them_is_refused():
    with pytest.raises(MaskError, match=r"env 1 .* renew reset_infos"):
        play(VecMaskWrapper(Resetting([WithInfo, partial(WithInfo, length=1)], store=lambda *_: None)))


def test_reset_infos_that_a_wrapper_keeps():
    class Adapter(v.VecEnvWrapper):
        def reset(self):
            observations = self.venv.reset()["rgb"]
            self.reset_infos = [{"action_mask": mask} for mask in observations]
            return observations

        def step_wait(self):
            observations, rewards, dones, _ = self.venv.step_wait()
            self.reset_infos = [{"action_mask": mask} for mask in observations["rgb"]]
            return observations["rgb"], rewards, dones, self.reset_infos

    play(VecMaskWrapper(Adapter(Batched())))


class Team(ParallelEnv):
    """Two agents, each with a `WithInfo` of its own."""

    metadata: ClassVar = {"name": "team"}
    possible_agents: ClassVar = ["a", "b"]
    render_mode = None

    def __init__(self):
        self.envs = {agent: WithInfo() for agent in self.possible_agents}

    def observation_space(self, agent):
        return self.envs[agent].observation_space

    def action_space(self, agent):
        return self.envs[agent].action_space

    def by_agent(self, results):
        return tuple(dict(zip(self.envs, part, strict=True)) for part in zip(*results, strict=True))

    def reset(self, seed=None, options=None):
        self.agents = list(self.possible_agents)
        return self.by_agent(env.reset() for env in self.envs.values())

    def step(self, actions):
        return self.by_agent(env.step(actions[agent]) for agent, env in self.envs.items())


@pytest.mark.filterwarnings("ignore:The `render_mode` attribute")
@pytest.mark.parametrize("processes", [0, 2])
@pytest.mark.parametrize("between", [lambda venv: venv, v.VecMonitor], ids=["bare", "monitored"])
def test_supersuit(processes, between):
    team = pettingzoo_env_to_vec_env_v1(Team())
    venv = concat_vec_envs_v1(team, 2, num_cpus=processes, base_class="stable_baselines3")
    try:
        env = VecMaskWrapper(between(venv))
        play(env)
        train(env, seed=None)  # SuperSuit's envs have no seed()
    finally:
        venv.close()


class Mortal(Team):
    """Agent b dies at the first step."""

    def step(self, actions):
        results = {agent: self.envs[agent].step(actions[agent]) for agent in self.agents}
        parts = tuple({agent: result[i] for agent, result in results.items()} for i in range(5))
        parts[2].update({"b": True} if "b" in results else {})
        self.agents = [agent for agent in self.agents if not parts[2][agent]]
        return parts


@pytest.mark.filterwarnings("ignore:The `render_mode` attribute")
def test_a_dead_agent_is_named_and_the_fix_trains():
    team = pettingzoo_env_to_vec_env_v1(black_death_v3(Mortal()))
    venv = concat_vec_envs_v1(team, 1, base_class="stable_baselines3")
    with pytest.raises(MaskError, match=r'env 1 .* dead agent.*on_empty="first"'):
        train(VecMaskWrapper(venv), seed=None)
    train(VecMaskWrapper(venv, np.copy, on_empty="first"), seed=None)


def test_one_constant_list_of_reset_infos_is_accepted_and_left_alone():
    constant = [SameOpening.OPENING]

    class Constant(Resetting):
        def reset(self):
            observations = super().reset()
            self.reset_infos = constant
            return observations

    env = VecMaskWrapper(Constant([SameOpening], lambda venv, *_: setattr(venv, "reset_infos", constant)))
    for _ in range(2):
        play(env)
    assert type(constant[0]) is dict


def test_a_subclass_may_change_the_observations_that_it_returns():
    class Opening(SOURCES["subclass"][1]):
        def reset(self):
            super().reset()
            self.observations[:] = [0, 1, 0, 0, 0]
            return self.observations

    env = Opening(v.DummyVecEnv([Strict]))
    assert env.reset().tolist() == get_action_masks(env).tolist() == [[0, 1, 0, 0, 0]]
