from functools import partial

import numpy as np
import pytest
import torch
from gymnasium import spaces
from gymnasium.vector.utils import batch_space
from gymnasium.wrappers import TransformObservation
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import DummyVecEnv
from torch.testing import assert_close

from masktut import (
    EmptyMaskError,
    ForbiddenActionError,
    MaskedMultiCategorical,
    MaskedPolicy,
    MaskError,
    VecMaskWrapper,
)
from tests.tiny_envs import Strict, WithMethod

ACTIONS = [spaces.Discrete(5), spaces.MultiDiscrete([5, 3]), spaces.MultiBinary(3)]
OBSERVATIONS = [
    ("MlpPolicy", spaces.Box(0, 1, (4,))),
    ("MlpPolicy", spaces.Box(0, 255, (2, 6, 7), np.uint8)),
    ("CnnPolicy", spaces.Box(0, 255, (1, 36, 36), np.uint8)),
    ("MultiInputPolicy", spaces.Dict(a=spaces.Discrete(3), b=spaces.Box(0, 1, (2,)))),
]


def model_for(space=None, **policy_kwargs):
    env = DummyVecEnv([partial(WithMethod, space)] * 2)
    return MaskablePPO(MaskedPolicy, env, n_steps=16, batch_size=16, seed=0, policy_kwargs=policy_kwargs)


@pytest.mark.parametrize("action_space", ACTIONS)
@pytest.mark.parametrize(("name", "observation_space"), OBSERVATIONS)
def test_agrees_with_the_stock_policy(action_space, name, observation_space):
    policies = []
    for kind in (MaskedPolicy, MaskablePPO.policy_aliases[name]):
        torch.manual_seed(0)
        policies.append(kind(observation_space, action_space, lambda _: 1e-3, ortho_init=False))
    ours, stock = policies
    assert_close(ours.state_dict(), stock.state_dict(), rtol=0, atol=0)

    batch = batch_space(observation_space, 6)
    batch.seed(0)
    observations = ours.obs_to_tensor(batch.sample())[0]
    masks = torch.tensor(np.array([Strict(action_space).reset(seed=i)[0] for i in range(6)]))
    actions = ours(observations, action_masks=masks.numpy())[0].float()  # as the rollout buffer holds them

    def results(policy):
        values, log_prob, entropy = policy.evaluate_actions(observations, actions, masks)
        (values.sum() + log_prob.sum() + entropy.sum()).backward()
        pi = policy.get_distribution(observations, masks)
        probs = [head.probs for head in getattr(pi, "distributions", None) or [pi.distribution]]
        mode, unmasked = pi.mode(), policy.get_distribution(observations).entropy()
        return values, log_prob, entropy, probs, mode, unmasked, [p.grad for p in policy.parameters()]

    assert_close(results(ours), results(stock))
    for policy in policies:
        policy.optimizer.step()
    assert_close(ours.state_dict(), stock.state_dict(), atol=1e-4, rtol=0)  # a tenth of the step size


@pytest.mark.parametrize("space", ACTIONS)
def test_trains_with_no_illegal_action(space):
    assert model_for(space).learn(96).num_timesteps == 96


def test_channel_last_images_get_the_cnn():
    env = TransformObservation(
        WithMethod(), lambda obs: np.zeros((40, 40, 3), np.uint8), spaces.Box(0, 255, (40, 40, 3), np.uint8)
    )
    model = MaskablePPO(MaskedPolicy, VecMaskWrapper(DummyVecEnv([lambda: env])), n_steps=8, batch_size=8)
    assert type(model.learn(8).policy.features_extractor).__name__ == "NatureCNN"


def test_images_that_are_normalised_already_get_the_cnn():
    policy = MaskedPolicy(spaces.Box(0, 1, (3, 40, 40)), ACTIONS[0], lambda _: 1e-3, normalize_images=False)
    assert type(policy.features_extractor).__name__ == "NatureCNN"


def test_predict_checks_its_masks():
    model, observation = model_for(spaces.MultiDiscrete([2, 2])), np.zeros(4)
    assert model.predict(observation, action_masks=([0, 1], [1, 0]))[0].tolist() == [1, 0]
    with pytest.raises(MaskError, match="joint action"):
        model.predict(observation, action_masks=np.eye(2))
    with pytest.raises(MaskError, match="normalised"):
        model.predict(observation, action_masks=np.full((1, 4), 0.5))
    with pytest.raises(MaskError, match="3 observations"):
        model.predict(np.zeros((3, 4)), action_masks=np.ones(4))
    with pytest.raises(EmptyMaskError, match="head 1"):
        model.predict(observation, action_masks=[1, 1, 0, 0])
    with pytest.raises(MaskError, match="TransformAction"):
        model_for(spaces.Discrete(3, start=-1))


