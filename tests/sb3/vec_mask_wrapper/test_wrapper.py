from functools import partial
from operator import itemgetter

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from numpy.testing import assert_array_equal
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3.common import vec_env as v
from stable_baselines3.common.env_util import make_vec_env

from masktut import (
    EmptyMaskError,
    MaskedPolicy,
    MaskError,
    VecMaskWrapper,
    check_masks,
    sample,
    taxi,
)
from tests.tiny_envs import Batched, Strict, WithInfo, WithMethod, old_gym


class Subclass(VecMaskWrapper):
    def action_masks(self):
        return self.observations


SOURCES = {
    "subclass": (Strict, Subclass),
    "mask_fn": (Strict, partial(VecMaskWrapper, mask_fn=np.copy)),
    "method": (WithMethod, VecMaskWrapper),
    "info": (WithInfo, VecMaskWrapper),
}
each_source = pytest.mark.parametrize(("make", "wrap"), SOURCES.values(), ids=SOURCES)


def train(env, seed=0, **learn):
    """A real run. The envs raise on an illegal action."""
    policy = "MultiInputPolicy" if isinstance(env.observation_space, spaces.Dict) else "MlpPolicy"
    model = MaskablePPO(policy, env, n_steps=16, batch_size=16, n_epochs=1, seed=seed).learn(96, **learn)
    assert model.num_timesteps >= 96
    assert 0 < model.rollout_buffer.action_masks.mean() < 1


def test_the_envs_do_catch_an_unmasked_run():
    with pytest.raises(RuntimeError, match="illegal"):
        train(v.DummyVecEnv([Strict] * 2), use_masking=False)


@each_source
@pytest.mark.parametrize("outer", [v.VecMonitor, v.VecNormalize, partial(v.VecFrameStack, n_stack=2)])
@pytest.mark.parametrize("space", [spaces.Discrete(5), spaces.MultiDiscrete([5, 3]), spaces.MultiBinary(3)])
def test_no_illegal_action(make, wrap, outer, space):
    # Episodes of different lengths, so that only some envs reset at a time.
    train(outer(wrap(v.DummyVecEnv([partial(make, space, length) for length in (2, 3)]))))


@pytest.mark.parametrize("start_method", [None, "spawn"])
@pytest.mark.parametrize("make", [WithMethod, WithInfo])
def test_no_illegal_action_in_subprocesses(start_method, make):
    # Workers are slow to start, so one pool serves each source that can use it.
    venv = v.SubprocVecEnv([partial(make, length=length) for length in (2, 3)], start_method)
    try:
        for wrap in (VecMaskWrapper, Subclass, SOURCES["mask_fn"][1]):
            train(v.VecNormalize(wrap(v.VecMonitor(venv))))
    finally:
        venv.close()


@each_source
def test_eval_callback(make, wrap):
    env, eval_env = (v.VecMonitor(wrap(v.DummyVecEnv([make] * 2))) for _ in range(2))
    callback = MaskableEvalCallback(eval_env, eval_freq=16, n_eval_episodes=4, verbose=0)
    train(env, callback=callback)
    assert 0 <= callback.last_mean_reward <= 3


@pytest.mark.parametrize("terminal_infos", [False, True])
def test_procgen_style_env_on_either_side_of_extraction(terminal_infos):
    def inside():
        return VecMaskWrapper(Batched(terminal_infos=terminal_infos), lambda obs: obs["action_mask"])

    train(inside())
    train(v.VecExtractDictObs(inside(), "rgb"))
    train(VecMaskWrapper(v.VecExtractDictObs(Batched(terminal_infos=terminal_infos), "rgb"), np.copy))


def test_terminal_observation_comes_through_whole():
    env = VecMaskWrapper(Batched(terminal_infos=True), lambda obs: obs["action_mask"])
    env.reset()
    for _ in range(3):
        *_, infos = env.step(sample(env.action_space, env.action_masks()))
    assert set(infos[0]["terminal_observation"]) == {"rgb", "action_mask"}


def test_a_batched_env_with_one_method_for_all():
    class Whole(Batched):
        def action_masks(self):
            return [env.legal for env in self.envs]

    train(VecMaskWrapper(Whole()))


