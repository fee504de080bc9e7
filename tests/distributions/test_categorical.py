import math

import numpy as np
import pytest
import torch
from gymnasium.spaces import Discrete
from scipy.stats import chisquare
from torch.distributions import Categorical, kl_divergence
from torch.testing import assert_close

from masktut import EmptyMaskError, MaskError
from masktut import MaskedMultiCategorical as Masked
from masktut.distributions import categorical, inputs, softmax
from masktut.heads import heads_of
from tests.tiny_envs import GRID

MASK = torch.tensor([1, 0, 0, 1, 1, 0, 1, 1]).bool()


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


@pytest.fixture(
    autouse=True, params=[softmax.plain_softmax, softmax.FusedSoftmax.apply], ids=["plain", "fused"]
)
def either_softmax(request, monkeypatch):
    """The size of the input chooses between the two, and every test must hold for both."""
    monkeypatch.setattr(categorical, "masked_softmax", request.param)


def near(actual, expected):
    assert_close(actual, torch.tensor(expected, dtype=actual.dtype), atol=1e-4, rtol=0)


def gradient(value, logits):
    return torch.autograd.grad(value.sum(), logits, retain_graph=True)[0]


def test_worked_example_of_huang_and_ontanon():
    logits = torch.ones(4, requires_grad=True)
    log_prob = Masked(logits, 4, [1, 1, 0, 1]).log_prob(torch.tensor(0))
    near(log_prob, -1.0986)
    near(gradient(log_prob, logits), [0.6667, -0.3333, 0, -0.3333])


@pytest.mark.parametrize("forbidden", [2, 1e30, math.inf, -math.inf, math.nan])
def test_a_forbidden_logit_changes_nothing(forbidden):
    logits = torch.tensor([1.0, forbidden, 3.0], requires_grad=True)
    pi = Masked(logits, 3, [1, 0, 1])
    near(pi.probs, [0.1192, 0, 0.8808])
    near(pi.entropy(), 0.3653)
    near(gradient(pi.entropy(), logits), [0.21, 0, -0.21])
    assert pi.probs[1] == 0
    assert pi.log_prob(1) == -math.inf
    assert pi.mode == 2
    assert gradient(pi.entropy() + pi.log_prob(0) + pi.log_prob(1), logits)[1] == 0


@pytest.mark.parametrize("batch", [(), (4,), (2, 40)])
def test_agrees_with_torch_head_by_head(batch):
    logits, others = torch.randn(2, *batch, 8)
    pi, other = Masked(logits, [5, 3], MASK), Masked(others, [5, 3])
    heads = [Categorical(logits=z) for z in logits.masked_fill(~MASK, -math.inf).split([5, 3], -1)]
    actions = pi.sample((3,))
    assert actions.shape == (3, *batch, 2)
    assert pi.support.check(actions).all()
    log_probs = torch.stack([head.log_prob(actions[..., i]) for i, head in enumerate(heads)], -1)
    assert_close(pi.log_prob_per_head(actions), log_probs)
    assert_close(pi.log_prob(actions[0]), log_probs[0].sum(-1))
    assert_close(pi.entropy_per_head(), torch.stack([head.entropy() for head in heads], -1))
    assert_close(pi.mode, torch.stack([head.mode for head in heads], -1))
    pairs = zip(heads, others.split([5, 3], -1), strict=True)
    assert_close(kl_divergence(pi, other), sum(kl_divergence(p, Categorical(logits=z)) for p, z in pairs))
    assert (kl_divergence(other, pi) == math.inf).all()


def test_gradcheck():
    def everything(logits, others):
        pi = Masked(logits, [5, 3], MASK)
        kl = kl_divergence(pi, Masked(others, [5, 3], MASK))
        return pi.log_prob(torch.tensor([3, 1])), pi.entropy(), pi.probs, kl

    both = tuple(torch.randn(2, 8, dtype=torch.float64, requires_grad=True) for _ in range(2))
    assert torch.autograd.gradcheck(everything, both)
    assert torch.autograd.gradgradcheck(everything, both)


