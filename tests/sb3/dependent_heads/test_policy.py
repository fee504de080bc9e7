import itertools
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import spaces
from sb3_contrib import TRPO
from scipy.stats import chisquare
from stable_baselines3 import A2C, PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv

from masktut import (
    DependentHeadsPolicy,
    EmptyMaskError,
    ForbiddenActionError,
    MaskError,
    MaskInObservation,
    exportable,
)
from masktut.lessons.envs.picks import ManyPicks, best_expected
from tests.checkout import ROOT
from tests.dependent import Shop, in_stock_and_new, mixes_its_rows, only_new

STOCK = torch.tensor([1.0, 0, 1, 1, 1])
LEGAL = torch.tensor(list(itertools.permutations([0, 2, 3, 4], 3)))


def policy_for(rule=in_stock_and_new, actions=Shop.action_space, **kwargs):
    """With weights large enough that no head is even, and that the earlier choices count."""
    torch.manual_seed(0)
    policy = DependentHeadsPolicy(Shop.observation_space, actions, lambda _: 0.01, head_mask=rule, **kwargs)
    for layer in (policy.action_net, policy.context_out):
        torch.nn.init.normal_(layer.weight, std=0.1)
    return policy


def scores(policy, actions):
    return policy.evaluate_actions(STOCK.expand(len(actions), 5), actions)[1:]


def model_for(env, rule=in_stock_and_new, algorithm=PPO, **kwargs):
    kwargs = {"n_steps": 32} | ({"batch_size": 32, "n_epochs": 2} if algorithm is PPO else {}) | kwargs
    return algorithm(
        DependentHeadsPolicy, env, policy_kwargs={"head_mask": rule}, seed=0, device="cpu", **kwargs
    )


def test_the_legal_actions_share_all_the_probability_and_are_drawn_by_it():
    policy = policy_for()
    probs = scores(policy, LEGAL)[0].exp().detach().double()
    assert probs.sum() == pytest.approx(1, abs=1e-5)
    drawn, counts = policy(STOCK.expand(20_000, 5))[0].unique(dim=0, return_counts=True)
    assert torch.equal(drawn, LEGAL)
    assert chisquare(counts, probs / probs.sum() * 20_000).pvalue > 1e-4


@pytest.mark.parametrize("deterministic", [False, True])
@pytest.mark.parametrize(
    "network", [{}, {"net_arch": []}, {"share_features_extractor": False, "choice_dim": 3}]
)
def test_acting_and_updating_agree(deterministic, network):
    policy, observations = policy_for(**network), torch.as_tensor(make_vec_env(Shop, 64, seed=0).reset())
    before = observations.clone()
    actions, values, log_prob = policy(observations, deterministic)
    # The buffer may hand actions back as floats.
    torch.testing.assert_close(policy.evaluate_actions(observations, actions.float())[:2], (values, log_prob))
    assert torch.equal(observations, before)


def test_greedy_play_takes_each_heads_likeliest_choice_in_turn():
    policy = policy_for()
    probs, paths = scores(policy, LEGAL)[0].exp().detach(), LEGAL
    for head in range(3):
        keep = paths[:, head] == paths[:, head].bincount(probs).argmax()
        probs, paths = probs[keep], paths[keep]
    assert policy.predict(STOCK.numpy(), deterministic=True)[0].tolist() == paths[0].tolist()


def wait_or_move(observations, earlier):
    if earlier.shape[1] == 0:
        return np.ones((len(earlier), 2))
    return (earlier == 1) | (np.arange(3) == 2)


def test_an_unused_head_adds_nothing():
    policy = policy_for(wait_or_move, spaces.MultiDiscrete([2, 3]))
    probs = scores(policy, torch.tensor([[0, 2], [1, 0], [1, 1], [1, 2]]))[0].exp()
    log_prob, entropy = scores(policy, torch.tensor([[0, 2]]))
    first_head = torch.stack([probs[0], probs[1:].sum()])
    assert first_head.sum().item() == pytest.approx(1)
    torch.testing.assert_close(entropy[0], torch.special.entr(first_head).sum())
    (log_prob + entropy).sum().backward()
    assert policy.action_net.bias.grad.count_nonzero() == 2


def test_the_entropy_and_its_gradient_are_right_on_average():
    policy = policy_for(wait_or_move, spaces.MultiDiscrete([2, 3]))
    actions = torch.tensor([[0, 2], [1, 0], [1, 1], [1, 2]])
    probs = scores(policy, actions)[0].exp()
    exact = torch.special.entr(probs).sum()
    # A batch that holds each action in proportion to its probability.
    estimate = scores(policy, actions.repeat_interleave((20_000 * probs).round().long(), dim=0))[1].mean()
    found, expected = (torch.autograd.grad(value, policy.action_net.bias)[0] for value in (estimate, exact))
    torch.testing.assert_close(estimate, exact, atol=1e-3, rtol=0)
    torch.testing.assert_close(found, expected, atol=1e-3, rtol=0)