def test_the_mask_after_an_automatic_reset_is_the_new_episodes():
    env = VecMaskWrapper(v.VecMonitor(v.DummyVecEnv([lambda: gym.make("Taxi-v4", max_episode_steps=1)] * 2)))
    env.seed(0)
    env.reset()
    for _ in range(100):
        observations, *_ = env.step(sample(6, env.action_masks()))
        assert_array_equal(get_action_masks(env), taxi.action_mask(observations))


def test_reset_infos_that_were_not_renewed_are_refused():
    class Forgetful(Batched):
        def reset(self):
            observations = super().reset()
            self.reset_infos = [{"action_mask": mask} for mask in observations["action_mask"]]
            return observations

    venv = Forgetful()
    for single in venv.envs:
        single.length = 1
    env = VecMaskWrapper(venv)
    env.reset()
    env.step(sample(5, env.action_masks()))
    with pytest.raises(MaskError, match="renew reset_infos"):
        env.action_masks()


def test_masks_are_computed_on_request_and_once_per_step():
    calls = []
    env = VecMaskWrapper(v.DummyVecEnv([Strict] * 2), lambda obs: calls.append(1) or obs)
    observations = env.reset()
    assert_array_equal(env.observations, observations)
    assert not calls
    env.action_masks()[:] = False
    assert_array_equal(get_action_masks(env), observations)
    assert_array_equal(env.env_method("action_masks", indices=1), observations[1:])
    assert_array_equal(env.get_attr("action_masks")[1](), observations[1])
    assert len(calls) == 1
    env.step(observations.argmax(axis=1))
    env.action_masks()
    assert len(calls) == 2
    assert env.get_attr("length") == [3, 3]


def test_order_of_sources_and_a_subclass_that_narrows():
    class Both(WithMethod):
        def info(self):
            return {"action_mask": np.ones(5)}

    class Narrow(VecMaskWrapper):
        def action_masks(self):
            return np.eye(5)[super().action_masks().argmax(axis=1)]

    venv = v.DummyVecEnv([Both] * 2)
    for env, expected in [
        (VecMaskWrapper(venv), np.copy),
        (VecMaskWrapper(venv, np.ones_like), np.ones_like),
        (VecMaskWrapper(Narrow(venv)), lambda obs: np.eye(5)[obs.argmax(axis=1)]),
    ]:
        observations = env.reset()
        assert_array_equal(get_action_masks(env), expected(observations))


@pytest.mark.parametrize(
    ("mask_fn", "error", "says"),
    [
        (None, MaskError, "env 0 gives no mask"),
        (lambda obs: obs[0], MaskError, "there are 2 envs"),
        (lambda obs: obs.T, MaskError, "transposed"),
        (lambda obs: obs * [[1], [0]], EmptyMaskError, "head 0 of env 1"),
    ],
)
def test_bad_masks(mask_fn, error, says):
    env = VecMaskWrapper(v.DummyVecEnv([Strict] * 2), mask_fn)
    with pytest.raises(MaskError, match="reset"):
        env.action_masks()
    env.reset()
    with pytest.raises(error, match=says):
        get_action_masks(env)


def test_a_subclass_that_steps_the_env_itself_gets_no_stale_masks():
    class ByHand(Subclass):
        def reset(self):
            self.observations = self.venv.reset()
            return self.observations

        def step_wait(self):
            self.observations, *rest = self.venv.step_wait()
            return self.observations, *rest

    env = ByHand(v.DummyVecEnv([Strict] * 2))
    train(env)
    train(env)


def test_a_subclass_is_checked_too():
    env = Subclass(v.VecNormalize(v.DummyVecEnv([Strict] * 2)))
    env.reset()
    with pytest.raises(MaskError, match="normalised"):
        get_action_masks(env)


def test_on_empty_first():
    env = VecMaskWrapper(make_vec_env("CartPole-v1"), lambda obs: [[0, 0]], on_empty="first")
    env.reset()
    assert env.action_masks().tolist() == [[True, False]]


def test_a_mask_fn_that_a_subclass_would_ignore_is_refused_before_any_step():
    with pytest.raises(MaskError, match="mask_fn would be ignored"):
        train(Subclass(v.DummyVecEnv([Strict]), np.copy))


