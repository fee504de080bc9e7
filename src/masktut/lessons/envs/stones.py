"""Stepping stones: an env that never says which jumps are legal, for the lesson on learned masks."""

from typing import Any

import gymnasium as gym
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from stable_baselines3.common.vec_env import DummyVecEnv

JUMPS = 8
TURNS = 20
LENGTHS = np.arange(1, JUMPS + 1)

# Heights are in metres. A long jump cannot climb as far as a short one, and the longest must go downhill.
TALLEST = 2.0
MAX_DROP = 0.8
MAX_RISE = np.linspace(0.8, -0.25, JUMPS)


def true_masks(observations: np.ndarray) -> np.ndarray:
    """The hidden rule: which jumps are legal, ``(..., JUMPS)``, given the rise to each stone ahead.

    >>> true_masks(np.array([0.5, 1.0, -1.0, 0.0, 0.0, 0.0, 0.0, -0.5])).astype(int)
    array([1, 0, 0, 1, 1, 1, 0, 1])
    """
    return (observations >= -MAX_DROP) & (observations <= MAX_RISE)


class SteppingStones(gym.Env[np.ndarray, np.int64]):
    """A robot has ``TURNS`` turns to get as far as it can along a row of stones of random heights.

    It sees how far each of the next ``JUMPS`` stones rises above its own. Action ``a`` jumps ``a + 1`` stones
    and earns that much. An illegal jump is refused: the robot stays, earns 0 and loses the turn. Every
    episode has a new course, on which every stone has a legal jump. The env offers no mask.
    """

    def __init__(self) -> None:
        self.observation_space = gym.spaces.Box(-TALLEST, TALLEST, (JUMPS,), np.float32)
        self.action_space = gym.spaces.Discrete(JUMPS)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        # Enough stones for the longest jump on every turn, and for the view from the last of them.
        self.heights = self.np_random.uniform(0, TALLEST, (TURNS + 1) * JUMPS + 1).astype(np.float32)
        ahead = sliding_window_view(self.heights[1:], JUMPS)
        while True:
            self._views = ahead - self.heights[:-JUMPS, None]
            self._legal = true_masks(self._views)
            dead_ends = np.flatnonzero(~self._legal.any(axis=1))
            if not len(dead_ends):
                break
            # A stone with no legal jump is a dead end. Redraw the height of that stone or of one in its view,
            # picked at random, because no fixed choice among them always opens a jump.
            redrawn = dead_ends + self.np_random.integers(JUMPS + 1, size=len(dead_ends))
            self.heights[redrawn] = self.np_random.uniform(0, TALLEST, len(redrawn))
        self._stone = self._turn = 0
        return self._views[0].copy(), {}

    def step(self, action: int | np.int64) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        if not 0 <= action < JUMPS:
            raise ValueError(f"action is {action}, but must be 0 to {JUMPS - 1}: the jump's length minus 1.")
        gained = int(action) + 1 if self._legal[self._stone, action] else 0
        self._stone += gained
        self._turn += 1
        return self._views[self._stone].copy(), float(gained), False, self._turn >= TURNS, {}


def courses(count: int, seed: int) -> DummyVecEnv:
    """``count`` envs, whose next reset uses the seeds from ``seed`` upwards."""
    envs = DummyVecEnv([SteppingStones] * count)
    envs.seed(seed)
    return envs
