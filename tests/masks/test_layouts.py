import re

import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Discrete, MultiBinary, MultiDiscrete
from numpy.testing import assert_array_equal

from masktut import (
    EmptyMaskError,
    MaskError,
    flatten_mask,
    from_gymnasium,
    sample,
    split_mask,
    to_gymnasium,
)
from masktut.heads import heads_of
from masktut.masks.rows import read_each
from tests.tiny_envs import GRID

FIVE, THREE = [1, 0, 0, 1, 1], [0, 1, 0]


@pytest.mark.parametrize(
    "mask",
    [
        FIVE + THREE,
        tuple(FIVE + THREE),
        [FIVE, THREE],
        (FIVE, THREE),
        [np.array(FIVE, np.int8), np.array(THREE, np.float16)],
        [torch.tensor(FIVE), torch.tensor(THREE).bool()],
        torch.tensor(FIVE + THREE, dtype=torch.bfloat16, requires_grad=True),
        list(np.array(FIVE + THREE, bool)),
    ],
)
def test_heads_of_five_and_three(mask):
    flat = flatten_mask(MultiDiscrete([5, 3]), mask)
    assert flat.dtype == bool
    assert flat.tolist() == FIVE + THREE


def test_a_list_of_equal_rows_is_a_batch_and_a_tuple_is_per_head():
    assert flatten_mask(2, [[1, 0], [0, 1]]).shape == (2, 2)
    assert flatten_mask([2, 2], ([1, 0], [0, 1])).tolist() == [1, 0, 0, 1]


def test_split_keeps_the_batch_and_the_nesting():
    assert [head.shape for head in split_mask([5, 3], np.ones((4, 8)))] == [(4, 5), (4, 3)]
    (a, b), (c, d) = split_mask([[1, 2], [3, 1]], [1, 0, 1, 1, 0, 0, 1])
    assert [x.tolist() for x in (a, b, c, d)] == [[1], [0, 1], [1, 0, 0], [1]]
    assert len(split_mask(Discrete(3), [1, 0, 1])) == 1


@pytest.mark.parametrize("batch", [(), (2,), (16,)])
def test_microrts_grid(batch):
    mask = np.zeros((*batch, 16, 16, 78), np.float32)
    mask[..., 2, 3, 7] = 1
    flat = flatten_mask(MultiDiscrete(GRID), mask)
    assert flat.shape == (*batch, 19968)
    assert set(flat.nonzero()[-1]) == {(2 * 16 + 3) * 78 + 7}


def test_multibinary_conventions():
    space = MultiBinary(3)
    assert flatten_mask(space, [0, 1, 1]).tolist() == [1, 0, 1, 1, 1, 1]
    assert from_gymnasium(space, [0, 1, 2]).tolist() == [1, 0, 0, 1, 1, 1]
    assert to_gymnasium(space, [1, 0, 0, 1, 1, 1]).tolist() == [0, 1, 2]
    assert flatten_mask(MultiBinary([2, 2]), [[0, 1], [1, 0]]).tolist() == [1, 0, 1, 1, 1, 1, 1, 0]
    with pytest.raises(EmptyMaskError, match="head 1"):
        to_gymnasium(space, [1, 0, 0, 0, 1, 1])
    with pytest.raises(MaskError, match="holds 3"):
        from_gymnasium(space, [0, 1, 3])
    with pytest.raises(MaskError, match="flatten_mask"):
        from_gymnasium(space, [1, 0, 0, 1, 1, 1])


