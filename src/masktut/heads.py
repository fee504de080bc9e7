"""An action space as a row of heads, each one independent choice; empty heads; and the limits on size."""

import reprlib
from collections import deque
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal, TypeAlias

import numpy as np
from gymnasium import Space, spaces
from numpy.typing import ArrayLike

from masktut.errors import EmptyMaskError, ForbiddenActionError, MaskError

SpaceLike: TypeAlias = Space | ArrayLike
OnEmpty: TypeAlias = Literal["first", "raise"]
OnForbidden: TypeAlias = Literal["allow", "raise"]
MASKABLE = (spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)
VECTOR_ENV_HINT = "If this is a vector env's action_space, pass its single_action_space."
BOX_HINT = "A Box is continuous, with no list of choices to flag: clip or rescale the action instead."
_SPACE_FIRST = "The space or nvec comes before the mask."

# Far above any real use. With more heads, the tickets of `Segments.draw` would overflow.
MAX_DEPTH, MAX_HEADS, MAX_FLAGS = 32, 2**22, 2**31
# Caches keep many entries up to this size and few above it, so that their memory stays bounded.
CACHED_SIZE = 2**13
NESTED = (
    list,
    tuple,
    deque,
    range,
    dict,
    spaces.Dict,
    spaces.Tuple,
    spaces.OneOf,
    spaces.Sequence,
    spaces.Graph,
)


@dataclass(frozen=True, eq=False)
class Heads:
    """Where each head's flags lie on a flat mask. Get one from `heads_of`."""

    name: str  # for messages
    shape: tuple[int, ...]  # of nvec, and so of one action
    sizes: np.ndarray  # choices per head, in C order
    starts: np.ndarray  # each head's first flag
    width: int  # flags in all
    grid: tuple[int, ...] | None  # the shape of one mask in the grid layout, where nvec has identical rows
    binary: bool

    @property
    def nvec(self) -> np.ndarray:
        """`sizes` in the shape of one action."""
        return self.sizes.reshape(self.shape)

    @property
    def common_size(self) -> int | None:
        """The size of every head, or None if they differ."""
        return int(self.sizes[0]) if (self.sizes == self.sizes[0]).all() else None

    def label(self, head: int) -> str:
        """Name a head by its index in ``nvec``."""
        if len(self.shape) < 2:
            return f"head {head}"
        return f"head {tuple(int(i) for i in np.unravel_index(head, self.shape))}"

    def head_at(self, position: int) -> int:
        """The head that owns a position on the flat mask."""
        return int(np.searchsorted(self.starts, position, side="right")) - 1

    def name_choice(self, position: int) -> str:
        """Name the choice at a position on the flat mask."""
        head = self.head_at(position)
        return f"choice {position - self.starts[head]}" + (f" of {self.label(head)}" if self.shape else "")

    def first_forbidden(self, masks: np.ndarray, actions: ArrayLike) -> int | None:
        """The first row of a batch whose action, counted from 0, is not one that its mask allows; or None."""
        given = np.asarray(actions)
        if given.size != len(masks) * len(self.sizes) or given.dtype.kind not in "biuf":
            raise ForbiddenActionError(
                f"got {reprlib.repr(actions)}, but {self.name} needs numbers of shape {self.shape} for each "
                f"env, and there are {len(masks)}. If this is what predict() returned, take its item [0]."
            )
        given = given.reshape(len(masks), -1)
        # fmax and fmin, unlike clip, turn NaN into a number.
        choices = np.fmin(np.fmax(given, 0), self.sizes - 1).astype(np.intp, copy=False)
        allowed = masks.take(_starts_in_batch(self, len(masks)) + choices) & (choices == given)
        return None if np.count_nonzero(allowed) == allowed.size else int(allowed.all(axis=1).argmin())

    def filled(self, mask: np.ndarray) -> np.ndarray:
        """Whether each head of a flat mask allows something: ``(*batch, heads)``."""
        return np.logical_or.reduceat(mask, self.starts, axis=-1)


