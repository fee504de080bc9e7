import itertools
from collections import Counter
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces as s
from scipy.stats import chisquare

from masktut import EmptyMaskError, MaskError, from_gymnasium, sample
from tests.tiny_envs import GRID, UNIT

N = 3000


def assert_uniform(draws, *allowed_per_head):
    """Every combination of the allowed choices turns up equally often, and nothing else does."""
    counts = Counter(tuple(np.ravel(draw).tolist()) for draw in draws)
    assert set(counts) == set(itertools.product(*allowed_per_head))
    assert chisquare(list(counts.values())).pvalue > 1e-4


def repeat(mask):
    if isinstance(mask, tuple):
        return tuple(map(repeat, mask))
    return np.broadcast_to(mask, (N, *np.shape(mask)))


CASES = [
    (s.Discrete(4), [1, 0, 1, 1], [[0, 2, 3]]),
    (s.Discrete(4, start=-2, dtype=np.int8), [0, 1, 0, 1], [[-1, 1]]),
    (s.MultiDiscrete([5, 3]), [1, 0, 0, 1, 1, 0, 1, 1], [[0, 3, 4], [1, 2]]),
    (s.MultiDiscrete([2, 3], np.int16, start=[5, -1]), ([1, 1], [1, 0, 1]), [[5, 6], [-1, 1]]),
    (s.MultiDiscrete([[2, 1], [3, 2]]), (([1, 1], [1]), ([0, 1, 1], [0, 1])), [[0, 1], [0], [1, 2], [1]]),
    (s.MultiDiscrete([[2, 3]] * 2), [[1, 1, 0, 1, 0], [0, 1, 1, 0, 1]], [[0, 1], [1], [1], [0, 2]]),
    (s.MultiBinary(3), [1, 0, 1], [[0, 1], [0], [0, 1]]),
    (s.MultiBinary(3), from_gymnasium(s.MultiBinary(3), [0, 1, 2]), [[0], [1], [0, 1]]),
    (s.MultiBinary([2, 2]), [[1, 0], [0, 1]], [[0, 1], [0], [0], [0, 1]]),
]


@pytest.mark.parametrize(("space", "mask", "allowed"), CASES)
def test_uniform_singly_and_in_batches(space, mask, allowed):
    rng = np.random.default_rng(0)
    singles = [sample(space, mask, rng=rng) for _ in range(1000)]
    batch = sample(space, repeat(mask), rng=rng)
    assert singles[0] in space
    assert singles[0].dtype == batch.dtype == space.dtype
    assert batch.shape == (N, *space.shape)
    assert_uniform(singles, *allowed)
    assert_uniform(batch, *allowed)


def test_ragged_list_and_bare_nvec():
    assert sample([5, 3], [[0, 0, 0, 1, 0], [0, 1, 0]]).tolist() == [3, 1]
    assert sample(3, [0, 0, 1]) == 2


def test_microrts_grid_with_mostly_empty_cells():
    space, mask = s.MultiDiscrete(GRID), np.zeros((16, 16, 78), np.float32)
    mask[3, 4, [1, 4, 29 + 7, 29 + 48]] = 1
    actions = sample(space, np.broadcast_to(mask, (200, 16, 16, 78)), rng=0)
    assert sample(space, mask) in space
    assert_uniform(actions[:, 3, 4], [1, 4], *[[0]] * (len(UNIT) - 2), [7, 48])
    actions[:, 3, 4] = 0
    assert not actions.any()


def test_dict_and_tuple_draw_unmasked_parts_to_match():
    space = s.Dict(a=s.Discrete(3), b=s.Tuple([s.Discrete(2, start=7), s.Box(2, 3, (2,)), s.MultiBinary(2)]))
    mask = {"a": repeat([1, 0, 1]), "b": (None, None, repeat([0, 1]))}
    actions = sample(space, mask, rng=0)
    free, box, bits = actions["b"]
    assert_uniform(np.column_stack([actions["a"], free, bits]), [0, 2], [7, 8], [0], [0, 1])
    assert box.shape == (N, 2)
    assert box.dtype == np.float32
    assert chisquare(np.histogram(box, 10, (2, 3))[0]).pvalue > 1e-4
    assert sample(space) in space
    assert sample(space, {"a": np.ones((0, 3)), "b": None})["b"][1].shape == (0, 2)


