"""FrozenLake as arrays: exact chances of how an episode ends, and a picture of a mask."""

from typing import Any

import gymnasium as gym
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba

from masktut.lessons.studies import plots

# The (column, row) step of each action: left, down, right and up.
_DIRECTIONS = np.array([(-1, 0), (0, 1), (1, 0), (0, -1)])


class Lake:
    """The map of a FrozenLake env. Every episode starts on tile 0.

    Attributes:
        following: ``(tiles, 4, 3)``: the three equally likely tiles after each action. A hole or the goal
            leads to itself.
        hole: Whether each tile is a hole.
        goal: Whether each tile is the goal.
    """

    def __init__(self, env: gym.Env) -> None:
        lake: Any = env.unwrapped
        self.shape = lake.desc.shape
        self.hole, self.goal = lake.desc.ravel() == b"H", lake.desc.ravel() == b"G"
        outcomes = [lake.P[tile][action] for tile, action in np.ndindex(len(self.hole), 4)]
        uneven = any(np.ptp([each[0] for each in row]) > 1e-9 for row in outcomes)
        if uneven or lake.initial_state_distrib[0] != 1:
            raise ValueError("Lake needs one start, at the top left, and the default success_rate of 1/3.")
        tiles = [np.resize([each[1] for each in row], 3) for row in outcomes]
        self.following = np.reshape(tiles, (-1, 4, 3))

    def ends(self, weights: np.ndarray, steps: int = 2**24) -> tuple[float, float]:
        """The chances of a fall and of arriving, within ``steps``. The default stands for no limit.

        Actions are drawn in proportion to ``weights``, ``(tiles, 4)``, so a mask gives uniform play under it.
        A row of zeros allows every action.
        """
        weights = weights + ~weights.any(axis=1, keepdims=True)
        policy = weights / weights.sum(axis=1, keepdims=True)
        moves = np.einsum("sa,saot->st", policy, np.eye(len(policy))[self.following]) / 3
        where = np.linalg.matrix_power(moves, steps)[0]
        return float(where[self.hole].sum()), float(where[self.goal].sum())

    def best_arrival(self, mask: np.ndarray | bool, steps: int) -> float:
        """The highest chance of arriving within ``steps``, among policies that keep to ``mask``."""
        chance = self.goal.astype(float)
        for _ in range(steps):
            chance = np.where(mask, chance[self.following].mean(axis=2), 0).max(axis=1)
        return float(chance[0])

    def draw(self, ax: Axes, mask: np.ndarray, title: str) -> None:
        """An arrow for each allowed action, and a cross on ice that allows none."""
        ice = ~self.hole & ~self.goal
        stuck = ice & ~mask.any(axis=1)
        colors = np.tile(to_rgba(plots.MASKED, 0.1), (len(ice), 1))
        colors[stuck], colors[self.hole] = to_rgba(plots.UNMASKED, 0.3), to_rgba("#222222")
        ax.imshow(colors.reshape(*self.shape, 4))
        rows, columns = np.unravel_index(np.arange(len(ice)), self.shape)
        for tile, action in np.argwhere(mask & ice[:, None]):
            direction = 0.42 * _DIRECTIONS[action]
            style: dict[str, Any] = {"head_width": 0.2, "head_length": 0.17, "length_includes_head": True}
            ax.arrow(columns[tile], rows[tile], *direction, color=plots.MASKED, linewidth=0.8, **style)
        ax.plot(columns[stuck], rows[stuck], "x", color=plots.UNMASKED)
        ax.plot(columns[self.goal], rows[self.goal], "*", color=plots.VARIANT, markersize=16)
        ax.hlines(np.arange(self.shape[0]) - 0.5, -0.5, self.shape[1] - 0.5, color="white")
        ax.vlines(np.arange(self.shape[1]) - 0.5, -0.5, self.shape[0] - 0.5, color="white")
        ax.set_title(title)
        ax.axis("off")
