"""Spaces that hold other spaces: which part of a mask is whose, and the checks that visit every part."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from masktut.errors import EmptyMaskError, MaskError
from masktut.heads import apply_on_empty, heads_of, kind_and_nvec
from masktut.limits import NESTED_SPACES, parts_of
from masktut.masks.layouts import is_object_batch, read_mask


def masks_by_key(space: spaces.Dict | spaces.Tuple, mask: Any, name: str) -> dict[Any, Any]:
    """The mask of each part of a Dict or Tuple."""
    if isinstance(space, spaces.Dict):
        keys, needs = list(space.keys()), f"a dict with the keys {list(space.keys())}"
        if isinstance(mask, Mapping) and set(mask) == {*keys, *(f"_{key}" for key in keys)}:
            return {key: _from_vector_info(mask, key, name) for key in keys}
        fits = isinstance(mask, Mapping) and set(mask) == set(keys)
    else:
        keys, needs = list(range(len(space))), f"a tuple of {len(space)} masks"
        fits = isinstance(mask, tuple | list) and len(mask) == len(keys)
    if fits:
        return {key: mask[key] for key in keys}
    found, fix = f"is of type {type(mask).__name__}", "Use None for a part with no mask."
    if isinstance(mask, Mapping | tuple | list):
        found = f"has the keys {list(mask)}" if isinstance(mask, Mapping) else f"has {len(mask)} items"
    elif is_object_batch(mask):
        fix = (
            "If it holds a tuple per env, as a vector env's info does, use [sample(space, m) for m in mask]."
        )
    raise MaskError(f"{name} {found}, but the space needs {needs}. {fix}")


def refuse_empty(space: Space, mask: Any) -> None:
    """Raise `EmptyMaskError` if any part of a mask in Gymnasium's own form allows nothing."""
    if mask is None:
        return
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        heads = heads_of(space)
        apply_on_empty(heads, read_mask(heads, mask), "raise")
    elif isinstance(space, spaces.Text) and mask[1] is not None and not np.any(mask[1]):
        raise EmptyMaskError("the mask of a Text allows no character. Allow at least one.")
    for part, part_mask in _parts_in_gymnasiums_form(space, mask):
        refuse_empty(part, part_mask)


def check_values_fit(space: Any) -> None:
    """Gymnasium builds a space whose last values overflow its dtype, and they would wrap round."""
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        if np.any(space.start > np.iinfo(space.start.dtype).max - (kind_and_nvec(space)[1] - 1)):
            raise MaskError(
                f"{space} has values that its dtype, {space.dtype}, cannot hold. Give it a wider one."
            )
    elif isinstance(space, NESTED_SPACES):
        for part in parts_of(space):
            check_values_fit(part)


def _from_vector_info(mask: Mapping[Any, Any], key: Any, name: str) -> Any:
    # Beside each key of an info, a Gymnasium vector env puts "_key": which envs gave it. The rest are zeros.
    given, part = np.asarray(mask[f"_{key}"]), mask[key]
    if not given.all():
        raise MaskError(
            f"{name}[{f'_{key}'!r}] says that env {given.argmin()} gave no mask for {key!r}. Put it in every "
            "info, and after a partial reset keep the other envs' earlier masks."
        )
    return None if isinstance(part, np.ndarray) and all(item is None for item in part) else part


def _parts_in_gymnasiums_form(space: Space, mask: Any) -> Iterator[tuple[Space, Any]]:
    if isinstance(space, spaces.Sequence):
        yield space.feature_space, mask[1]
    elif isinstance(space, spaces.Dict):
        yield from ((part, mask[key]) for key, part in space.items())
    elif isinstance(space, spaces.Tuple | spaces.OneOf):
        yield from zip(space.spaces, mask, strict=True)
    elif isinstance(space, spaces.Graph):
        for part, masks in zip((space.node_space, space.edge_space), mask, strict=True):
            if part is not None:
                yield from ((part, each) for each in (masks if isinstance(masks, tuple) else [masks]))
