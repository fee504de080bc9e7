"""The default optimiser must take the stock Adam's step, whatever has been done to the weights."""

import copy

import numpy as np
import pytest
import torch
from gymnasium import spaces
from gymnasium.wrappers import TransformObservation
from sb3_contrib import MaskablePPO
from stable_baselines3.common.torch_layers import FlattenExtractor
from torch import nn

from masktut import MaskedPolicy
from tests.tiny_envs import WithMethod

IMAGES = spaces.Box(0, 255, (3, 36, 36), np.uint8)


def model_for(policy=MaskedPolicy, **policy_kwargs):
    env = TransformObservation(WithMethod(), lambda _: IMAGES.sample(), IMAGES)
    return MaskablePPO(policy, env, n_steps=8, batch_size=8, n_epochs=1, seed=0, policy_kwargs=policy_kwargs)


def assert_steps_like_the_stock_adam(policy):
    weights = list(policy.parameters())
    twins = [nn.Parameter(weight.detach().clone()) for weight in weights]
    stock = torch.optim.Adam(twins, lr=policy.optimizer.param_groups[0]["lr"], eps=1e-5)
    for weight, twin in zip(weights, twins, strict=True):
        weight.grad = torch.randn_like(weight)
        twin.grad, stock.state[twin] = weight.grad.clone(), copy.deepcopy(policy.optimizer.state[weight])
    policy.optimizer.step()
    stock.step()
    torch.testing.assert_close(weights, twins, atol=1e-6, rtol=0)


def channels_last(model):
    model.policy.to(memory_format=torch.channels_last)
    return model


def test_a_plain_model_stays_fused():
    policy = model_for().learn(8).policy
    assert_steps_like_the_stock_adam(policy)
    assert policy.optimizer.param_groups[0]["fused"]


@pytest.mark.parametrize("saved_as_fused", [False, True])
def test_a_channels_last_model_that_was_saved_and_loaded(tmp_path, saved_as_fused):
    model = channels_last(model_for()).learn(8)
    model.policy.optimizer.param_groups[0]["fused"] |= saved_as_fused  # as earlier releases left it
    model.save(tmp_path / "model")
    assert_steps_like_the_stock_adam(MaskablePPO.load(tmp_path / "model").policy)


@pytest.mark.parametrize("duplicate", [lambda policy: policy, copy.deepcopy])
def test_a_model_that_becomes_channels_last_part_way(duplicate):
    policy = duplicate(model_for().learn(8).policy)
    assert_steps_like_the_stock_adam(policy.to(memory_format=torch.channels_last))


def test_a_subclass_that_builds_its_optimiser_again():
    class Rebuilt(MaskedPolicy):
        def __init__(self, *args, **kwargs):
            super().__init__(*args, **kwargs)
            self.optimizer = self.optimizer_class(self.parameters(), **self.optimizer_kwargs)

    assert_steps_like_the_stock_adam(channels_last(model_for(Rebuilt).learn(8)).policy)


def test_complex_weights():
    class Complex(FlattenExtractor):
        def __init__(self, space):
            super().__init__(space)
            self.turn = nn.Parameter(torch.ones(1, dtype=torch.complex64))

        def forward(self, observations):
            return (super().forward(observations) * self.turn).real

    assert_steps_like_the_stock_adam(model_for(features_extractor_class=Complex).learn(8).policy)
