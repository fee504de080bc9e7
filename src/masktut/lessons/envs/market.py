"""A market stall: the smallest env in which a mask matters, singly and as a batch."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from masktut.lessons.envs.array_envs import BatchOnlyVecEnv

WORTH = np.arange(1.0, 7.0)
IN_STOCK = np.array([1, 0.35, 0.35, 0.35, 0.35, 0.35])  # the chance for each item, drawn anew each step
LENGTH = 10


def best_return(chances: np.ndarray) -> float:
    """The best expected return, if each item can be bought at each step with these chances."""
    # An item is the best buy when it can be bought and no better one can.
    return float(LENGTH * sum(WORTH[i] * chances[i] * np.prod(1 - chances[i + 1 :]) for i in range(6)))


BEST_RETURN = best_return(IN_STOCK)


class Market(gym.Env):
    """Buy one of six items, ten times. Item ``i`` is worth ``i + 1``, and the observation is the stock.

    Like many real envs it ignores an illegal action: asking for a sold-out item gives 0 and no error.
    """

    def __init__(self) -> None:
        self.observation_space = spaces.Box(0, 1, (6,))
        self.action_space = spaces.Discrete(6)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self.time = 0
        return self._restock(), {}

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        legal = bool(self.stock[action])
        self.time += 1
        return (
            self._restock(),
            float(WORTH[action] * legal),
            self.time == LENGTH,
            False,
            {"illegal": not legal},
        )

    def action_masks(self) -> np.ndarray:
        return self.stock.copy()

    def _restock(self) -> np.ndarray:
        self.stock = self.np_random.random(6) < IN_STOCK
        return self.stock.astype(np.float32)


class BatchedMarket(BatchOnlyVecEnv):
    """Many markets in one array, in the style of procgen: Dict observations, no infos, no single envs."""

    def __init__(self, num_envs: int) -> None:
        parts: dict[str, gym.Space] = {"clock": spaces.Box(0, 1, (1,)), "action_mask": spaces.Box(0, 1, (6,))}
        super().__init__(num_envs, spaces.Dict(parts), spaces.Discrete(6))
        self.rng = np.random.default_rng(0)
        self.illegal = 0  # how many sold-out items have been asked for

    def reset(self) -> dict[str, np.ndarray]:
        self.time = 0
        return self._restock()

    def step_wait(self) -> VecEnvStepReturn:
        legal = self.stock[np.arange(self.num_envs), self.actions]
        self.illegal += int((~legal).sum())
        self.time = (self.time + 1) % LENGTH
        return self._restock(), WORTH[self.actions] * legal, np.full(self.num_envs, self.time == 0), []

    def _restock(self) -> dict[str, np.ndarray]:
        self.stock = self.rng.random((self.num_envs, 6)) < IN_STOCK
        clock = np.full((self.num_envs, 1), self.time / LENGTH, np.float32)
        return {"clock": clock, "action_mask": self.stock.astype(np.float32)}
