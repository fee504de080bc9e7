"""Many two-player board games in one array, against an opponent that answers all of them in one call."""

from abc import abstractmethod
from collections.abc import Callable

import gymnasium as gym
import numpy as np

from masktut.lessons.envs.array_envs import ArrayEnv

AGENT, OPPONENT = 0, 1  # the plane of a board that holds each player's tokens

# An opponent gets the boards as it sees them, their masks, the numbers of their games and a random
# generator. It returns a move for each board.
BatchedOpponent = Callable[[np.ndarray, np.ndarray, np.ndarray, np.random.Generator], np.ndarray]


class BoardGames(ArrayEnv):
    """Games with PettingZoo's spaces and rewards. A coin picks who starts. The default opponent is random."""

    def __init__(
        self, num_envs: int, shape: tuple[int, int], moves: int, opponent: BatchedOpponent | None
    ) -> None:
        shapes = {"observation": (*shape, 2), "action_mask": (moves,)}
        parts = gym.spaces.Dict({key: gym.spaces.Box(0, 1, shape, np.int8) for key, shape in shapes.items()})
        super().__init__(num_envs, parts, gym.spaces.Discrete(moves))
        self.opponent = opponent
        self.boards = np.zeros((num_envs, *shape, 2), dtype=np.int8)

    @abstractmethod
    def masks(self) -> np.ndarray:
        """The moves that are open in each game, as booleans."""

    @abstractmethod
    def place(self, games: np.ndarray, moves: np.ndarray, plane: int) -> np.ndarray:
        """Make a move in each of these games, and return whether it wins."""

    def restart(self, rows: np.ndarray) -> None:
        self.boards[rows] = 0
        opponent_starts = rows[self.rng.random(len(rows)) < 0.5]
        self.place(opponent_starts, self.reply(opponent_starts), OPPONENT)

    def advance(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rewards = self.place(np.arange(self.num_envs), actions, AGENT).astype(float)
        unfinished = np.flatnonzero((rewards == 0) & self.masks().any(axis=1))
        rewards[unfinished] -= self.place(unfinished, self.reply(unfinished), OPPONENT)
        return rewards, (rewards != 0) | ~self.masks().any(axis=1)

    def observe(self) -> dict[str, np.ndarray]:
        # A finished game's mask still shows the open moves. PettingZoo's may be empty, but neither is used.
        return {"observation": self.boards.copy(), "action_mask": self.masks().astype(np.int8)}

    def reply(self, games: np.ndarray) -> np.ndarray:
        """The opponent's move in each of these games."""
        masks = self.masks()[games]
        if self.opponent is None or len(games) == 0:
            return self.preferences(games, masks).argmax(axis=1)
        # With the planes swapped, the opponent sees its own tokens first, as the agent does.
        return self.opponent(self.boards[games][..., ::-1].copy(), masks, games, self.rng)

    def preferences(self, games: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """How much the default opponent likes each move: 0 if forbidden, or else from 1 to 2 at random."""
        return masks * (1 + self.rng.random(masks.shape))
