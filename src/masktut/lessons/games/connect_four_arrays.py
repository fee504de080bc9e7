"""Many games of Connect Four in one array, with the spaces and rewards of PettingZoo's game."""

import numpy as np

from masktut.lessons.games.board_games import AGENT, OPPONENT, BatchedOpponent, BoardGames
from masktut.lessons.games.connect_four import COLUMNS, ROWS, landing_rows, winning_moves


class ConnectFours(BoardGames):
    """Games against ``opponent`` if there is one, else ``careful_player`` if ``careful``, else at random."""

    def __init__(self, num_envs: int, careful: bool = False, opponent: BatchedOpponent | None = None) -> None:
        super().__init__(num_envs, (ROWS, COLUMNS), COLUMNS, opponent)
        self.careful = careful

    def masks(self) -> np.ndarray:
        return self.boards[:, 0, :, AGENT] + self.boards[:, 0, :, OPPONENT] == 0

    def place(self, games: np.ndarray, moves: np.ndarray, plane: int) -> np.ndarray:
        boards, played = self.boards[games], (np.arange(len(games)), moves)
        rows = landing_rows(boards)[played]
        if (rows < 0).any():
            raise ValueError(f"column {moves[rows.argmin()]} is full. Keep to the mask.")
        self.boards[games, rows, moves, plane] = 1
        return winning_moves(boards, plane)[played]

    def preferences(self, games: np.ndarray, masks: np.ndarray) -> np.ndarray:
        preferences = super().preferences(games, masks)
        if self.careful:
            # A win outranks a block, and a block outranks chance. Among equals, argmax takes the leftmost.
            preferences[winning_moves(self.boards[games], AGENT)] = 3
            preferences[winning_moves(self.boards[games], OPPONENT)] = 4
        return preferences