def test_a_subclass_may_build_on_a_mask_fn_and_runs_once_per_step():
    calls = []

    class First(VecMaskWrapper):
        def action_masks(self):
            calls.append(1)
            return np.eye(5)[super().action_masks().argmax(axis=1)]

    env = First(v.DummyVecEnv([Strict] * 2), np.copy)
    first = env.reset().argmax(axis=1)
    for masks in (env.action_masks(), get_action_masks(env)):
        assert masks.dtype == bool and masks.tolist() == np.eye(5)[first].tolist()
    env.step(first)
    assert len(calls) == 1


def test_bad_arguments():
    venv = v.DummyVecEnv([Strict])
    with pytest.raises(TypeError, match="make_vec_env"):
        VecMaskWrapper(Strict())
    with pytest.raises(TypeError, match="function"):
        VecMaskWrapper(venv, "action_mask")
    with pytest.raises(ValueError, match="on_forbidden is 'ignore'"):
        VecMaskWrapper(venv, on_forbidden="ignore")


def test_a_mask_fn_gets_the_envs_own_observations_or_is_refused():
    venv = v.DummyVecEnv([Strict] * 2)
    for key in ("rgb", "action_mask"):
        train(
            VecMaskWrapper(
                v.VecNormalize(Batched(terminal_infos=True), norm_obs_keys=["rgb"]), itemgetter(key)
            )
        )
    train(VecMaskWrapper(v.VecMonitor(v.VecNormalize(venv, norm_obs=False)), np.copy))
    for below in (v.VecNormalize(venv), v.VecNormalize(Batched()), v.VecMonitor(v.VecFrameStack(venv, 2))):
        with pytest.raises(MaskError, match="is below VecMaskWrapper"):
            VecMaskWrapper(below, np.copy)


def test_the_mask_of_one_env_does_not_hold_those_of_all():
    env = VecMaskWrapper(v.DummyVecEnv([Strict] * 3), np.copy)
    env.reset()
    assert all(method().base is None for method in env.get_attr("action_masks"))


@pytest.mark.parametrize(
    "space",
    [
        spaces.Discrete(3, start=-1),
        spaces.MultiDiscrete([2, 3], start=[0, 1]),
        spaces.MultiDiscrete([[2, 3], [3, 2]], start=[[1, 1], [0, 0]]),
        spaces.MultiBinary([2, 2]),
        spaces.MultiBinary([3]),
        spaces.MultiDiscrete([200, 100], np.uint8),
        spaces.MultiDiscrete([100, 100], np.int8, start=[1, 1]),
    ],
)
def test_a_refused_space_trains_with_the_fix_that_the_error_names(space):
    with pytest.raises(MaskError) as error:
        VecMaskWrapper(v.DummyVecEnv([partial(WithMethod, space)]))
    fix = str(error.value).partition("wrap each env in ")[2].partition(", and give")[0]
    env = eval(fix, vars(spaces) | {"gymnasium": gym, "env": WithMethod(space), "space": space})
    assert check_masks(env, steps=200).findings == []
    train(VecMaskWrapper(v.DummyVecEnv([lambda: env])))


@pytest.mark.parametrize(
    ("space", "says"),
    [
        (spaces.Box(0, 1), "continuous.*DiscretizeAction"),
        (spaces.Dict(a=spaces.Discrete(2)), "head of one MultiDiscrete"),
        (old_gym("Discrete", n=2), "old gym"),
    ],
)
def test_a_space_with_no_mask_is_refused_with_the_cause(space, says):
    venv = v.DummyVecEnv([Strict])
    venv.action_space = space
    for build in (lambda: VecMaskWrapper(venv), lambda: MaskedPolicy(spaces.Box(0, 1), space, lambda _: 0)):
        with pytest.raises(MaskError, match=says):
            build()


def test_a_mask_fn_written_for_action_masker_gets_a_note():
    env = VecMaskWrapper(v.DummyVecEnv([Strict]), lambda env: env.unwrapped.legal)
    env.reset()
    with pytest.raises(AttributeError, match="ActionMasker"):
        env.action_masks()
