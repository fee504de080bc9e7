"""What holds for every algorithm that takes its mask from the observation."""

import subprocess
import sys
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import spaces
from gymnasium.wrappers import (
    FilterObservation,
    FlattenObservation,
    FrameStackObservation,
    TransformObservation,
)
from stable_baselines3 import DQN, PPO
from stable_baselines3.common import vec_env as v
from stable_baselines3.common.callbacks import EvalCallback
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor, CombinedExtractor, FlattenExtractor

from masktut import EmptyMaskError, ForbiddenActionError, MaskError, MaskInObservation
from tests.checkout import ROOT
from tests.sb3.observed import ACTIONS, ALGORITHMS, OBSERVATIONS, make_env, make_envs, make_model
from tests.tiny_envs import Strict, WithInfo

pytestmark = pytest.mark.filterwarnings("ignore:Training and eval env are not of the same type")
each_algorithm = pytest.mark.parametrize("name", ALGORITHMS)
CASES = [
    (name, actions, observations)
    for name in ALGORITHMS
    for actions in (["discrete"] if name == "DQN" else ACTIONS)
    for observations in OBSERVATIONS
]


def train_and_evaluate(model, eval_envs):
    before = model.policy.parameters_to_vector()
    callback = EvalCallback(eval_envs, eval_freq=8, n_eval_episodes=2, verbose=0)
    after = model.learn(32, callback=callback).policy.parameters_to_vector()
    assert np.isfinite(after).all()
    assert (before != after).any()
    assert callback.last_mean_reward >= 0
    _, lengths = evaluate_policy(model, eval_envs, 4, deterministic=False, return_episode_rewards=True)
    assert set(lengths) == {3, 4}  # terminated, and truncated


@pytest.mark.parametrize("algorithm", [PPO, DQN])
def test_a_stock_policy_is_refused(algorithm):
    with pytest.raises(ForbiddenActionError, match=rf"{algorithm.__name__}.*SelfMaskingPolicy"):
        algorithm("MultiInputPolicy", make_envs(), seed=0).learn(32)


@each_algorithm
def test_a_misspelt_on_forbidden_is_refused(name):
    with pytest.raises(ValueError, match="on_forbidden is 'warn'"):
        make_model(name, policy_kwargs={"on_forbidden": "warn"})


@pytest.mark.parametrize(("name", "actions", "observations"), CASES)
def test_no_illegal_action_in_training_or_evaluation(name, actions, observations):
    eval_envs = make_envs(actions, observations)
    if observations in ("image", "dict"):
        eval_envs = v.VecTransposeImage(eval_envs)
    train_and_evaluate(make_model(name, make_envs(actions, observations)), eval_envs)


@pytest.mark.parametrize(
    ("actions", "observations"), [("discrete", "dict"), ("heads", "number"), ("bits", "image")]
)
def test_no_illegal_action_in_subprocesses(actions, observations):
    # Workers are slow to start, so one pool serves every algorithm.
    envs = make_envs(actions, observations, vec_env=v.SubprocVecEnv)
    try:
        for name in [name for name, *kinds in CASES if kinds == [actions, observations]]:
            model = make_model(name, envs).learn(32)
            assert len(evaluate_policy(model, envs, 4, return_episode_rewards=True)[0]) == 4
    finally:
        envs.close()


LOAD = """
import sys
from stable_baselines3.common.evaluation import evaluate_policy
from tests.sb3.observed import ALGORITHMS, make_envs
for path in sys.argv[1:]:
    name, *kinds = path.removesuffix(".zip").split("@")[1:]
    model = ALGORITHMS[name][0].load(path, make_envs(*kinds), device="cpu")
    print(model.policy.parameters_to_vector().sum())
    evaluate_policy(model.learn(16, reset_num_timesteps=False), make_envs(*kinds), 2)
"""