def test_graph_masks_for_all_and_for_each():
    space = s.Graph(s.Discrete(3, start=1), s.Discrete(4))
    graph = sample(space, ([1, 0, 1], [0, 1, 1, 1]), rng=0, num_nodes=500, num_edges=900)
    assert graph in space
    assert_uniform(graph.nodes, [1, 3])
    assert_uniform(graph.edges, [1, 2, 3])
    graph = sample(space, (tuple(np.eye(3)), tuple(np.eye(4))), num_nodes=3)
    assert graph in space
    assert (graph.nodes.tolist(), graph.edges.tolist()) == ([1, 2, 3], [0, 1, 2, 3])
    assert sample(space, num_nodes=1).edges is None
    boxes = s.Graph(s.Box(0, 1, (2,)), None)
    assert sample(boxes) in boxes
    assert len(sample(s.Graph(s.Text(3), None)).nodes) == 10


def test_other_spaces_go_to_gymnasium():
    only_b = np.array([0, 1], np.int8)
    assert sample(s.Text(5, charset="ab"), (3, np.ones(2, np.int8)), rng=0).strip("ab") == ""
    assert sample(s.Sequence(s.Discrete(2)), (3, only_b)) == (1, 1, 1)
    assert sample(s.OneOf([s.Discrete(2)] * 2), (only_b, only_b))[1] == 1


def test_vector_env():
    envs = gym.make_vec("Taxi-v4", num_envs=8)
    _, info = envs.reset(seed=0)
    actions = sample(envs.single_action_space, info["action_mask"])
    assert info["action_mask"][np.arange(8), actions].all()
    with pytest.raises(MaskError, match="single_action_space"):
        sample(envs.action_space, info["action_mask"])


def test_seeding():
    space = s.Dict(a=s.Discrete(1000), b=s.Box(0, 1), c=s.Text(20), d=s.Graph(s.Discrete(9), s.Box(0, 1)))
    mask = {"a": np.ones(1000), "b": None, "c": None, "d": None}
    space.seed(1)
    first, second = repr(sample(space, mask)), repr(sample(space, mask))
    space.seed(1)
    # An explicit seed repeats, and leaves the space's own generators where they were.
    assert repr(sample(space, mask, rng=0)) == repr(sample(space, mask, rng=0))
    assert repr(sample(space, mask)) == first != second


def test_empty_heads():
    assert sample(s.Discrete(3, start=4), [0, 0, 0]) == 4
    assert sample([2, 3], [[0, 0, 0, 1, 0], [0, 1, 0, 0, 0]]).tolist() == [[0, 1], [1, 0]]
    assert sample([2, 3], np.zeros(5)).tolist() == [0, 0]
    with pytest.raises(EmptyMaskError, match="head 1 of row 1"):
        sample([2, 3], [[1, 0, 0, 1, 0], [0, 1, 0, 0, 0]], on_empty="raise")
    with pytest.raises(EmptyMaskError, match=r"mask\['a'\]"):
        sample(s.Dict(a=s.Discrete(2)), {"a": [0, 0]}, on_empty="raise")
    with pytest.raises(ValueError, match="on_empty"):
        sample(2, [1, 1], on_empty="error")


PAIR, GRAPH = s.Tuple([s.Discrete(2)] * 2), s.Graph(s.Discrete(2), s.Discrete(2))


@pytest.mark.parametrize(
    ("space", "mask", "says"),
    [
        (s.Box(0, 1), [1], "Box"),
        (s.Dict(a=s.Discrete(2)), {"b": [1, 1]}, "keys"),
        (PAIR, np.eye(2), "tuple of 2"),
        (PAIR, (np.eye(2), [1, 1]), "share one batch"),
        (s.Tuple([s.Discrete(2), s.Text(3)]), (np.eye(2), None), "once per row"),
        (s.Text(3), (None, np.ones(2)), "Gymnasium refused"),
        (s.Sequence(s.Box(0, 1)), (2, np.ones(1, np.int8)), "Gymnasium refused"),
        (s.Sequence(s.Discrete(2)), (1,), "Gymnasium refused"),
        (GRAPH, np.ones(2), "pair"),
        (GRAPH, (np.ones((10, 2)), None), "pass a tuple"),
        (GRAPH, (tuple(np.eye(2)), None), "num_nodes=2"),
        (s.Graph(s.Discrete(2), None), (None, [1]), "no edge space"),
    ],
)
def test_refusals(space, mask, says):
    with pytest.raises(MaskError, match=says):
        sample(space, mask)


