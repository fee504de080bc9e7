"""Reading masks: every layout of a space's heads is checked here, and converted to the flat one.

A flat mask is a boolean array, True where allowed, whose last axis holds one flag per choice, head after
head: ``(*batch, sum(nvec))``.

- ``layouts``: the conversions. Start here.
- ``arrays``: lists, tensors and arrays of any dtype, as NumPy booleans.
- ``rows``: whether a batch has a mask for each row.
- ``sources``: where an env keeps its mask, and which place counts if it has several.
- ``dependent_heads``: a mask for one head at a time, given the choices before it.
- ``messages``: the wording of the errors.
"""

from masktut.masks.layouts import flatten_mask, from_gymnasium, split_mask, to_gymnasium

__all__ = ["flatten_mask", "from_gymnasium", "split_mask", "to_gymnasium"]