def test_each_loads_in_a_new_process_and_trains_on(tmp_path):
    paths, sums = [], []
    for name, *kinds in CASES:
        model = make_model(name, make_envs(*kinds)).learn(16)
        paths.append(tmp_path / f"@{name}@{'@'.join(kinds)}.zip")
        model.save(paths[-1])
        sums.append(str(model.policy.parameters_to_vector().sum()))
    assert subprocess.check_output([sys.executable, "-c", LOAD, *paths], text=True, cwd=ROOT).split() == sums


@each_algorithm
def test_the_policy_alone_keeps_its_settings(tmp_path, name):
    saved = make_model(name, policy_kwargs={"on_empty": "first", "mask_as_input": True}).policy
    saved.save(tmp_path / "policy.pt")
    policy = type(saved).load(tmp_path / "policy.pt")
    torch.testing.assert_close(policy.state_dict(), saved.state_dict())
    assert policy.predict({"observation": np.zeros(4), "action_mask": np.zeros(5)})[0] == 0


@each_algorithm
def test_no_mask_is_kept_between_calls(name):
    model = make_model(name).learn(16)
    for deterministic in (False, True):
        for only, mask in enumerate(np.eye(5)):
            observation = {"observation": np.zeros(4), "action_mask": mask}
            action, _ = model.predict(observation, deterministic=deterministic)
            assert (action.shape, action) == ((), only)
    with pytest.raises(EmptyMaskError):
        model.predict(observation | {"action_mask": np.zeros(5)}, deterministic=True)


@each_algorithm
@pytest.mark.parametrize("observations", ["vector", "dict"])
@pytest.mark.parametrize("mask_as_input", [False, True])
def test_what_a_users_own_features_extractor_sees(name, observations, mask_as_input):
    seen = []

    def keys(value):
        return list(value) if isinstance(value, dict | spaces.Dict) else None

    class Own(BaseFeaturesExtractor):
        def __init__(self, space):
            super().__init__(space, 1)
            seen.append(keys(space))

        def forward(self, batch):
            seen.append(keys(batch))
            return torch.ones(len(batch[seen[-1][0]] if seen[-1] else batch), 1)

    kwargs = {"features_extractor_class": Own, "mask_as_input": mask_as_input}
    make_model(name, make_envs("discrete", observations), kwargs).learn(16)
    expected = keys(OBSERVATIONS[observations])
    if mask_as_input:
        expected = [*(expected or ["observation"]), "action_mask"]
    assert all(each == expected for each in seen)


def with_own_key(space=None, key="action_mask", mask_space=None):
    """As PettingZoo's games have it, with a mask of zeros when the game is over."""
    env = Strict(space)
    parts = spaces.Dict({"observation": spaces.Box(0, 1), key: mask_space or env.observation_space})
    return TransformObservation(
        env, lambda flags: {"observation": np.zeros(1, np.float32), key: flags * (env.time < 3)}, parts
    )


def as_a_board():
    env = with_own_key(spaces.Discrete(4))
    space = spaces.Dict(dict(env.observation_space) | {"action_mask": spaces.Box(0, 1, (2, 2))})
    return TransformObservation(
        env, lambda obs: obs | {"action_mask": obs["action_mask"].reshape(2, 2)}, space
    )


@each_algorithm
def test_an_env_with_that_key_needs_no_wrapper(name):
    model = make_model(name, v.DummyVecEnv([with_own_key] * 2)).learn(64)
    assert np.isfinite(model.policy.parameters_to_vector()).all()


