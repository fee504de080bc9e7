"""PettingZoo's tic-tac-toe as an array of games, and a player's exact score over the whole game tree.

A *board* is a ``(3, 3, 2)`` array with the marks of the player who is looking at it in plane 0. Move ``i``
marks cell ``i`` of the flattened plane.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from masktut.lessons.games.board_games import BatchedOpponent, BoardGames

_CELLS = np.arange(9).reshape(3, 3)
_LINES = np.array([*_CELLS, *_CELLS.T, _CELLS.diagonal(), _CELLS[::-1].diagonal()])


def has_line(planes: np.ndarray) -> np.ndarray:
    """For a batch of one player's planes, whether each has three in a line."""
    return planes.reshape(-1, 9)[:, _LINES].sum(axis=2).max(axis=1) == 3


class TicTacToes(BoardGames):
    """Games against ``opponent``, or against random play if there is none."""

    def __init__(self, num_envs: int, opponent: BatchedOpponent | None = None) -> None:
        super().__init__(num_envs, (3, 3), 9, opponent)

    def masks(self) -> np.ndarray:
        return _free(self.boards)

    def place(self, games: np.ndarray, moves: np.ndarray, plane: int) -> np.ndarray:
        if not (free := self.masks()[games, moves]).all():
            raise ValueError(f"cell {moves[free.argmin()]} is taken. Keep to the mask.")
        self.boards[games, moves // 3, moves % 3, plane] = 1
        return has_line(self.boards[games, :, :, plane])


class Scores(NamedTuple):
    """A player's expected reward against three opponents, when a coin picks who starts."""

    random: float  # any legal move, with equal chances
    perfect: float  # any move that is best against best play, with equal chances
    worst_case: float  # knows the player's chances in every position, and does the most harm


def positions() -> dict[str, np.ndarray]:
    """Every position in which somebody has to move, as a batch of observations."""
    boards = _tree().boards
    return {"observation": boards.copy(), "action_mask": _free(boards).astype(np.int8)}


def exact_scores(chances: np.ndarray) -> Scores:
    """Score a player, given its chance of each move in each of the `positions`."""
    free = _free(_tree().boards)
    if chances.shape != free.shape or chances[~free].any() or not np.allclose(chances.sum(axis=1), 1):
        raise ValueError(f"chances must have shape {free.shape}, sum to 1 in each row and keep to the masks.")
    player = _playing_by(chances)
    opponents = _playing_by(random_chances()), _playing_by(perfect_chances()), _best
    return Scores(*(float(_solve(player, opponent)[0]) for opponent in opponents))


def random_chances() -> np.ndarray:
    """The chances of the player that takes any legal move."""
    free = _free(_tree().boards)
    return free / free.sum(axis=1, keepdims=True)


def perfect_chances() -> np.ndarray:
    """The chances of the player that takes any move that is best against best play."""
    worth = np.where(_free(_tree().boards), _solve(_best, _best)[1], -np.inf)
    best = worth == worth.max(axis=1, keepdims=True)
    return best / best.sum(axis=1, keepdims=True)


# A strategy gets the numbers of some positions, and what each move is worth to the player who moves there.
# It returns what each position is worth to that player.
_Strategy = Callable[[np.ndarray, np.ndarray], np.ndarray]


def _playing_by(chances: np.ndarray) -> _Strategy:
    return lambda rows, worth: (chances[rows] * worth).sum(axis=1)


def _best(rows: np.ndarray, worth: np.ndarray) -> np.ndarray:
    return np.where(_free(_tree().boards[rows]), worth, -np.inf).max(axis=1)


def _solve(player: _Strategy, opponent: _Strategy) -> tuple[float, np.ndarray]:
    """The player's expected reward, and what each move is worth to it. Works back from the last move."""
    boards, next_positions, wins = _tree()
    marks = boards.sum(axis=(1, 2, 3))
    # What each position is worth to each side, if it is to move. The spare last entry is for a finished game.
    to_player, to_opponent = np.zeros((2, len(boards) + 1))
    for count in reversed(range(9)):
        rows = np.flatnonzero(marks == count)
        to_player[rows] = player(rows, wins[rows] - to_opponent[next_positions[rows]])
        to_opponent[rows] = opponent(rows, wins[rows] - to_player[next_positions[rows]])
    return (to_player[0] - to_opponent[0]) / 2, wins - to_opponent[next_positions]


class _Tree(NamedTuple):
    boards: np.ndarray  # every position, starting with the empty board
    next_positions: np.ndarray  # (position, move): the next position, or -1 if there is none
    wins: np.ndarray  # (position, move): whether the move wins at once


@cache
def _tree() -> _Tree:
    lines = [frozenset(line) for line in _LINES.tolist()]
    found: list[tuple[frozenset[int], frozenset[int]]] = [(frozenset(), frozenset())]
    numbers, rows = {found[0]: 0}, []
    for own, other in found:  # the loop appends each new position, and so visits it too
        board, next_positions, wins = np.zeros((9, 2), np.int8), [-1] * 9, [False] * 9
        board[list(own), 0] = board[list(other), 1] = 1
        for move in sorted(set(range(9)) - own - other):
            marked = own | {move}
            wins[move] = any(line <= marked for line in lines)
            if not wins[move] and len(marked | other) < 9:
                next_positions[move] = numbers.setdefault((other, marked), len(found))
                if next_positions[move] == len(found):
                    found.append((other, marked))
        rows.append((board.reshape(3, 3, 2), next_positions, wins))
    return _Tree(*map(np.array, zip(*rows, strict=True)))


def _free(boards: np.ndarray) -> np.ndarray:
    return (boards[..., 0] + boards[..., 1]).reshape(-1, 9) == 0