@pytest.mark.parametrize(
    ("space", "mask", "says"),
    [
        (6, [0, 2, 4], "list of allowed indices"),
        (3, [0, 1, 2], "list of allowed indices"),
        (3, {0, 2}, "list of allowed indices"),
        (2, range(2), "list of allowed indices"),
        (2, [range(2)] * 3, "list of allowed indices"),
        ([2, 2], ([1, 0], range(2)), "list of allowed indices"),
        (2, {0: "a", 1: "b"}.keys(), "list of allowed indices"),
        ([5, 3], np.array([np.array(FIVE), np.array(THREE)], object), "pass tuple(mask)"),
        ([5, 3], np.array([FIVE, THREE], object), "In env 0"),
        ([5, 3], np.array([(FIVE, THREE), None], object), "env 1 has None"),
        (Box(0, 1), [1], "clip or rescale"),
        (3, [0, -np.inf, 0], "additive"),
        (3, [0, -1e8, 0], "additive"),
        (3, [1, -0.9998, 0.005], "VecNormalize"),
        (3, [0.5, 0, 0.5], "normalised"),
        (3, [1, np.nan, 0], "holds nan at index [1]"),
        (3, [1.3, -1e8, 0.2], "True where a choice is allowed"),
        (3, [0, -10.0, 0], "additive"),
        (3, [2.0, 0, 1], "True where a choice is allowed"),
        (Discrete(4, start=1), [1, 4], "subtracting the space's start"),
        ([3, 3], [np.ones((2, 3))] * 2, "first axis runs over the heads, pass tuple(mask)"),
        ([3, 3], [np.ones((4, 3))] * 2, "first axis runs over the heads, pass tuple(mask)"),
        (3, [1, -np.inf, 1], "holds -inf at index [1]"),
        ([3, 3], np.ones((4, 2, 3)), "mask.reshape(len(mask), -1)"),
        (2, (np.ones(4), np.ones(4)), "axis=-1"),
        (3, np.array([1, -1, 1], np.int8), "holds -1 at index [1]"),
        (3, np.array([1, 256, 1]), "holds 256"),
        (Discrete(6), np.ones((6, 32)), "(6, 32), but Discrete(6) needs 6 flags"),
        (6, np.ones((6, 32)), "mask.T"),
        (6, np.ones((4, 6, 1)), "6 flags on the last axis"),
        (6, np.ones(12), "VecFrameStack"),
        ([2, 2], np.eye(2), "tuple(mask)"),
        ([2, 2], [[1, 0], [0, 1]], "joint action"),
        ([5, 3], np.ones((5, 3)), "joint action"),
        ([5, 3], np.ones(15), "joint action"),
        (MultiDiscrete([6] * 4), np.ones((4, 6)), "single_action_space"),
        (MultiBinary(3), [0, 1, 2], "from_gymnasium"),
        ([5, 3], (THREE, FIVE), "mask[0] has shape (3,)"),
        ([5, 3], (FIVE, THREE, THREE), "has 3 items"),
        ([5, 3], (np.ones((4, 5)), np.ones(3)), "same batch"),
        ([5, 3], [(FIVE, THREE), (FIVE, THREE)], "ragged"),
        ([[2, 2], [2, 2]], (np.eye(2), np.eye(2)), "is not a tuple"),
        ([[2, 3], [3, 2]], np.ones((2, 5)), "needs 10 flags"),
        (3, None, "returns the mask"),
        (3, {"action_mask": THREE}, '["action_mask"]'),
        (3, np.ma.array(THREE, mask=[1, 0, 0]), "plain array"),
        (3, "101", "type str"),
        (3, np.ones(3, complex), "complex"),
        (3, 1, "one flag per choice"),
        ([1, 0, 1], [3], "nvec comes before the mask"),
        (np.ones(3), Discrete(3), "nvec comes before the mask"),
    ],
)
def test_refusals_name_the_cause(space, mask, says):
    with pytest.raises(MaskError) as error:
        flatten_mask(space, mask)
    assert says in str(error.value)


def test_gymnasium_takes_no_batch():
    with pytest.raises(MaskError, match="batch"):
        to_gymnasium(Discrete(3), [THREE])


@pytest.mark.parametrize("dtype", [bool, np.int8])
def test_results_do_not_share_memory_with_the_input(dtype):
    mask = np.array(THREE, dtype)
    flatten_mask(3, mask)[:] = split_mask(3, mask)[0][:] = True
    assert_array_equal(mask, THREE)


def test_a_space_changed_in_place_is_read_afresh():
    space = MultiDiscrete([2, 3])
    flatten_mask(space, FIVE)
    space.nvec[:] = [3, 2]
    assert [len(head) for head in split_mask(space, FIVE)] == [3, 2]


@pytest.mark.parametrize("batch", [list, np.array])
def test_flat_rows_are_read_as_one_by_one(batch):
    rows = [np.array([1, 0, 1], dtype) for dtype in (bool, np.int8, np.float32)]
    assert read_each(heads_of(3), batch(rows), noun="env").tolist() == [[True, False, True]] * 3
    with pytest.raises(MaskError, match=r"env 3: mask holds 2"):
        read_each(heads_of(3), batch([*rows, np.array([0, 2, 1])]), noun="env")


@pytest.mark.parametrize("shape", [(2, 4), (3, 2, 4), (8,), (3, 8)])
def test_padding_is_named(shape):
    with pytest.raises(MaskError, match="drop the padding"):
        flatten_mask([4, 2], np.resize([1, 0, 0, 1, 0, 1, 0, 0], shape))


def test_tuples_that_could_be_per_env_or_per_head_are_refused_with_a_line_for_each():
    space, (a, b, c) = MultiDiscrete([3, 3]), np.eye(3)
    mask = ((a, b), (c, c))
    with pytest.raises(MaskError, match=r"envs\.call") as error:
        sample(space, mask)
    per_env, per_head = re.findall(r"(?:np\.stack\(\[|tuple\().*?\)(?=\.|, with)", str(error.value))
    names = globals() | {"space": space, "mask": mask}
    assert sample(space, eval(per_env, names)).tolist() == [[0, 1], [2, 2]]
    assert sample(space, eval(per_head, names)).tolist() == [[0, 2], [1, 2]]
    for nvec, other in [([[3, 3], [3, 3]], (mask, mask)), (space, ([a, b], [c, c]))]:
        with pytest.raises(MaskError, match=r"envs\.call"):
            flatten_mask(nvec, other)
    assert flatten_mask(space, ((a, b, c), (c, c, c))).shape == (3, 6)  # three envs: only one reading