def heads_of(space: SpaceLike) -> Heads:
    """Describe a Discrete, MultiDiscrete or MultiBinary space, or a bare ``nvec``."""
    if type(space) is list and len(space) <= 64 and set(map(type, space)) == {int}:
        return _of_short_list(tuple(space))  # the commonest nvec, found without NumPy
    kind, nvec = kind_and_nvec(space)
    if nvec.size > MAX_HEADS:
        raise MaskError(f"the space has {nvec.size:,} heads, but the limit is {MAX_HEADS:,}. {_SPACE_FIRST}")
    # Keyed on the contents, because spaces and arrays can be changed in place.
    build = _build_small if nvec.size <= CACHED_SIZE else _build_large
    return build(kind, nvec.shape, nvec.dtype, nvec.tobytes())


def kind_and_nvec(space: SpaceLike) -> tuple[str, np.ndarray]:
    """The name of the space's type, and its choices per head in the shape of one action."""
    if isinstance(space, spaces.Discrete):
        return "Discrete", np.asarray(space.n)
    if isinstance(space, spaces.MultiDiscrete):
        return "MultiDiscrete", space.nvec
    if isinstance(space, spaces.MultiBinary):
        return "MultiBinary", np.broadcast_to(2, space.shape)
    if isinstance(space, Space):
        fix = BOX_HINT if isinstance(space, spaces.Box) else "Take a Dict or Tuple part by part."
        raise MaskError(
            f"a {type(space).__name__} space has no flat mask: expected Discrete, MultiDiscrete or "
            f"MultiBinary. {fix} {VECTOR_ENV_HINT}"
        )
    nvec = _read_nvec(space)
    return "MultiDiscrete" if nvec.ndim else "Discrete", nvec


def is_old_gym(value: object) -> bool:
    """Whether a space or an env is from ``gym``, whose classes have the same names as Gymnasium's."""
    return any(kind.__module__.startswith("gym.") for kind in type(value).__mro__)


def refuse_old_gym(value: object) -> None:
    """Refuse a space or an env of ``gym`` by name, or the error would be "got Discrete, need Discrete"."""
    if is_old_gym(value):
        raise MaskError(
            f"this {type(value).__name__} is from the old gym package, but masktut needs Gymnasium's. "
            "Write `import gymnasium as gym`, and take the spaces from there too."
        )


def check_nesting(value: Any, name: str, most: int = MAX_FLAGS) -> None:
    """Refuse lists, dicts or spaces that are nested past the limits, as one that contains itself is."""
    # Level by level, and each container once, with how often it occurs: there may be 2**32 paths to it.
    level = {id(value): (value, 1)} if isinstance(value, NESTED) else {}
    for _ in range(MAX_DEPTH):
        if not level:
            return
        contents = [(parts_of(container, most), times) for container, times in level.values()]
        if sum(len(parts) * times for parts, times in contents) > most:
            raise MaskError(
                f"{name} has more than {most:,} items, which is the limit. Does it contain itself?"
            )
        level = {}
        for parts, times in contents:
            kinds = () if isinstance(parts, range) else set(map(type, parts))
            if nested := {kind for kind in kinds if issubclass(kind, NESTED)}:
                for part in (part for part in parts if type(part) in nested):
                    level[id(part)] = part, times + level.get(id(part), (part, 0))[1]
    if level:
        raise MaskError(f"{name} is nested past the limit of {MAX_DEPTH} levels. Does it contain itself?")


def check_on_empty(on_empty: str) -> None:
    """Refuse a misspelt ``on_empty`` now, and not on the first empty mask."""
    if on_empty not in ("first", "raise"):
        raise ValueError(f'on_empty is {on_empty!r}, but must be "first" or "raise".')


def check_on_forbidden(on_forbidden: str) -> None:
    """Refuse a misspelt ``on_forbidden`` now, and not on the first forbidden action."""
    if on_forbidden not in ("allow", "raise"):
        raise ValueError(f'on_forbidden is {on_forbidden!r}, but must be "allow" or "raise".')


def resolve_empty(heads: Heads, mask: np.ndarray, on_empty: OnEmpty, *, row: str = "row") -> np.ndarray:
    """Apply ``on_empty`` to a flat mask, which is left unchanged."""
    filled = heads.filled(mask)
    if np.count_nonzero(filled) == filled.size:  # all(), but faster on a few flags
        return mask
    if on_empty == "raise":
        raise _empty_error(heads, filled, row)
    mask = mask.copy()
    mask[..., heads.starts] |= ~filled
    return mask


