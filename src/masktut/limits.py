"""Limits on size and nesting. They turn a slip, such as a list that contains itself, into an error."""

from collections import deque
from collections.abc import Collection
from typing import Any

from gymnasium import spaces

from masktut.errors import MaskError

# Far above any real use. With more heads, the running total in `Segments.draw` would overflow.
MAX_DEPTH, MAX_HEADS, MAX_FLAGS = 32, 2**22, 2**31
NESTED_SPACES = (spaces.Dict, spaces.Tuple, spaces.OneOf, spaces.Sequence, spaces.Graph)
_NESTED = (list, tuple, deque, range, dict, *NESTED_SPACES)
_NUMBERS = {bool, int, float}


def check_nesting(value: Any, name: str, most: int = MAX_FLAGS) -> None:
    """Refuse lists, dicts or spaces that are nested too deep, or that hold more than ``most`` items."""
    # Go down one level at a time. One list can occur billions of times in a level, as in [x, x] nested 31
    # deep, so a level holds each container once, by its id, with the number of times that it occurs.
    level = {id(value): (value, 1)} if isinstance(value, _NESTED) else {}
    depth = 0
    while level:
        if depth == MAX_DEPTH:
            raise MaskError(f"{name} is nested past the limit of {MAX_DEPTH} levels. Does it contain itself?")
        containers, level, items, depth = level.values(), {}, 0, depth + 1
        for container, times in containers:
            parts = parts_of(container, most)
            items += len(parts) * times
            if items > most:
                raise MaskError(f"{name} is past the limit of {most:,} items.")
            if isinstance(parts, range) or set(map(type, parts)) <= _NUMBERS:
                continue
            for part in parts:
                if isinstance(part, _NESTED):
                    level[id(part)] = part, times + level.get(id(part), (part, 0))[1]


def parts_of(container: Any, most: int = MAX_FLAGS) -> Collection[Any]:
    """The items of a list or a dict, or the spaces inside a space."""
    if isinstance(container, range):  # cut short, as it may be too long even for len()
        return container[: most + 1]
    if isinstance(container, spaces.Sequence):
        return [container.feature_space]
    if isinstance(container, spaces.Graph):
        return [container.node_space, container.edge_space]
    container = getattr(container, "spaces", container)
    return container.values() if isinstance(container, dict) else container
