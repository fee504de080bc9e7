"""Judge the forbidden choices that were tried, allowing for heads that the env sometimes ignores."""

from typing import Any, NamedTuple

import numpy as np

# With fewer tries than this, they may all have proved legal by chance.
_EVIDENCE = 5


class Try(NamedTuple):
    """An action with a forbidden choice in ``head``. ``free`` flags the heads that were not forced."""

    step: int
    observation: Any
    head: int
    choices: np.ndarray
    free: np.ndarray
    legal: bool
    message: str


def first_wrongly_forbidden(tries: list[Try]) -> Try | None:
    """The first try that proved legal, unless its head was only being ignored."""
    suspects = []
    for head in {each.head for each in tries if each.legal}:
        suspects += _unexplained(head, [each for each in tries if each.head == head])
    return min(suspects, key=lambda each: each.step, default=None)


def _unexplained(head: int, tries: list[Try]) -> list[Try]:
    """The legal tries of one head, less those that the choice in one other head accounts for.

    An env may ignore "which recipe" when "which tank" is "none". Then every try with that choice is legal,
    and others are not. To allow the recipe would be wrong, since a head's mask holds for every tank.
    """
    legal = np.array([each.legal for each in tries])
    fewest = legal
    if len(tries) > _EVIDENCE and not legal.all():
        choices, free = np.array([each.choices for each in tries]), np.array([each.free for each in tries])
        for other in np.delete(np.arange(choices.shape[1]), head):
            chosen = choices[:, other]
            ignores = (np.bincount(chosen, ~legal) == 0) & (np.bincount(chosen) >= _EVIDENCE)
            # A choice that was always forced may only mark the states in which the mask is wrong.
            ignores &= np.bincount(chosen, free[:, other]) > 0
            fewest = min(fewest, legal & ~ignores[chosen], key=np.count_nonzero)
    return [tries[i] for i in np.flatnonzero(fewest)]