@pytest.mark.parametrize("nvec", [8, [5, 3], [4, 4]])
def test_samples_follow_the_probabilities(nvec):
    pi = Masked(torch.randn(8, dtype=torch.float64), nvec, MASK)
    actions, counts = pi.sample((20_000,)).unique(dim=0, return_counts=True)
    assert chisquare(counts, pi.log_prob(actions).exp() * 20_000).pvalue > 1e-4


def test_microrts_grid():
    mask = torch.zeros(2, 16, 16, 78)
    mask[:, 3, 4, [1, 4]] = 1
    pi = Masked(torch.zeros(2, 19968), GRID, mask, on_empty="first")
    actions = pi.sample()
    assert pi.event_shape == (16, 16, 7)
    assert actions.count_nonzero() == 2
    near(pi.log_prob(actions), [-math.log(2)] * 2)
    near(pi.entropy_per_head()[:, 3, 4, 0], [math.log(2)] * 2)


@pytest.mark.parametrize("scale", [1e4, 1e38])
def test_large_logits_stay_finite(scale):
    logits = (torch.tensor([[1.0, -1, 0, 1, 1]] * 9) * scale).requires_grad_()
    pi = Masked(logits, [3, 2])
    kl = kl_divergence(pi, Masked(-logits, [3, 2]))
    for value in (pi.entropy(), pi.log_prob(torch.tensor([1, 0])), kl):
        assert value.isfinite().all()
        assert gradient(value, logits).isfinite().all()


def test_kl_is_infinite_even_where_p_underflows():
    logits = torch.tensor([0.0, -1000])
    assert kl_divergence(Masked(logits, 2), Masked(logits, 2, [1, 0])) == math.inf


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision(dtype):
    logits = torch.randn(8).to(dtype)
    assert_close(Masked(logits, [5, 3], MASK).entropy(), Masked(logits.float(), [5, 3], MASK).entropy())


@pytest.mark.parametrize("array", [np.array, torch.tensor])
def test_immutable(array):
    logits, mask = torch.zeros(3, requires_grad=True), array([True, False, True])
    pi = Masked(logits, 3, mask)
    action = torch.tensor(0)
    log_prob = pi.log_prob(action)
    mask[:], action[...] = False, 2
    near(gradient(log_prob, logits), [0.5, 0, -0.5])
    with torch.no_grad():
        logits[0] = 9
        pi.probs.zero_()
    near(pi.probs, [0.5, 0, 0.5])
    with pytest.raises(AttributeError):
        pi.probs = torch.ones(3)


def test_every_tensor_follows_the_logits_device():
    logits, mask = torch.randn(2, 11), [0] * 4 + [1] * 7
    with torch.device("meta"):  # a tensor made on the default device would now fail, or come out as meta
        pi = Masked(logits, [4, 7], mask, on_empty="first")
        results = pi.sample((2,)), pi.mode, pi.log_prob([0, 1]), pi.entropy(), kl_divergence(pi, pi)
    assert all(result.is_cpu for result in results)


@pytest.mark.parametrize(
    ("mask", "flat"), [([True, False], True), ([1.0, 0.0], True), ([1, 2], False), ([1, 0, 1], False)]
)
def test_only_a_valid_flat_tensor_skips_numpy(mask, flat):
    assert inputs._is_flat(heads_of(2), torch.tensor(mask)) == flat


def test_training_after_inference_mode():
    with torch.inference_mode():
        Masked(torch.zeros(13), [6, 7]).sample()
    logits = torch.zeros(13, requires_grad=True)
    near(gradient(Masked(logits, [6, 7]).log_prob([0, 0]), logits)[0], 5 / 6)