def test_a_subclass_changes_the_distribution_in_one_place():
    class FirstHeadOnly(MaskedMultiCategorical):
        def log_prob(self, value):
            return self.log_prob_per_head(value)[..., 0]

    class Subclass(MaskedPolicy):
        def make_distribution(self, logits, masks):
            assert (masks.dtype, masks.shape) == (torch.bool, logits.shape)
            return FirstHeadOnly(torch.zeros_like(logits), self.heads.nvec, masks)

    policy = Subclass(spaces.Box(0, 1), ACTIONS[1], lambda _: 1e-3)
    observations = torch.zeros(1, 1)
    for masks, choices in [(([1, 0, 0, 1, 0], [1, 1, 1]), 2), (None, 5)]:
        actions, _, acting = policy(observations, action_masks=masks)
        learning = policy.evaluate_actions(observations, actions, masks)[1]
        asked = policy.get_distribution(observations, masks).log_prob(actions)
        assert type(policy.action_dist.proba_distribution(torch.zeros(1, 8)).distribution) is FirstHeadOnly
        assert torch.cat([acting, learning, asked]).exp().tolist() == pytest.approx([1 / choices] * 3)


def test_predict_refuses_to_go_without_masks_unless_allowed(tmp_path):
    model = model_for().learn(32)
    for _ in range(2):
        with pytest.raises(MaskError, match="predict got no action_masks"):
            model.predict(np.zeros(5))
    model.policy.on_forbidden = "allow"
    model_for(on_forbidden="allow").save(tmp_path / "model")
    model.policy.save(tmp_path / "policy")
    for agent in (model, MaskablePPO.load(tmp_path / "model"), MaskedPolicy.load(tmp_path / "policy")):
        assert set(agent.predict(np.zeros((200, 5)))[0]) == set(range(5))


def test_a_forbidden_label_is_refused_unless_allowed():
    masks, labels = torch.eye(5)[:2], torch.tensor([0, 0])
    with pytest.raises(ForbiddenActionError, match="forbids, in row 1"):
        model_for().policy.evaluate_actions(masks, labels, masks)
    allowing = model_for(on_forbidden="allow").policy
    assert allowing.evaluate_actions(masks, labels, masks)[1].tolist() == [0, -np.inf]


def test_training_with_use_masking_off_is_explicit_enough_for_the_policy():
    model = MaskablePPO(MaskedPolicy, "CartPole-v1", n_steps=16, batch_size=16)
    assert model.learn(16, use_masking=False).num_timesteps == 16


def test_an_observation_with_no_fixed_size_is_named():
    graph = spaces.Graph(spaces.Box(0, 1, (2,)), None)
    for space in (graph, spaces.Dict(roads=graph)):
        with pytest.raises(MaskError, match=r"Graph space.*Box arrays"):
            MaskedPolicy(space, spaces.Discrete(2), lambda _: 0)


def test_a_spare_axis_in_each_envs_mask_is_named():
    class Spare(WithMethod):
        def action_masks(self):
            return self.legal[None]

    for count in (1, 2):
        with pytest.raises(MaskError, match=r"spare axis, \(1, 5\).*mask.ravel"):
            MaskablePPO(MaskedPolicy, DummyVecEnv([Spare] * count)).learn(1)
    with pytest.raises(MaskError, match="Drop the leading axis"):
        MaskablePPO(MaskedPolicy, VecMaskWrapper(DummyVecEnv([Spare]))).learn(1)


def test_action_dist_says_what_to_call():
    policy = model_for().learn(32).policy
    for name in ("distribution", "distributions"):
        with pytest.raises(AttributeError, match="get_distribution") as error:
            getattr(policy.action_dist, name)
    names = {"policy": policy, "observations": np.zeros(5), "masks": [0, 0, 1, 0, 0]}
    assert eval(str(error.value).partition(" with ")[2].rstrip("."), names).mode == 2


def test_another_algorithm_is_pointed_to_the_policy_for_it():
    with pytest.raises(TypeError, match="SelfMaskingPolicy"):
        PPO(MaskedPolicy, WithMethod())
