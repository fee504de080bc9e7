"""A harvesting grid whose task stays the same while its share of illegal actions grows with the map."""

import numpy as np
from numpy.typing import ArrayLike

ORDERS = ("north", "south", "west", "east", "harvest", "deliver")
HARVEST, DELIVER = ORDERS.index("harvest"), ORDERS.index("deliver")
MINE, START, BASE = (0, 0), (1, 1), (1, 2)  # (row, column), on every map
EPISODE_STEPS = 20
# No cell is beside both the mine and the base, so each reward takes a move and an order.
BEST_RETURN = EPISODE_STEPS // 2

_MOVES = np.array([(-1, 0), (1, 0), (0, -1), (0, 1), (0, 0), (0, 0)])


class Harvest:
    """A batch of maps, each with a worker who carries ore from a mine to a base.

    An action is a cell (numbered row by row) and one of ``ORDERS`` for the unit on it. It is legal if the
    cell holds the worker or the base. The base ignores orders, the worker ignores those that it cannot carry
    out, and an illegal action changes nothing. Harvesting beside the mine pays 1, and so does delivering
    beside the base. An observation is the worker's cell, one-hot, and then whether it carries ore.

    Nothing is random and nothing ends: the caller resets after ``EPISODE_STEPS`` steps.
    """

    def __init__(self, size: int, n_envs: int = 1) -> None:
        if size < 3:
            raise ValueError(f"size is {size}, but the mine, the worker and the base need at least 3.")
        self.size, self.n_envs = size, n_envs
        self.nvec = (size * size, len(ORDERS))
        self.n_features = size * size + 1
        self._base = self.cell(BASE)
        # Work out what each order does in each cell, as tables indexed by cell and order.
        places, orders = np.array(list(np.ndindex(size, size)))[:, None], np.arange(len(ORDERS))
        self._harvests = (orders == HARVEST) & (_distance(places, MINE) == 1)
        self._delivers = (orders == DELIVER) & (_distance(places, BASE) == 1)
        target = (places + _MOVES).clip(0, size - 1)
        free = (_distance(target, MINE) > 0) & (_distance(target, BASE) > 0)
        self._leads_to = np.where(free[..., None], target, places)
        self.reset()

    def reset(self) -> np.ndarray:
        """Start a new episode on every map, and return the observations."""
        self.worker = np.tile(START, (self.n_envs, 1))
        self.carrying = np.zeros(self.n_envs, dtype=bool)
        return self._observe()

    def step(self, actions: ArrayLike) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Play ``actions`` (n_envs, 2). Return the observations, the rewards, and which were illegal."""
        cell, order = np.asarray(actions).T
        here = self.cell(self.worker)
        obeys = cell == here
        illegal = ~obeys & (cell != self._base)
        paid = obeys & np.where(self.carrying, self._delivers[here, order], self._harvests[here, order])
        self.carrying = self.carrying ^ paid
        self.worker = np.where(obeys[:, None], self._leads_to[here, order], self.worker)
        return self._observe(), paid.astype(np.float32), illegal

    def action_masks(self) -> np.ndarray:
        """Flat masks that allow the worker's cell, the base's cell and every order."""
        masks = np.zeros((self.n_envs, sum(self.nvec)), dtype=bool)
        masks[np.arange(self.n_envs), self.cell(self.worker)] = True
        masks[:, self._base] = True
        masks[:, -len(ORDERS) :] = True
        return masks

    def cell(self, place: ArrayLike) -> np.ndarray:
        """The number of the cell at (row, column), batched."""
        return np.asarray(place) @ (self.size, 1)

    def _observe(self) -> np.ndarray:
        observations = np.zeros((self.n_envs, self.n_features), dtype=np.float32)
        observations[np.arange(self.n_envs), self.cell(self.worker)] = 1
        observations[:, -1] = self.carrying
        return observations


def _distance(places: np.ndarray, place: tuple[int, int]) -> np.ndarray:
    return np.abs(places - place).sum(axis=-1)