class Offers(gym.Env):
    observation_space = s.Discrete(1)

    def __init__(self, space, mask):
        self.action_space, self.mask = space, mask

    def reset(self, *, seed=None, options=None):
        return 0, {} if self.mask is None else {"action_mask": self.mask}


def gathered(space, *masks):
    """The masks as a Gymnasium vector env puts them in its info."""
    envs = gym.vector.SyncVectorEnv([partial(Offers, space, mask) for mask in masks])
    return envs.reset()[1]["action_mask"]


A, B, C = np.eye(3, dtype=np.int8)
NONE = 0 * A


def test_masks_in_a_vector_envs_info_are_read():
    heads, three = s.MultiDiscrete([3, 3]), s.Discrete(3)
    assert sample(heads, gathered(heads, (A, B), (C, C))).tolist() == [[0, 1], [2, 2]]
    assert sample(three, gathered(three, [0, 1, 0], [0, 0, 1])).tolist() == [1, 2]
    space = s.Dict(a=heads, b=s.Dict(c=three), d=s.Box(0, 1))
    masks = gathered(space, {"a": (A, B), "b": {"c": C}, "d": None}, {"a": (C, C), "b": {"c": A}, "d": None})
    actions = sample(space, masks)
    assert (actions["a"].tolist(), actions["b"]["c"].tolist()) == ([[0, 1], [2, 2]], [2, 0])


def test_masks_in_a_vector_envs_info_that_cannot_be_read():
    space = s.Dict(a=s.Discrete(3))
    with pytest.raises(MaskError, match="env 1 gave no mask"):
        sample(space, gathered(space, {"a": A}, None))
    with pytest.raises(EmptyMaskError, match=r"row 1.*just ended.*partial reset.*MaskInObservation"):
        sample(3, gathered(space["a"], A, None), on_empty="raise")
    space = s.Tuple([s.Discrete(3)] * 2)
    mask = gathered(space, (A, B), (C, C))
    with pytest.raises(MaskError) as error:
        sample(space, mask)
    actions = eval(str(error.value).partition(", use ")[2].rstrip("."), globals() | locals())
    assert actions == [(0, 1), (2, 2)]


@pytest.mark.parametrize(
    ("space", "mask_with"),
    [
        (s.Sequence(s.Discrete(3)), lambda flags: (2, flags)),
        (s.Sequence(s.MultiDiscrete([3, 3])), lambda flags: (2, (A, flags))),
        (
            s.Sequence(s.Dict(a=s.Tuple([s.Discrete(3), s.Box(0, 1)]))),
            lambda flags: (2, {"a": (flags, None)}),
        ),
        (s.Sequence(s.Graph(s.Discrete(3), None)), lambda flags: (1, ((flags,) * 10, None))),
        (s.OneOf([s.Discrete(3)] * 2), lambda flags: (A, flags)),
        (s.Text(3, min_length=0, charset="abc"), lambda flags: (None, flags)),
    ],
)
def test_on_empty_reaches_into_the_spaces_that_gymnasium_draws(space, mask_with):
    assert sample(space, mask_with(B), on_empty="raise") in space
    assert sample(space, mask_with(NONE)) in space
    with pytest.raises(EmptyMaskError):
        sample(space, mask_with(NONE), on_empty="raise")


@pytest.mark.parametrize("mask", [None, np.ones(100)])
def test_values_that_overflow_the_spaces_dtype_are_refused(mask):
    for space in (s.MultiDiscrete([100], np.int8, start=[100]), s.Discrete(100, start=29, dtype=np.int8)):
        with pytest.raises(MaskError, match="int8, cannot hold"):
            sample(space, mask)
    with pytest.raises(MaskError, match="cannot hold"):
        sample(s.Sequence(s.Tuple([space])))
    assert sample(s.Discrete(100, start=28, dtype=np.int8), np.arange(100) == 99) == 127