class Echo(gym.Env):
    """Pays if the second choice is the first plus the observation, modulo 2."""

    observation_space, action_space = spaces.Discrete(2), spaces.MultiDiscrete([2, 2])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.bit = int(self.np_random.integers(2))
        return self.bit, {}

    def step(self, action):
        return self.bit, float(action[1] == action[0] ^ self.bit), True, False, {}


def test_a_later_head_learns_from_an_earlier_choice_and_the_observation_together():
    def anything(observations, earlier):
        assert observations.shape == (len(earlier),)
        assert (observations.dtype, earlier.dtype) == (np.int64, np.int64)
        return np.ones((len(earlier), 2), dtype=bool)

    # The bonus keeps both first choices in play. Independent heads would have to give one up to score.
    settings = {"n_steps": 16, "batch_size": 256, "n_epochs": 4, "learning_rate": 3e-3, "ent_coef": 0.2}
    model = model_for(make_vec_env(Echo, 32), anything, normalize_advantage=False, **settings).learn(8192)
    bits = np.arange(2000) % 2
    first, second = model.predict(bits)[0].T
    assert np.mean(second == first ^ bits) > 0.9
    assert all(0.2 < first[bits == bit].mean() < 0.8 for bit in (0, 1))


@pytest.mark.slow
def test_five_different_items_of_twenty():
    def all_different(values, earlier):
        return (earlier[:, :, None] != np.arange(20)).all(axis=1)

    settings = {"n_steps": 8, "batch_size": 512, "n_epochs": 4, "learning_rate": lambda left: 0.01 * left}
    model = model_for(ManyPicks(128), all_different, **settings).learn(81_920)
    values = np.random.default_rng(0).random((20_000, 20), dtype=np.float32)
    actions, _ = model.predict(values, deterministic=True)
    assert np.diff(np.sort(actions)).all()
    assert np.take_along_axis(values, actions, axis=1).sum(axis=1).mean() > 0.97 * best_expected()


def test_weights_grow_with_the_sum_of_the_sizes():
    def weights(heads):
        policy = policy_for(actions=spaces.MultiDiscrete([100] * heads))
        return sum(weight.numel() for weight in policy.parameters())

    assert weights(20) - weights(10) == 10 * (weights(2) - weights(1))


@pytest.mark.parametrize(
    ("algorithm", "vec_env"), [(PPO, DummyVecEnv), (A2C, DummyVecEnv), (PPO, SubprocVecEnv)]
)
def test_trains_and_evaluates_on_a_strict_env(algorithm, vec_env):
    options = {"start_method": "fork"} if vec_env is SubprocVecEnv else {}
    envs = make_vec_env(Shop, 2, vec_env_cls=vec_env, vec_env_kwargs=options)
    model = model_for(envs, algorithm=algorithm)
    before = [weight.clone() for weight in model.policy.parameters()]
    assert evaluate_policy(model.learn(128), envs)[0] > 0
    assert not any(map(torch.equal, before, model.policy.parameters()))
    envs.close()


@pytest.mark.parametrize("space", [spaces.Discrete(2), spaces.MultiBinary(3), spaces.MultiDiscrete([2])])
def test_other_action_spaces(space):
    def alternating(observations, earlier):
        return np.tile(np.arange(2) != earlier.shape[1] % 2, (len(earlier), 1))

    env = gym.wrappers.TransformAction(Echo(), lambda action: [0, 0], space)
    action, _ = model_for(env, alternating).learn(64).predict(0)
    assert action.shape == space.shape
    assert action.ravel().tolist() == [1, 0, 1][: action.size]


LOAD = """
import sys
from stable_baselines3 import PPO
from tests.dependent import Shop
model = PPO.load(sys.argv[1], Shop(), device="cpu")
print(*model.predict([1, 0, 1, 1, 1], deterministic=True)[0])
model.learn(64)
"""


def test_a_saved_model_keeps_its_rule_in_a_new_process(tmp_path):
    model = model_for(Shop(), lambda stock, earlier: (stock > 0) & (earlier[..., None] != range(5)).all(1))
    model.learn(64).save(tmp_path / "model")
    printed = subprocess.check_output([sys.executable, "-c", LOAD, tmp_path / "model"], text=True, cwd=ROOT)
    assert printed.split() == list(map(str, model.predict(STOCK.numpy(), deterministic=True)[0]))


def test_a_policy_saved_by_itself_keeps_its_rule(tmp_path):
    policy = policy_for(choice_dim=7, share_features_extractor=False)
    policy.save(tmp_path / "policy")
    loaded = DependentHeadsPolicy.load(tmp_path / "policy", device="cpu")
    torch.testing.assert_close(scores(loaded, LEGAL), scores(policy, LEGAL))


