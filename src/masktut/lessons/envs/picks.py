"""Pick several different items at once: an action whose every head depends on all those before it."""

from typing import Any

import gymnasium as gym
import numpy as np

from masktut.lessons.envs.array_envs import ArrayEnv

COUNT, ITEMS = 5, 20


class Picks(gym.Env):
    """One step: pick ``count`` of ``items`` items, and earn their values, which are the observation.

    Each value is drawn uniformly from 0 to 1. An item that is picked again earns nothing more, and sets
    ``info["illegal"]``.
    """

    def __init__(self, count: int = COUNT, items: int = ITEMS) -> None:
        self.observation_space = gym.spaces.Box(0, 1, (items,))
        self.action_space = gym.spaces.MultiDiscrete([items] * count)
        self.items = items

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self.values = self.np_random.random(self.items, dtype=np.float32)
        return self.values.copy(), {}

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        different = list(set(action.tolist()))
        reward = float(self.values[different].sum())
        return self.values.copy(), reward, True, False, {"illegal": len(different) < len(action)}


class ManyPicks(ArrayEnv):
    """Many `Picks` in one array."""

    def __init__(self, num_envs: int, count: int = COUNT, items: int = ITEMS) -> None:
        single = Picks(count, items)
        super().__init__(num_envs, single.observation_space, single.action_space)
        self.values = np.zeros((num_envs, items), np.float32)

    def restart(self, rows: np.ndarray) -> None:
        self.values[rows] = self.rng.random((len(rows), self.values.shape[1]), dtype=np.float32)

    def advance(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        picked = np.zeros(self.values.shape, dtype=bool)
        np.put_along_axis(picked, actions, True, axis=1)
        return (self.values * picked).sum(axis=1), np.ones(self.num_envs, dtype=bool)

    def observe(self) -> np.ndarray:
        return self.values.copy()


def best_expected() -> float:
    """The exact optimum for picking `COUNT` of `ITEMS` items."""
    # Of n uniform draws from 0 to 1, the k-th largest has the mean 1 - k / (n + 1).
    return sum(1 - k / (ITEMS + 1) for k in range(1, COUNT + 1))