@each_algorithm
@pytest.mark.parametrize(
    ("make", "says"),
    [
        (WithInfo, "is a Box.*MaskInObservation"),
        (partial(with_own_key, key="mask"), "has the keys.*mask_fn"),
        (lambda: FlattenObservation(make_env()), "around that too"),
        (lambda: FrameStackObservation(make_env(), 2), r"shape \(2, 5\).*stack them before"),
        (lambda: v.VecFrameStack(v.DummyVecEnv([with_own_key]), 2), r"shape \(10,\).*stack them before"),
        (lambda: v.VecNormalize(v.DummyVecEnv([with_own_key] * 2)), "norm_obs_keys"),
        (lambda: v.VecNormalize(v.DummyVecEnv([with_own_key])), "norm_obs_keys"),
        (as_a_board, r"shape \(2, 2\).*Flatten it"),
    ],
)
def test_a_mask_that_is_missing_stacked_or_normalised_is_refused_with_the_fix(name, make, says):
    with pytest.raises(MaskError, match=says):
        make_model(name, make()).learn(16)


@each_algorithm
def test_those_fixes_work(name):
    stacked = v.DummyVecEnv([lambda: MaskInObservation(FrameStackObservation(WithInfo(), 3))] * 2)
    renamed = MaskInObservation(with_own_key(key="mask"), lambda batch: batch["mask"])
    board = MaskInObservation(as_a_board(), lambda obs: obs["action_mask"].reshape(1, -1))
    own = MaskInObservation(FrameStackObservation(with_own_key(), 3), lambda obs: obs["action_mask"][:, -1])
    flat = MaskInObservation(FlattenObservation(MaskInObservation(with_own_key())))
    for envs in (v.VecNormalize(stacked, norm_obs_keys=["observation"]), renamed, board, own, flat):
        assert make_model(name, envs).learn(32).num_timesteps >= 32


@each_algorithm
@pytest.mark.parametrize("deterministic", [False, True])
def test_predict_refuses_an_observation_with_no_mask(name, deterministic):
    model = make_model(name)
    model.exploration_rate = 1
    for observation in (np.zeros(4), {"observation": np.zeros(4)}):
        with pytest.raises(MaskError, match='no "action_mask"'):
            model.predict(observation, deterministic=deterministic)
    with pytest.raises((MaskError, RuntimeError), match=r"4 observations|shape"):
        model.predict(
            {"observation": np.zeros((4, 4)), "action_mask": np.ones(5)}, deterministic=deterministic
        )


def test_a_space_that_stable_baselines_gets_wrong_is_refused():
    for name in ALGORITHMS:
        with pytest.raises(MaskError, match="TransformAction"):
            make_model(name, MaskInObservation(WithInfo(gym.spaces.Discrete(3, start=1))))


@each_algorithm
def test_a_lone_key_named_observation_is_a_dict_only_for_an_extractor_of_dicts(name):
    own = TransformObservation(
        WithInfo(), lambda flags: {"observation": flags}, spaces.Dict(observation=spaces.Box(0, 1, (5,)))
    )
    for env, kwargs, kind in [
        (MaskInObservation(own), {}, spaces.Box),
        (FilterObservation(MaskInObservation(own), ["observation", "action_mask"]), {}, spaces.Box),
        (
            with_own_key(),
            {"features_extractor_class": partial(CombinedExtractor, cnn_output_dim=4)},
            spaces.Dict,
        ),
        (with_own_key(), {"features_extractor_class": partial(FlattenExtractor)}, spaces.Box),
        (with_own_key(), {"features_extractor_class": CombinedExtractor}, spaces.Dict),
        (with_own_key(), {}, spaces.Box),
        (MaskInObservation(with_own_key()), {}, spaces.Box),
    ]:
        assert type(make_model(name, env, kwargs).learn(16).policy.network_input) is kind


@each_algorithm
@pytest.mark.parametrize("mask_as_input", [False, True])
def test_an_image_too_small_for_the_cnn_is_flattened(name, mask_as_input):
    image = spaces.Box(0, 255, (7, 7, 3), np.uint8)
    env = MaskInObservation(TransformObservation(WithInfo(), lambda _: image.sample(), image))
    policy = make_model(name, env, {"mask_as_input": mask_as_input}).learn(16).policy
    assert policy.make_features_extractor().features_dim == 147 + 5 * mask_as_input
