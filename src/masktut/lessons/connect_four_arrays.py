"""Many games of Connect Four in one array, with the spaces and rewards of the lesson's adapter."""

import gymnasium as gym
import numpy as np

from masktut.lessons.array_envs import ArrayEnv
from masktut.lessons.connect_four import COLUMNS, ROWS, landing_rows, winning_moves

AGENT, OPPONENT = 0, 1  # their planes


class ConnectFours(ArrayEnv):
    """Games against ``careful_player`` if ``careful``, else ``random_player``. A coin picks who starts."""

    def __init__(self, num_envs: int, careful: bool) -> None:
        shapes = {"observation": (ROWS, COLUMNS, 2), "action_mask": (COLUMNS,)}
        parts = gym.spaces.Dict({key: gym.spaces.Box(0, 1, shape, np.int8) for key, shape in shapes.items()})
        super().__init__(num_envs, parts, gym.spaces.Discrete(COLUMNS))
        self.careful = careful
        self.boards = np.zeros((num_envs, ROWS, COLUMNS, 2), dtype=np.int8)

    def restart(self, rows: np.ndarray) -> None:
        self.boards[rows] = 0
        second = rows[self.rng.random(len(rows)) < 0.5]
        self._drop(second, self.reply(second), OPPONENT)

    def advance(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rewards = self._drop(np.arange(self.num_envs), actions, AGENT).astype(float)
        going = np.flatnonzero((rewards == 0) & self._open().any(axis=1))
        rewards[going] -= self._drop(going, self.reply(going), OPPONENT)
        return rewards, (rewards != 0) | ~self._open().any(axis=1)

    def observe(self) -> dict[str, np.ndarray]:
        # A finished game's mask is left as its open columns. PettingZoo may empty it, but nobody acts on it.
        return {"observation": self.boards.copy(), "action_mask": self._open().astype(np.int8)}

    def reply(self, games: np.ndarray) -> np.ndarray:
        """The opponent's column in each of these games."""
        appeal = self._open()[games] * (1 + self.rng.random((len(games), COLUMNS)))
        if self.careful:
            # A win outranks a block, and a block outranks chance. Among equals, argmax takes the leftmost.
            appeal[winning_moves(self.boards[games], AGENT)] = 3
            appeal[winning_moves(self.boards[games], OPPONENT)] = 4
        return appeal.argmax(axis=1)

    def _open(self) -> np.ndarray:
        return self.boards[:, 0, :, AGENT] + self.boards[:, 0, :, OPPONENT] == 0

    def _drop(self, games: np.ndarray, columns: np.ndarray, plane: int) -> np.ndarray:
        """Drop a token in each of these games, and return whether it wins."""
        boards, played = self.boards[games], (np.arange(len(games)), columns)
        rows = landing_rows(boards)[played]
        if (rows < 0).any():
            raise ValueError(f"column {columns[rows.argmin()]} is full. Keep to the mask.")
        self.boards[games, rows, columns, plane] = 1
        return winning_moves(boards, plane)[played]
