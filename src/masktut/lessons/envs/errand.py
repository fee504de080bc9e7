"""A task that needs both a memory and a mask."""

from typing import Any

import gymnasium as gym
import numpy as np

ITEMS, SHOPS = 4, 3
IN_STOCK = 0.5  # the chance that a shop has a given item
WALK_ON = ITEMS  # the action after those that buy an item
IN_A_SHOP = ITEMS  # the observation after those that name an item

# The best policy buys the item at the first shop that has it.
BEST_RETURN = 1 - (1 - IN_STOCK) ** SHOPS
# With no memory, any purchase is the right item one time in ITEMS. So the best policy buys whatever it
# can, and goes without only if no shop has anything.
BEST_WITHOUT_MEMORY = (1 - (1 - IN_STOCK) ** (ITEMS * SHOPS)) / ITEMS


class Errand(gym.Env):
    """At home you are told which item to buy. Then you pass a few shops, each with a stock of its own.

    In a shop you buy one item or walk on. The right item pays 1. Any purchase ends the errand, and so does
    asking for what is not in stock, which sets ``info["illegal"]``. Once it is over, nothing is allowed.
    """

    def __init__(self) -> None:
        self.observation_space = gym.spaces.Discrete(ITEMS + 1)
        self.action_space = gym.spaces.Discrete(ITEMS + 1)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        self.wanted, self.shops_seen = int(self.np_random.integers(ITEMS)), 0
        self.allowed = np.arange(ITEMS + 1) == WALK_ON
        return self.wanted, {"action_mask": self.allowed}

    def step(self, action: Any) -> tuple[int, float, bool, bool, dict[str, Any]]:
        illegal = not self.allowed[action]
        over = bool(action != WALK_ON or self.shops_seen == SHOPS)
        self.shops_seen += 1
        self.allowed = np.append(self.np_random.random(ITEMS) < IN_STOCK, True) & (not over)
        reward = float(action == self.wanted and not illegal)
        return IN_A_SHOP, reward, over, False, {"action_mask": self.allowed, "illegal": illegal}