@pytest.mark.parametrize("rows", [1, 64])  # torch reduces a wide batch with other code
@pytest.mark.parametrize("bad", [math.nan, math.inf])
@pytest.mark.parametrize("position", [5, 6, 7])
def test_broken_logits_are_refused(rows, bad, position):
    logits = torch.zeros(rows, 8)
    logits[-1, position] = bad
    with pytest.raises(ValueError, match=f"head 1 of row {rows - 1} is {bad}"):
        Masked(logits, [5, 3])


def test_a_nan_gradient_at_a_forbidden_choice_does_not_flow_back():
    logits = torch.tensor([1.0, 2, 3], requires_grad=True)
    near(gradient(Masked(logits, 3, [1, 0, 1]).probs.log()[0], logits), [0.8808, 0, -0.8808])


@pytest.mark.parametrize("batch", [(), (0,), (3,), (2, 3)])
def test_one_head_agrees_with_a_row_of_heads(batch):
    logits = torch.randn(*batch, 8)
    one, row = Masked(logits, 8, MASK), Masked(logits, [8], MASK)
    actions = one.sample()
    assert MASK[actions].all()
    assert_close(one.log_prob(actions), row.log_prob(actions[..., None]))
    assert_close(one.log_prob(actions), one.log_prob(actions.float()))


@pytest.mark.parametrize("action", [-1, 3, 0.5])
def test_one_head_refuses_a_choice_that_it_lacks(action):
    with pytest.raises(ValueError, match="integers 0 to 2"):
        Masked(torch.zeros(2, 3), 3).log_prob(torch.tensor([0, action]))


def test_a_forced_choice_has_an_entropy_of_plus_zero():
    for pi in (Masked(torch.zeros(1), 1), Masked(torch.zeros(3), [1, 2], [1, 0, 1])):
        assert not pi.entropy().signbit()
        assert not pi.entropy_per_head().signbit().any()


def test_unsigned_actions():
    near(Masked(torch.zeros(2), 2).log_prob(torch.tensor(1, dtype=torch.uint16)), -math.log(2))


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
def test_tracing_is_refused_because_it_would_freeze_the_mask():
    with pytest.raises(RuntimeError, match="cannot be traced"):
        torch.jit.trace(lambda mask: Masked(torch.zeros(2), 2, mask).mode, torch.tensor([1, 0]))


def test_refusals():
    logits = torch.zeros(2, 8)
    pi = Masked(logits, [5, 3])
    with pytest.raises(EmptyMaskError, match="head 1 of row 0"):
        Masked(logits, [5, 3], (np.ones((2, 5)), np.zeros((2, 3))))
    with pytest.raises(MaskError, match="one per row"):
        Masked(logits, [5, 3], torch.ones(2, 1, 8))
    with pytest.raises(ValueError, match="needs 9"):
        Masked(logits, [5, 4])
    with pytest.raises(ValueError, match="start"):
        Masked(logits, Discrete(8, start=1))
    with pytest.raises(ValueError, match="same heads"):
        kl_divergence(pi, Masked(logits, [3, 5]))
    for action in ([5, 0], [-1, 0], [0.5, 0], [math.nan, 0]):
        with pytest.raises(ValueError, match="integers 0 to 4"):
            pi.log_prob(torch.tensor(action))
    for shape in ((2, 1), (3, 2), ()):
        with pytest.raises(ValueError, match="one choice per head"):
            pi.log_prob(torch.zeros(shape))


def test_a_column_of_actions_of_another_length_broadcasts_as_in_torch():
    logits, actions = torch.randn(4, 3), torch.tensor([[0], [1], [2]])
    assert_close(Masked(logits, 3).log_prob(actions), Categorical(logits=logits).log_prob(actions))


def test_a_subclass_stays_one_when_expanded():
    class Halved(Masked):
        def entropy(self):
            return super().entropy() / 2

    near(Halved(torch.zeros(4), 4).expand((2, 1)).entropy(), [[math.log(2)]] * 2)
