"""The errors for a mask that cannot be read: what was found, what was expected and the likely cause."""

from collections.abc import Mapping, Set
from typing import Any

import numpy as np

from masktut.errors import MaskError
from masktut.heads import VECTOR_ENV_HINT, Heads

_INDEX_HINT = (
    "It looks like a list of allowed indices: turn it into flags with np.isin(np.arange(n), list(indices)), "
    "after subtracting the space's start if it has one."
)


def type_error(mask: Any, name: str) -> MaskError:
    """The error for something that is not an array of real numbers."""
    found, hint = f"of type {type(mask).__name__}", "Pass a plain array."
    if mask is None:
        found, hint = "None", "If a function made it, check that it returns the mask."
    elif isinstance(mask, Mapping):
        hint = 'If this is an info or an observation, pass its ["action_mask"].'
    elif isinstance(mask, Set | range):
        hint = _INDEX_HINT
    elif callable(mask):
        hint = "Call it, and pass the result."
    elif type(mask) is np.ndarray:
        found = f"an array of dtype {mask.dtype}"
        hint = "If it holds a mask per head, pass tuple(mask). If it holds one per env, pass np.stack(mask)."
    return MaskError(f"{name} is {found}, but must hold 0 and 1 as bools, integers or floats. {hint}")


def value_error(heads: Heads, mask: np.ndarray, name: str) -> MaskError:
    """The error for values other than 0 and 1."""
    if heads.binary and np.isin(mask, (0, 1, 2)).all():
        hint = "It looks like Gymnasium's 0 / 1 / 2 form: convert it with from_gymnasium(space, mask)."
    elif ((mask == 0) | (mask <= -5)).all():
        hint = "It looks like an additive mask (0 / -inf): pass mask == 0."
    elif _could_be_indices(heads, mask):
        hint = _INDEX_HINT
    else:
        hint = (
            "If it was normalised with the observation, read it before VecNormalize, or leave its key out of "
            "norm_obs_keys. Otherwise pass a comparison that is True where a choice is allowed."
        )
    index = np.argwhere((mask != 0) & (mask != 1))[0].tolist()
    found = f"{name} holds {float(mask[tuple(index)]):.8g} at index {index}"
    return MaskError(f"{found}, but every flag must be 0 or 1. {hint}")


def shape_error(heads: Heads, mask: np.ndarray) -> MaskError:
    """The error for an array that fits no layout."""
    needs = f"{heads.width} flags on the last axis"
    if heads.grid:
        needs += f", or a grid ending in {heads.grid}"
    if heads.binary:
        needs += f", or one flag per bit, ending in {heads.shape}"
    count, hints = len(heads.sizes), []
    if mask.ndim > 1 and count > 1 and mask.shape[-1] == heads.sizes.max():
        hints.append(
            "If its first axis runs over the heads, pass tuple(mask). If it is a batch with "
            f"a row per head in each mask, pass mask.reshape(len(mask), -1). {VECTOR_ENV_HINT}"
        )
    if not heads.common_size and mask.size % (count * heads.sizes.max()) == 0:
        hints.append("If each head is padded to the widest, drop the padding.")
    if count > 1 and (mask.shape[-count:] == tuple(heads.sizes) or mask.size == heads.sizes.prod()):
        hints.append("If it is a table of legal pairs, use a joint action: one Discrete over all the pairs.")
    if mask.ndim == 2 and len(mask) == heads.width:
        hints.append("It looks transposed: pass mask.T.")
    if _could_be_indices(heads, mask):
        hints.append(_INDEX_HINT)
    hint = " ".join(hints) or (
        "Give one flag per choice, head after head. Join a batch with np.stack, and read masks before "
        "VecFrameStack."
    )
    return MaskError(f"mask has shape {mask.shape}, but {heads.name} needs {needs}. {hint}")


def _could_be_indices(heads: Heads, mask: np.ndarray) -> bool:
    is_list_of_integers = mask.dtype.kind in "iu" and mask.ndim == 1
    in_range = ((mask >= 0) & (mask <= heads.width)).all()
    return bool(is_list_of_integers and in_range and len(np.unique(mask)) == mask.size)
