"""Lists, tensors and arrays of any dtype, as NumPy booleans."""

from typing import Any

import numpy as np

from masktut.errors import MaskError
from masktut.heads import Heads
from masktut.limits import check_nesting
from masktut.masks.messages import type_error, value_error


def to_numpy(value: Any) -> Any:
    """A torch tensor as an array, without importing torch. Anything else comes back as it is."""
    if not hasattr(value, "detach"):
        return value
    if value.is_floating_point() and value.element_size() < 4:  # NumPy has no bfloat16
        value = value.float()
    return value.to_dense().numpy(force=True)


def refuse_masked_arrays(value: Any, name: str) -> None:
    """Refuse numbers in a ``np.ma`` array, or in lists of those, since converting drops their own mask."""
    if isinstance(value, np.ma.MaskedArray):
        raise MaskError(
            f"{name} is a NumPy masked array, whose own mask would be lost. Pass its .data, and forbid what "
            "it hides: mask & ~np.ma.getmaskarray(array)."
        )
    for item in value if isinstance(value, tuple | list) else ():
        refuse_masked_arrays(item, name)


def stack(value: Any) -> np.ndarray | None:
    """``value`` as one array, or None if it is ragged."""
    check_nesting(value, "mask")
    return _stack(value)


def _stack(value: Any) -> np.ndarray | None:
    # np.asarray would drop a masked array's own mask, and turn the indices range(2) into flags.
    if isinstance(value, np.ma.MaskedArray | range):
        raise type_error(value, "mask")
    if isinstance(value, tuple | list) and not all(isinstance(item, int | float) for item in value):
        value = [_stack(item) for item in value]
        if any(item is None or item.shape != value[0].shape for item in value):
            return None
    try:
        return np.asarray(to_numpy(value))
    except ValueError:
        return None


def as_array(mask: Any, name: str) -> np.ndarray:
    """``mask`` as one array of numbers. ``name`` is what an error calls it."""
    array = to_numpy(mask)
    if type(array) is not np.ndarray:
        array = stack(array)
    if array is None:
        raise MaskError(
            f"{name} is ragged, but must be one array. If you have a per-head mask for each env, "
            "flatten each and np.stack them."
        )
    if array.dtype.kind not in "biuf":
        raise type_error(mask, name)
    return array


def as_flags(heads: Heads, array: np.ndarray, name: str) -> np.ndarray:
    """Zeros and ones as booleans. Any other value is refused."""
    if array.dtype == bool:
        return array
    if array.itemsize == 1:
        # Bytes of 0 and 1 are bools already, so a large mask needs no copy. Read unsigned, -1 is 255.
        if array.view(np.uint8).max(initial=0) <= 1:
            return array.view(bool)
    else:
        flags = array == 1
        if np.count_nonzero(flags) == np.count_nonzero(array != 0):
            return flags
    raise value_error(heads, array, name)