@pytest.mark.parametrize(
    ("result", "error", "said"),
    [
        (lambda mask: mask & False, EmptyMaskError, "allows nothing"),
        (lambda mask: mask[0], MaskError, r"shape \(5,\).*needs \(2, 5\)"),
        (lambda mask: mask.T, MaskError, r"shape \(5, 2\)"),
        (lambda mask: np.tile(mask, 3), MaskError, r"shape \(2, 15\)"),
        (lambda mask: mask * 0.5, MaskError, "must be 0 or 1"),
        (lambda mask: mask * np.nan, MaskError, "must be 0 or 1"),
        (lambda mask: [[1], [1, 0]], MaskError, "ragged"),
        (lambda mask: None, MaskError, "returned None"),
        (lambda mask: mask[9], IndexError, "In head_mask"),
    ],
)
def test_a_bad_mask_is_refused_with_the_head_and_the_earlier_choices(result, error, said):
    def rule(observations, earlier):
        mask = np.tile(np.arange(5) == 3 - earlier.shape[1], (2, 1))
        return result(mask) if earlier.shape[1] == 2 else mask

    policy = policy_for(rule)
    for call in (lambda: policy(STOCK.expand(2, 5)), lambda: scores(policy, torch.tensor([[3, 2, 1]] * 2))):
        with pytest.raises(error, match=said) as raised:
            call()
        raised.match(r"head 2 after the choices \[3, 2\]")


def test_a_dead_end_names_its_own_row():
    with pytest.raises(EmptyMaskError, match=r"head 1 after the choices \[4\] \(row 1 of 2\)"):
        policy_for()(torch.tensor([[1.0, 1, 1, 1, 1], [0, 0, 0, 0, 1]]))


def test_a_rule_may_reuse_its_array_or_return_lists_or_tensors():
    kept = np.zeros((len(LEGAL), 5), dtype=bool)

    def reusing(stock, earlier):
        kept[:] = in_stock_and_new(stock, earlier)
        return kept

    expected = scores(policy_for(), LEGAL)
    for convert in (lambda mask: mask, np.ndarray.tolist, torch.as_tensor):
        rule = lambda *given, convert=convert: convert(reusing(*given))  # noqa: E731
        torch.testing.assert_close(scores(policy_for(rule), LEGAL), expected)


def test_a_rule_that_mixes_its_rows_does_not_train_in_silence():
    with pytest.raises(EmptyMaskError, match="mixes up its rows"):
        model_for(Shop(), mixes_its_rows).learn(64)


def test_a_mask_in_the_observation_holds_beside_the_rule():
    # The rule knows nothing of the stock, the mask nothing of earlier choices, and the shop raises at either.
    env = MaskInObservation(Shop(), lambda stock: np.tile(stock, 3))
    policy = model_for(env, lambda seen, earlier: only_new(seen["observation"], earlier)).learn(128).policy
    batch = {"observation": STOCK[None], "action_mask": STOCK.repeat(1, 3)}
    with pytest.raises(ForbiddenActionError, match="head 1"):
        policy.evaluate_actions(batch, torch.tensor([[0, 1, 2]]))
    with pytest.raises(EmptyMaskError, match=r'that observation\["action_mask"\] allows'):
        policy(batch | {"action_mask": torch.eye(5)[0].repeat(1, 3)})


def test_an_action_that_the_rule_forbids_is_refused_unless_allowed():
    labels = torch.tensor([[0, 2, 3], [0, 0, 2]])
    with pytest.raises(
        ForbiddenActionError, match=r"action \[0, 0, 2\], but .* forbids the choice in head 1"
    ):
        scores(policy_for(), labels)
    log_prob, entropy = scores(policy_for(on_forbidden="allow"), labels)
    assert log_prob.isinf().tolist() == [False, True]
    assert entropy.isfinite().all()


def test_a_wrong_label_is_not_blamed_on_the_rule():
    def stuck_after_a_forbidden_choice(stock, earlier):
        return in_stock_and_new(stock, earlier) * (earlier != 1).all(axis=1, keepdims=True)

    policy, labels = policy_for(stuck_after_a_forbidden_choice), torch.tensor([[1, 2, 3]])
    with pytest.raises(ForbiddenActionError, match="head 0"):
        scores(policy, labels)
    policy.on_forbidden = "allow"
    assert scores(policy, labels)[0].isinf().all()
    assert labels.tolist() == [[1, 2, 3]]
    for label in ([5, 2, 3], [-1, 2, 3], [0.5, 2, 3]):
        with pytest.raises(ValueError, match="is not in MultiDiscrete"):
            scores(policy, torch.tensor([label]))


def test_what_cannot_work_is_refused():
    with pytest.raises(TypeError, match="policy_kwargs"):
        PPO(DependentHeadsPolicy, Shop())
    with pytest.raises(TypeError, match="must be a function"):
        policy_for(np.ones(5))
    with pytest.raises(MaskError, match="start"):
        policy_for(actions=spaces.MultiDiscrete([5, 5], start=[1, 1]))
    with pytest.raises(TypeError, match="not TRPO"):
        model_for(Shop(), algorithm=TRPO, batch_size=32).learn(32)
    with pytest.raises(TypeError, match="NumPy code"):
        exportable(policy_for())
