"""The limits on size, and what is taken for a space."""

import numpy as np
import pytest
import torch
from gymnasium import spaces

import masktut as mt
from masktut.heads import heads_of
from masktut.limits import MAX_DEPTH, MAX_FLAGS, MAX_HEADS
from tests.tiny_envs import old_gym


def containing_itself(*items, times=1):
    value = list(items)
    value += [value] * times
    return value


def nested(value, levels, copies=1):
    for _ in range(levels):
        value = [value] * copies
    return value


def through_a_tuple():
    inner = []
    inner.append((inner, inner))
    return inner[0]


# Functions, because pytest would print the values, which takes for ever.
ENDLESS = {
    "itself": containing_itself,
    "itself, last": lambda: containing_itself(1, 0),
    "itself, twice": lambda: containing_itself(times=2),
    "through a tuple": through_a_tuple,
    "deep": lambda: nested(1, 5000),
    "doubling": lambda: nested([1, 1], 31, copies=2),
    "range": lambda: range(10**30),
}
USES = {
    "mask": lambda value: mt.flatten_mask([2, 2], value),
    "bits": lambda value: mt.from_gymnasium(spaces.MultiBinary(2), value),
    "a head": lambda value: mt.sample([2, 2], ([1, 1], value)),
    "nvec": lambda value: mt.flatten_mask(value, [1]),
    "values": lambda value: mt.masked_argmax(value, [1]),
    "states": mt.taxi.action_mask,
    "distribution's mask": lambda value: mt.MaskedMultiCategorical(torch.zeros(4), [2, 2], value),
    "logits": lambda value: mt.MaskedMultiCategorical(value, 2),
    "action": lambda value: mt.MaskedMultiCategorical(torch.zeros(2), 2).log_prob(value),
}


@pytest.mark.parametrize("use", USES.values(), ids=USES)
@pytest.mark.parametrize("make", ENDLESS.values(), ids=ENDLESS)
def test_an_endless_input_is_refused(make, use):
    with pytest.raises(mt.MaskError, match="limit"):
        use(make())


@pytest.mark.parametrize(
    "space",
    [
        [2**62] * 4 + [2],
        spaces.MultiDiscrete([2**62] * 4 + [2]),
        np.array([2**63 + 1, 2], np.uint64),
        spaces.Discrete(MAX_FLAGS + 1),
        spaces.MultiBinary(10**12),
        np.broadcast_to(2, (MAX_HEADS + 1,)),
    ],
    ids=lambda space: type(space).__name__,
)
def test_a_space_past_the_limits_is_refused(space):
    for use in (mt.flatten_mask, mt.sample, lambda *both: mt.MaskedMultiCategorical(torch.zeros(2), *both)):
        with pytest.raises(mt.MaskError, match="limit"):
            use(space, [1, 1])


def test_the_limits_themselves_are_accepted():
    assert heads_of(MAX_FLAGS).width == MAX_FLAGS
    assert mt.flatten_mask(1, nested(1, MAX_DEPTH)).ndim == MAX_DEPTH
    assert not mt.MaskedMultiCategorical(torch.zeros(MAX_HEADS), np.ones(MAX_HEADS, int)).sample().any()


def test_a_part_with_no_mask_has_no_limit():
    space = spaces.Dict(key=spaces.Discrete(2**40), move=spaces.Discrete(2))
    assert mt.sample(space, {"key": None, "move": [0, 1]}) in space
    assert mt.sample([2**40]).shape == (1,)


@pytest.mark.parametrize(
    "wrap", [lambda part: spaces.Tuple([part]), lambda part: spaces.Dict(a=part), spaces.Sequence]
)
def test_a_space_nested_too_deep_is_refused(wrap):
    space = spaces.Discrete(2)
    for _ in range(MAX_DEPTH + 1):
        space = wrap(space)
    with pytest.raises(mt.MaskError, match="32 levels"):
        mt.sample(space)


def test_a_graph_past_the_limits_is_refused():
    with pytest.raises(mt.MaskError, match="num_edges"):
        mt.sample(spaces.Graph(spaces.Discrete(2), spaces.Discrete(2)), num_edges=10**12)


def test_a_range_is_an_nvec():
    assert mt.sample(range(2, 5), [0, 1, 0, 0, 1, 0, 0, 0, 1]).tolist() == [1, 2, 3]
    assert mt.MaskedMultiCategorical(torch.arange(9.0), range(2, 5)).mode.tolist() == [1, 2, 3]


@pytest.mark.parametrize("use", [mt.flatten_mask, mt.sample, mt.to_gymnasium])
def test_a_space_of_the_old_gym_is_named(use):
    with pytest.raises(mt.MaskError, match="old gym"):
        use(old_gym("Discrete", n=2), [1, 1])


def test_indices_suit_a_32_bit_numpy(monkeypatch):
    # There np.intp is int32, and reduceat refuses int64.
    monkeypatch.setattr(np, "intp", np.int32)
    heads = heads_of([11, 13, 17])  # no other test has cached these
    assert heads.starts.dtype == heads.sizes.dtype == np.int32
