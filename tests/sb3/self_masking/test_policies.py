import numpy as np
import pytest
import torch
from gymnasium.vector.utils import batch_space
from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy
from sb3_contrib.common.recurrent.type_aliases import RNNStates
from stable_baselines3.common.distributions import kl_divergence
from torch.testing import assert_close

from masktut import (
    ForbiddenActionError,
    MaskedMultiCategorical,
    MaskedPolicy,
    SelfMaskingLstmPolicy,
    SelfMaskingPolicy,
)
from tests.sb3.observed import ACTIONS, OBSERVATIONS, make_env, make_envs, make_model

CRITICS = [{}, {"enable_critic_lstm": False}, {"enable_critic_lstm": False, "shared_lstm": True}]


def twins(env, ours, other, **settings):
    """Our policy for the env, and another that gets the same seed and the bare observation."""
    policies = []
    for kind, space in ((ours, env.observation_space), (other, env.env.observation_space)):
        torch.manual_seed(0)
        policies.append(kind(space, env.action_space, lambda _: 1e-3, ortho_init=False, **settings))
    assert_close(*(policy.state_dict() for policy in policies), rtol=0, atol=0)
    return policies


@pytest.mark.parametrize("shared", [True, False])
@pytest.mark.parametrize("actions", ACTIONS)
@pytest.mark.parametrize("observations", ["vector", "number"])
def test_agrees_with_masked_policy(actions, observations, shared):
    env = make_env(actions, observations)
    ours, other = twins(env, SelfMaskingPolicy, MaskedPolicy, share_features_extractor=shared)
    masks = np.array([env.reset(seed=i)[0]["action_mask"] for i in range(6)])
    bare = batch_space(OBSERVATIONS[observations], 6).sample()
    inputs = {
        ours: (ours.obs_to_tensor({"observation": bare, "action_mask": masks})[0], {}),
        other: (other.obs_to_tensor(bare)[0], {"action_masks": masks}),
    }
    results = []
    for policy, (batch, extra) in inputs.items():
        torch.manual_seed(0)
        acted = policy(batch, **extra)
        scored = policy.evaluate_actions(batch, acted[0], **extra)
        sum(part.sum() for part in scored).backward()
        policy.optimizer.step()
        probs = policy.get_distribution(batch, **extra).distribution.probs
        results.append((acted, scored, probs, policy.predict_values(batch), policy.state_dict()))
    assert_close(*results)


@pytest.mark.parametrize("observations", ["image", "dict"])
def test_the_weights_are_those_of_masked_policy_on_the_bare_env(observations):
    ours = make_model("PPO", make_envs("heads", observations)).policy
    other = MaskedPolicy(ours.network_input, ours.action_space, lambda _: 0, net_arch=[8])
    other.load_state_dict(ours.state_dict())
    assert "cnn" in " ".join(other.state_dict())
    observation = make_env("heads", observations).reset(seed=0)[0]
    mask = observation.pop("action_mask")
    batch = ours.obs_to_tensor(observation | {"action_mask": mask})[0]
    bare = other.obs_to_tensor(observation.get("observation", observation))[0]
    assert_close(ours(batch, True), other(bare, True, mask))


@pytest.mark.parametrize("critic", CRITICS)
def test_with_everything_allowed_the_lstm_is_the_stock_one(critic):
    ours, stock = twins(
        make_env(), SelfMaskingLstmPolicy, RecurrentActorCriticPolicy, lstm_hidden_size=4, **critic
    )
    bare, starts = torch.rand(6, 4), torch.tensor([0.0, 0, 1, 1, 0, 0])
    states = RNNStates(*(tuple(torch.rand(2, 1, 2, 4)) for _ in range(2)))
    results = []
    for policy, batch in ((ours, {"observation": bare, "action_mask": torch.ones(6, 5)}), (stock, bare)):
        acted = policy(batch, states, starts, deterministic=True)
        scored = policy.evaluate_actions(batch, acted[0], states, starts)
        sum(part.sum() for part in scored).backward()
        results.append((acted, scored, [weight.grad for weight in policy.parameters()]))
    assert_close(*results)


@pytest.mark.parametrize("actions", ACTIONS)
@pytest.mark.parametrize("name", ["PPO", "RecurrentPPO"])
def test_ppos_first_ratio_is_one(name, actions):
    model = make_model(name, make_envs(actions), {"ortho_init": False}, n_steps=16, learning_rate=0).learn(32)
    for batch in model.rollout_buffer.get(32):
        memory, real = (), slice(None)
        if name == "RecurrentPPO":
            memory, real = (batch.lstm_states, batch.episode_starts), batch.mask > 0
            assert not real.all()  # some rows are padding
        log_prob = model.policy.evaluate_actions(batch.observations, batch.actions, *memory)[1]
        assert log_prob.isfinite().all()
        assert log_prob[real].min() < -0.5
        assert (log_prob - batch.old_log_prob)[real].abs().max() < 1e-5


def test_trpo_keeps_to_its_trust_region():
    model = make_model("TRPO", make_envs("heads"), target_kl=0.005, n_steps=32, cg_max_steps=10)
    old = make_model("TRPO", make_envs("heads")).policy
    batch = next(model.learn(64).rollout_buffer.get()).observations
    assert (
        0.001
        < kl_divergence(model.policy.get_distribution(batch), old.get_distribution(batch)).mean()
        < 0.005
    )


def test_a_subclass_changes_the_distribution_in_one_place():
    class Uniform(SelfMaskingPolicy):
        def make_distribution(self, logits, masks):
            return MaskedMultiCategorical(0 * logits, 5, masks)

    policy = Uniform(make_env().observation_space, ACTIONS["discrete"], lambda _: 0, ortho_init=False)
    batch = {"observation": torch.rand(1, 4), "action_mask": torch.tensor([[1, 0, 0, 1, 0]])}
    actions, _, acting = policy(batch)
    others = policy.evaluate_actions(batch, actions)[1], policy.get_distribution(batch).log_prob(actions)
    assert torch.cat([acting, *others]).exp().tolist() == pytest.approx([0.5] * 3)


@pytest.mark.parametrize("name", ["PPO", "RecurrentPPO"])
def test_a_forbidden_label_is_refused_unless_allowed(name):
    batch = {"observation": torch.zeros(2, 4), "action_mask": torch.eye(5)[:2]}
    memory = (torch.zeros(1, 2, 4),) * 2
    more = (RNNStates(memory, memory), torch.zeros(2)) if name == "RecurrentPPO" else ()
    with pytest.raises(ForbiddenActionError, match="forbids, in row 1"):
        make_model(name).policy.evaluate_actions(batch, torch.tensor([0, 0]), *more)
    allowing = make_model(name, policy_kwargs={"on_forbidden": "allow"}).policy
    assert allowing.evaluate_actions(batch, torch.tensor([0, 0]), *more)[1].tolist() == [0, -torch.inf]