def _empty_error(heads: Heads, filled: np.ndarray, row: str) -> EmptyMaskError:
    """The error for the first head that is not ``filled``."""
    *batch, head = (int(i) for i in np.unravel_index(filled.argmin(), filled.shape))
    place = f" of {row} {batch[0] if len(batch) == 1 else tuple(batch)}" if batch else ""
    # on_empty="first" would hide these causes, and play an illegal action for the second.
    vector_env = (
        " If the masks are from a Gymnasium vector env, the row may be a final state, or have been zeroed "
        "because a reset_mask left it out: wrap each env in MaskInObservation, and read the mask there. "
        "Otherwise the env is at fault."
    )
    return EmptyMaskError(
        f"the mask allows nothing in {heads.label(head)}{place}, but {heads.name} needs a choice in every "
        f'head.{vector_env if batch and row == "row" else ""} Allow a "do nothing" choice, end the '
        'episode, or pass on_empty="first" to take the first.'
        + " Two stacked frames of a flag per bit look like this too: stack them without the mask."
        * heads.binary
    )


def parts_of(container: Any, most: int = MAX_FLAGS) -> Collection[Any]:
    """What one of the `NESTED` types holds."""
    if isinstance(container, range):  # may be too long even for len()
        return container[: most + 1]
    if isinstance(container, spaces.Sequence):
        return [container.feature_space]
    if isinstance(container, spaces.Graph):
        return [container.node_space, container.edge_space]
    container = getattr(container, "spaces", container)
    return container.values() if isinstance(container, dict) else container


def _read_nvec(nvec: ArrayLike) -> np.ndarray:
    check_nesting(nvec, "nvec", MAX_HEADS)
    try:
        array = np.asarray(nvec.tolist() if hasattr(nvec, "cpu") else nvec)  # type: ignore[union-attr]
    except (ValueError, LookupError):  # ragged, or no list at all
        array = None
    if array is None or array.dtype.kind not in "iu":
        refuse_old_gym(nvec)
        raise MaskError(
            f"expected an action space, or an nvec of integers such as [5, 3], but got {reprlib.repr(nvec)}. "
            f"{_SPACE_FIRST}"
        )
    return array


@lru_cache(maxsize=8)
def _starts_in_batch(heads: Heads, rows: int) -> np.ndarray:
    """Each head's first flag, with the rows laid end to end."""
    return heads.width * np.arange(rows)[:, None] + heads.starts


@lru_cache(maxsize=128)
def _of_short_list(sizes: tuple[int, ...]) -> Heads:
    return heads_of(sizes)


def _build(kind: str, shape: tuple[int, ...], dtype: np.dtype, content: bytes) -> Heads:
    sizes = np.frombuffer(content, dtype)
    nvec = sizes.reshape(shape)
    text = str(nvec.tolist()) if sizes.size <= 16 else f"<{sizes.size} heads in shape {shape}>"
    if sizes.size == 0 or sizes.min() < 1:
        raise MaskError(
            f"nvec is {text}, but needs at least one head, and at least one choice in each. {_SPACE_FIRST}"
        )
    if sizes.sum(dtype=float) > MAX_FLAGS:  # in integers, the sum could wrap round
        raise MaskError(
            f"nvec is {text}, which needs {sizes.sum(dtype=float):.3g} flags, but the limit is "
            f"{MAX_FLAGS:,}. Split a huge choice into several heads."
        )
    sizes = sizes.astype(np.intp)  # the only integers that a 32-bit NumPy takes as indices
    sizes.flags.writeable = False
    if kind == "MultiBinary":
        text = str(shape[0] if len(shape) == 1 else list(shape))
    rows = sizes.reshape(-1, shape[-1] if shape else 1)
    starts = np.cumsum(sizes, dtype=np.intp) - sizes
    starts.flags.writeable = False
    return Heads(
        name=f"{kind}({text})",
        shape=shape,
        sizes=sizes,
        starts=starts,
        width=int(sizes.sum()),
        grid=(*shape[:-1], int(rows[0].sum())) if len(rows) > 1 and (rows == rows[0]).all() else None,
        binary=kind == "MultiBinary",
    )


_build_small, _build_large = lru_cache(128)(_build), lru_cache(4)(_build)
