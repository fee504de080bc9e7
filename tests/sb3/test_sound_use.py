"""Set-ups that call into the envs between steps, or replay them, and that must train with no error."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO, HerReplayBuffer
from stable_baselines3.common.env_util import make_vec_env

from masktut import MaskedDQN, MaskedPolicy, MaskInObservation, SelfMaskingPolicy, VecMaskWrapper
from tests.tiny_envs import WithInfo, WithMethod

SMALL = {"n_steps": 16, "batch_size": 16, "n_epochs": 1, "seed": 0, "device": "cpu"}
MODELS = {
    "MaskablePPO": lambda make: MaskablePPO(MaskedPolicy, VecMaskWrapper(make_vec_env(make, 2)), **SMALL),
    "PPO": lambda make: PPO(
        SelfMaskingPolicy, make_vec_env(make, 2, wrapper_class=MaskInObservation), **SMALL
    ),
}
each_model = pytest.mark.parametrize("build", MODELS.values(), ids=MODELS)


@each_model
@pytest.mark.parametrize("make", [WithInfo, WithMethod])
def test_a_callback_that_logs_at_every_step(build, make):
    model, log = build(make), []
    model.learn(64, lambda *_: log.append(model.env.env_method("get_total_steps")) is None)
    assert log == [[step, step] for step in range(1, 33)]


@each_model
@pytest.mark.parametrize("make", [WithInfo, WithMethod])
def test_a_curriculum(build, make):
    model = build(make)
    # A mask from an info cannot be asked for again, so that call goes below the wrapper.
    envs = model.env if make is WithMethod else model.env.unwrapped
    model.learn(64, lambda *_: all(envs.env_method("set_wrapper_attr", "length", 8)))
    assert {episode["l"] for episode in model.ep_info_buffer} == {8}


class Line(gym.Env):
    """Walk to a goal. Stepping off either end raises."""

    action_space = spaces.Discrete(2)
    observation_space = spaces.Dict(
        dict.fromkeys(["observation", "achieved_goal", "desired_goal"], spaces.Box(0, 3, (1,)))
    )

    def action_masks(self):
        return [self.place > 0, self.place < 3]

    def compute_reward(self, achieved, desired, info):
        return (achieved == desired).all(axis=-1) - 1.0

    def observe(self):
        place, goal = np.float32([[self.place], [3]])
        return {"observation": place, "achieved_goal": place, "desired_goal": goal}

    def reset(self, *, seed=None, options=None):
        self.place = 0
        return self.observe(), {}

    def step(self, action):
        assert self.action_masks()[action]
        self.place += 2 * int(action) - 1
        return self.observe(), (self.place == 3) - 1.0, self.place == 3, False, {}


def test_hindsight_experience_replay():
    env = MaskInObservation(gym.wrappers.TimeLimit(Line(), 6))
    settings = {"replay_buffer_class": HerReplayBuffer, "learning_starts": 20, "buffer_size": 200, "seed": 0}
    model = MaskedDQN("MultiInputPolicy", env, **settings).learn(100)
    following = model.replay_buffer.sample(64).next_observations
    assert (following["action_mask"][:, 0] == (following["observation"][:, 0] > 0)).all()
    assert np.isfinite(model.policy.parameters_to_vector()).all()
