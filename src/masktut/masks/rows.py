"""Checks that a batch of envs, observations or logits has one mask for each of its rows."""

import contextlib
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from masktut.errors import MaskError
from masktut.heads import Heads
from masktut.masks.arrays import as_array, as_flags
from masktut.masks.layouts import read_mask, read_single_mask


def read_rows(
    heads: Heads, masks: Any, count: int, *, noun: str = "observations", fix: str = "Give one for each."
) -> np.ndarray:
    """Read a batch with one mask for each of ``count`` rows. ``noun`` and ``fix`` go in the error.

    Nothing is broadcast: one mask for many rows is most likely one env's mask, used for all.
    """
    flat = read_mask(heads, masks)
    batch = flat.shape[:-1]
    if batch == (count,):
        return flat
    if len(batch) > 1 and batch[0] == count == math.prod(batch):
        fix = (
            f"Each mask has a spare axis, {flat.shape[1:]} in place of {(heads.width,)}: "
            "return mask.ravel() from action_masks()."
        )
    raise MaskError(
        f"the masks have batch shape {batch}, but there are {count} {noun}. "
        f"They need shape {(count, heads.width)}. {fix}"
    )


def read_each(heads: Heads, masks: Sequence[Any], *, noun: str | None) -> np.ndarray:
    """Stack single masks, each in any layout. An error names the one at fault by ``noun``: "env 3"."""
    if set(map(type, masks)) == {np.ndarray}:
        # If they are flat already, check them in one go. If that fails, the loop below finds why.
        with contextlib.suppress(ValueError, TypeError):
            if (stacked := np.array(masks)).shape[1:] == (heads.width,):
                return as_flags(heads, as_array(stacked, "mask"), "mask")
    flats = np.empty((len(masks), heads.width), dtype=bool)
    for i, mask in enumerate(masks):
        try:
            flats[i] = read_single_mask(heads, mask)
        except MaskError as error:
            if noun is None:
                raise
            raise MaskError(f"{noun} {i}: {error}") from None
    return flats


def broadcasts_to(shape: tuple[int, ...], target: tuple[int, ...]) -> bool:
    """Whether an array of ``shape`` broadcasts to ``target`` without enlarging it."""
    spare = len(target) - len(shape)
    return shape == target or (
        spare >= 0 and all(a in (1, b) for a, b in zip(shape, target[spare:], strict=True))
    )
