"""Inputs that are very large, or unusual in how they lie in memory."""

import gc
import weakref

import numpy as np
import pytest
import torch
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from masktut import MaskedMultiCategorical as Masked
from masktut import MaskError, masked_argmax


class Largest(TorchDispatchMode):
    """Notes the bytes of the largest tensor that any operation makes."""

    size = 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result = operation(*args, **kwargs or {})
        made = [each.untyped_storage().nbytes() for each in tree_leaves(result) if torch.is_tensor(each)]
        self.size = max([self.size, *made])
        return result


@pytest.mark.parametrize("nvec", [[50_000], [49_000, 1_000]])
def test_many_draws_do_not_repeat_the_logits(nvec):
    pi = Masked(torch.zeros(2, 50_000), nvec, torch.arange(50_000) % 2 == torch.arange(2)[:, None])
    with Largest() as largest:
        actions = pi.sample((100, 100))
    assert actions.shape == (100, 100, 2, len(nvec)) and largest.size < 2e6
    assert (actions % 2 == torch.arange(2)[:, None]).all()


def test_many_actions_for_one_row_do_not_repeat_the_logits():
    logits = torch.randn(8, 5000, requires_grad=True)
    with Largest() as largest:
        log_prob = Masked(logits, 5000).log_prob(torch.arange(5000)[:, None])
        (gradient,) = torch.autograd.grad(log_prob.sum(), logits)
    assert largest.size < 1e6
    assert_close(log_prob, logits.log_softmax(1).T)
    assert_close(gradient, 1 - 5000 * logits.softmax(1), atol=1e-3, rtol=1e-3)


def test_a_column_with_an_action_for_each_row_is_refused_and_both_fixes_work():
    logits, column = torch.randn(4, 3), torch.tensor([[0], [1], [2], [0]])
    pi, table = Masked(logits, 3), logits.log_softmax(1).T[column[:, 0]]
    with pytest.raises(ValueError, match=r"a column.*squeeze"):
        pi.log_prob(column)
    assert_close(pi.log_prob(column.squeeze(-1)), table.diagonal())
    assert_close(pi.log_prob(column.expand(4, 4)), table)


def test_few_wide_spaces_stay_cached():
    kept = [weakref.ref(Masked(torch.zeros(width), width)._segments) for width in range(10**5, 10**5 + 20)]
    gc.collect()
    assert sum(each() is not None for each in kept) <= 4


@pytest.mark.parametrize("nvec", [[3], [3, 3]])
def test_draws_are_even_on_a_device_that_gives_32_random_bits(monkeypatch, nvec):
    randint = torch.randint

    def of_32_bits(*args, **kwargs):
        drawn = randint(*args, **kwargs)
        return drawn % 2**32 if drawn.dtype == torch.int64 else drawn

    monkeypatch.setattr(torch, "randint", of_32_bits)
    torch.manual_seed(0)
    drawn = Masked(torch.zeros(sum(nvec)), nvec).sample((30_000,)).flatten()
    assert (drawn.bincount() / len(drawn)).tolist() == pytest.approx([1 / 3] * 3, abs=0.015)


@pytest.mark.parametrize("convert", [np.asarray, torch.from_numpy])
@pytest.mark.parametrize("nvec", [[4], [400], [100, 300]])
def test_a_true_byte_of_255_is_a_true_like_any_other(nvec, convert):
    def results(mask):
        logits = torch.linspace(-1, 1, 64 * sum(nvec)).view(64, -1).requires_grad_()
        pi = Masked(logits, nvec, convert(mask))
        return pi.probs, pi.mode, torch.autograd.grad(pi.log_prob(pi.mode).sum() + pi.entropy().sum(), logits)

    clean = np.tile(np.arange(sum(nvec)) % 3 > 0, (64, 1))
    assert_close(results((clean * np.uint8(255)).view(bool)), results(clean))


@pytest.mark.parametrize("nest", [lambda array: array, lambda array: [array]])
def test_a_numpy_masked_array_is_refused(nest):
    hidden = nest(np.ma.array([9.0, 1, 2], mask=[1, 0, 0]))
    for use in (lambda: masked_argmax(hidden, [1, 1, 1]), lambda: Masked(hidden, 3)):
        with pytest.raises(MaskError, match="own mask would be lost"):
            use()


def test_numpy_arrays_may_run_backwards():
    pi = Masked(np.log([0.75, 0.25])[::-1], 2, np.array([True, True])[::-1])
    assert pi.log_prob(np.arange(2)[::-1]).exp().tolist() == pytest.approx([0.75, 0.25])
