"""The wording of a refusal: what was found, what was expected and the likely cause."""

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
    found = f"of type {type(mask).__name__}"
    hint = ""
    if mask is None:
        found, hint = "None", "If a function made it, check that it returns the mask."
    elif isinstance(mask, Mapping):
        hint = 'If this is an info or an observation, pass its ["action_mask"].'
    elif isinstance(mask, Set | range):
        hint = _INDEX_HINT
    elif isinstance(mask, np.ma.MaskedArray):
        hint = "NumPy's masked arrays mark what is hidden, not what is allowed: pass a plain array."
    elif callable(mask):
        hint = "Call it, and pass the result."
    elif isinstance(mask, np.ndarray):
        found = f"an array of dtype {mask.dtype}"
        hint = "If it holds a mask per head, pass tuple(mask). If it holds one per env, pass np.stack(mask)."
    return MaskError(f"{name} is {found}, but must hold 0 and 1 as bools, integers or floats. {hint}".strip())


def value_error(heads: Heads, mask: np.ndarray, name: str) -> MaskError:
    """The error for values other than 0 and 1."""
    wrong = (mask != 0) & (mask != 1)
    index = np.unravel_index(wrong.argmax(), mask.shape)
    found = f"{name} holds {float(mask[index]):.8g} at index {[int(i) for i in index]}"
    return MaskError(f"{found}, but every flag must be 0 or 1. {_value_hint(heads, mask)}")


def shape_error(heads: Heads, mask: np.ndarray) -> MaskError:
    """The error for an array that fits no layout."""
    needs = f"{heads.width} flags on the last axis"
    if heads.grid:
        needs += f", or a grid ending in {heads.grid}"
    if heads.binary:
        needs += f", or one flag per bit, ending in {heads.shape}"
    hint = _shape_hint(heads, mask)
    return MaskError(f"mask has shape {mask.shape}, but {heads.name} needs {needs}. {hint}")


def per_head_or_per_env(count: int) -> MaskError:
    """The error for nested tuples that can be read in two ways."""
    return MaskError(
        f"mask is {count} tuples of {count}, so it could be one tuple per env or one per head. If it is one "
        'per env, as from envs.call("action_masks"), pass np.stack([flatten_mask(space, m) for m in mask]), '
        "with the space of one env. If it is one per head, pass tuple(map(np.stack, mask))."
    )


def _value_hint(heads: Heads, mask: np.ndarray) -> str:
    if np.isnan(mask).any():
        return "NaN means that the computation of the mask failed: look there."
    if heads.binary and np.isin(mask, (0, 1, 2)).all():
        return "It looks like Gymnasium's 0 / 1 / 2 form: convert it with from_gymnasium(space, mask)."
    if ((mask == 0) | (mask <= -5)).all():
        return "It looks like an additive mask (0 / -inf): pass mask == 0."
    if (mask <= -1e4).any():
        return "It looks like logits that are masked already: pass mask > -1e4."
    if _could_be_indices(heads, mask):
        return _INDEX_HINT
    if mask.dtype.kind == "f" and ((mask >= 0) & (mask <= 1)).all():
        return (
            "It looks like probabilities, which need a threshold, or normalised: under VecNormalize, "
            "leave its key out of norm_obs_keys."
        )
    if (mask != mask.round()).any():
        return (
            "It looks normalised with the observation: read the mask before VecNormalize, "
            "or leave its key out of norm_obs_keys."
        )
    return "Pass a comparison that is True where a choice is allowed, such as mask > 0."


def _shape_hint(heads: Heads, mask: np.ndarray) -> str:
    if mask.ndim == 0:
        return "Pass one flag per choice, not a single number."
    hints = []
    if mask.ndim > 2 and heads.shape == mask.shape[:1] and heads.common_size == mask.shape[-1]:
        hints.append("If the first axis runs over the heads, pass tuple(mask).")
    if heads.shape and mask.shape[-len(heads.shape) - 1 :] == (*heads.shape, heads.common_size):
        rows = (
            "tuple(mask)"
            if mask.ndim == 2
            else f"mask.reshape({(*mask.shape[: -len(heads.shape) - 1], heads.width)})"
        )
        hints += [
            f"If {'it' if mask.ndim == 2 else 'each mask'} has a row per head, pass {rows}.",
            VECTOR_ENV_HINT,
        ]
    if hint := _padding_hint(heads, mask):
        hints.append(hint)
    if 1 < len(heads.sizes) <= mask.ndim and mask.shape[-len(heads.sizes) :] == tuple(heads.sizes):
        hints.append(
            "A table of legal pairs does not split into heads: it needs a joint action, one Discrete "
            "over all."
        )
    elif len(heads.sizes) > 1 and hints and mask.shape[-1] == np.prod(heads.sizes, dtype=float):
        hints.append("A flag per combination of choices needs a joint action: one Discrete over all.")
    if hints:
        return " ".join(hints)
    if mask.ndim > 1 and mask.shape[-1] == 1 and mask.shape[-2] == heads.width:
        return "It looks transposed, or has a spare last axis: pass mask[..., 0]."
    if mask.ndim == 2 and mask.shape[0] == heads.width:
        return "It looks transposed: pass mask.T."
    if heads.width in mask.shape:
        return f"It looks transposed: pass np.moveaxis(mask, {mask.shape.index(heads.width)}, -1)."
    if _could_be_indices(heads, mask):
        return _INDEX_HINT
    if len(heads.sizes) > 1 and mask.shape[-1] == np.prod(heads.sizes, dtype=float):
        return "It has a flag per combination of choices, which needs a joint action: one Discrete over all."
    if mask.shape[-1] > heads.width and mask.shape[-1] % heads.width == 0:
        return (
            "It looks like several masks end to end: np.stack a batch, and read masks before VecFrameStack."
        )
    return "Give one flag per choice, head after head."


def _padding_hint(heads: Heads, mask: np.ndarray) -> str | None:
    count, widest = len(heads.sizes), int(heads.sizes.max())
    if heads.common_size or len(heads.shape) != 1:
        return None
    if mask.shape[-2:] == (count, widest):
        head = "mask[..., i, :n]"
    elif mask.shape[-1] == count * widest:
        head = f"mask[..., {widest} * i : {widest} * i + n]"
    else:
        return None
    return (
        f"If each head is padded to the widest, {widest}, drop the padding: "
        f"tuple({head} for i, n in enumerate(nvec))."
    )


def _could_be_indices(heads: Heads, mask: np.ndarray) -> bool:
    if mask.dtype.kind not in "iu" or mask.ndim != 1:
        return False
    return len(np.unique(mask)) == mask.size and bool(((mask >= 0) & (mask <= heads.width)).all())
