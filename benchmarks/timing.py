"""Time contenders in turns, so that a noisy machine slows them all alike."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

OURS = "masktut"
UNIT = [6, 4, 4, 4, 4, 7, 49]
GRID = np.tile(UNIT, (16, 16, 1))


@dataclass(frozen=True)
class Race:
    """Seconds per call for each contender, one figure per round."""

    work: str
    seconds: dict[str, np.ndarray]
    against: tuple[str, ...] = ()  # the peers to compare with; all of them if empty

    def median(self, name: str) -> float:
        return float(np.median(self.seconds[name]))

    @property
    def peer(self) -> str:
        """The fastest of the peers to beat."""
        return min(self.against or self.seconds.keys() - {OURS}, key=self.median)

    @property
    def ratios(self) -> np.ndarray:
        return self.seconds[self.peer] / self.seconds[OURS]


def alternate(
    contenders: Mapping[str, Callable[[], object]], rounds: int = 9, turn: float = 0.05
) -> dict[str, np.ndarray]:
    """After a warm-up call each, give every contender ``rounds`` turns of at least ``turn`` seconds."""
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    for work in contenders.values():
        work()
    for _ in range(rounds):
        for name, work in contenders.items():
            calls, start = 0, time.perf_counter()
            while (elapsed := time.perf_counter() - start) < turn or not calls:
                work()
                calls += 1
            seconds[name].append(elapsed / calls)
    return {name: np.array(times) for name, times in seconds.items()}


def random_masks(nvec: np.ndarray | list[int], batch: int) -> np.ndarray:
    """Flat masks of half ones, at random. A head that comes out empty gets its first choice."""
    sizes = np.ravel(nvec)
    starts = np.cumsum(sizes) - sizes
    masks = np.random.default_rng(0).random((batch, sizes.sum())) < 0.5
    masks[:, starts] |= ~np.logical_or.reduceat(masks, starts, axis=1)
    return masks
