"""`VecMaskWrapper` refuses a step that breaks the mask, or that it cannot check."""

from functools import partial

import numpy as np
import pytest
from gymnasium import spaces
from sb3_contrib import MaskablePPO, RecurrentPPO
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3 import DQN, PPO
from stable_baselines3.common import vec_env as v
from stable_baselines3.common.callbacks import EvalCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy

from masktut import ForbiddenActionError, MaskError, VecMaskWrapper, sample
from tests.sb3.vec_mask_wrapper.test_wrapper import each_source
from tests.tiny_envs import Strict, WithInfo


@each_source
@pytest.mark.parametrize("ask", [get_action_masks, id], ids=["asked for", "not asked for"])
@pytest.mark.parametrize("space", [spaces.Discrete(5), spaces.MultiDiscrete([5, 3]), spaces.MultiBinary(3)])
def test_a_forbidden_action_is_refused_before_any_env_moves(make, wrap, space, ask):
    env = v.VecMonitor(wrap(v.DummyVecEnv([partial(make, space)] * 2)))
    env.seed(0)
    legal = env.reset()
    ask(env)
    for _ in range(2):
        with pytest.raises(ForbiddenActionError, match="env 1 was given action"):
            env.step(sample(space, np.stack([legal[0], 1 - legal[1]]), rng=0))
    assert env.get_attr("time") == [0, 0]
    env.step(sample(space, get_action_masks(env)))
    assert env.get_attr("time") == [1, 1]


def test_the_caller_can_go_on_if_it_is_a_wrapper_below_that_refuses():
    env = VecMaskWrapper(VecMaskWrapper(v.DummyVecEnv([WithInfo])), on_forbidden="allow")
    env.seed(0)
    legal = env.reset()
    with pytest.raises(ForbiddenActionError):
        env.step(legal.argmin(axis=1))
    assert env.action_masks().tolist() == legal.tolist()


@pytest.mark.parametrize(
    ("actions", "says"),
    [
        ([3, 99], "env 0 was given action 3"),
        ([0, 99], "env 1 was given action 99"),
        ([5, 0], "env 0 was given action 5"),  # which is where the next env's flags begin
        ([0, -1], "env 1 was given action -1"),
        ([0, 0.5], "env 1 was given action 0.5"),
        ([np.nan, 0], "env 0 was given action nan"),
        ([0], "for each env, and there are 2"),
    ],
)
def test_an_action_outside_the_space_is_forbidden(actions, says):
    env = VecMaskWrapper(v.DummyVecEnv([Strict] * 2), lambda _: [[1, 1, 1, 0, 1]] * 2)
    env.reset()
    with pytest.raises(ForbiddenActionError, match=says):
        env.step(np.array(actions))


def taxis(**options):
    return VecMaskWrapper(make_vec_env("Taxi-v4", 2, seed=0), **options)


SMALL = {"n_steps": 16, "batch_size": 16, "n_epochs": 1, "seed": 0}
FORGETFUL = {
    "evaluate_policy": lambda env: evaluate_policy(MaskablePPO("MlpPolicy", taxis(), seed=0), env, 2),
    "EvalCallback": lambda env: MaskablePPO("MlpPolicy", taxis(), **SMALL).learn(
        32, callback=EvalCallback(env, eval_freq=8, n_eval_episodes=2, verbose=0)
    ),
    "DQN": lambda env: DQN("MlpPolicy", env, buffer_size=100, seed=0).learn(32),
    "PPO": lambda env: PPO("MlpPolicy", v.VecNormalize(env, norm_obs=False), **SMALL).learn(32),
    "RecurrentPPO": lambda env: RecurrentPPO("MlpLstmPolicy", env, **SMALL).learn(32),
    "use_masking=False": lambda env: MaskablePPO("MlpPolicy", env, **SMALL).learn(32, use_masking=False),
}


@pytest.mark.parametrize("name", FORGETFUL)
def test_each_caller_that_never_asks_is_refused_by_name_and_runs_if_allowed(name):
    with pytest.raises(ForbiddenActionError, match=name):
        FORGETFUL[name](taxis())
    FORGETFUL[name](taxis(on_forbidden="allow"))


def test_after_the_error_the_model_can_be_saved_and_trained_on(tmp_path):
    model = MaskablePPO("MlpPolicy", taxis(), **SMALL)
    with pytest.raises(ForbiddenActionError):
        model.learn(32, use_masking=False)
    model.save(tmp_path / "model")
    loaded = MaskablePPO.load(tmp_path / "model")
    assert np.array_equal(loaded.policy.parameters_to_vector(), model.policy.parameters_to_vector())
    assert model.learn(32, reset_num_timesteps=False).num_timesteps >= 32


@pytest.mark.parametrize(
    ("mask_fn", "error"),
    [
        (None, MaskError),
        (lambda obs: 1 / 0, ZeroDivisionError),
        (lambda obs: [[0, 0]], MaskError),
        (lambda obs: [[1, 1, 1]], MaskError),
    ],
)
def test_a_step_under_a_mask_that_cannot_be_read_is_refused_and_allow_reads_none(mask_fn, error):
    with pytest.raises(error):
        PPO("MlpPolicy", VecMaskWrapper(make_vec_env("CartPole-v1"), mask_fn), **SMALL).learn(16)
    env = VecMaskWrapper(make_vec_env("CartPole-v1"), mask_fn, on_forbidden="allow")
    assert PPO("MlpPolicy", env, **SMALL).learn(16).num_timesteps == 16
