"""``sample`` against Gymnasium's sampler."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete, MultiDiscrete

from benchmarks.timing import GRID, OURS, Race, alternate, random_masks
from masktut import sample, to_gymnasium


def races() -> Iterator[Race]:
    six, grid = Discrete(6, seed=0), MultiDiscrete(GRID, seed=0)
    many = random_masks([6], 1024).astype(np.int8)
    one, rows = many[0], list(many)
    cells = random_masks(GRID, 1).astype(np.int8).reshape(16, 16, 78)
    nested = to_gymnasium(grid, cells)
    yield _race("`sample`, one Discrete(6)", lambda: sample(six, one), lambda: six.sample(one), [6], one)
    yield _race(
        "`sample`, 1,024 such masks",
        lambda: sample(six, many),
        lambda: [six.sample(row) for row in rows],
        [6] * 1024,
        many,
    )
    yield _race("`sample`, grid", lambda: sample(grid, cells), lambda: grid.sample(nested), GRID, cells)


def _race(work: str, ours: Callable[[], Any], theirs: Callable[[], Any], nvec: Any, mask: np.ndarray) -> Race:
    sizes, flags = np.ravel(nvec), mask.ravel().astype(float)
    starts = np.cumsum(sizes) - sizes
    expected = flags / np.repeat(np.add.reduceat(flags, starts), sizes)
    draws = max(40, 4000 // len(sizes))
    for contender in (ours, theirs):
        positions = np.concatenate([np.ravel(contender()) + starts for _ in range(draws)])
        shares = np.bincount(positions, minlength=len(flags)) / draws
        np.testing.assert_array_equal(shares[flags == 0], 0)
        np.testing.assert_allclose(shares, expected, atol=3 / np.sqrt(draws))  # six standard errors at most
    return Race(work, alternate({OURS: ours, "Gymnasium": theirs}))
