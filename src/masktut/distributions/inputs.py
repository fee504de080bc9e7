"""The checks that turn a user's logits, masks and actions into sound tensors."""

from typing import Any

import numpy as np
import torch
from gymnasium import Space
from torch import Tensor

from masktut.distributions.compiling import never_compiled, refuse_tracing
from masktut.distributions.segments import Segments, segments_of
from masktut.errors import MaskError, OnEmpty, check_options
from masktut.heads import Heads, SpaceLike, heads_of, start_of
from masktut.limits import check_nesting
from masktut.masks.arrays import refuse_masked_arrays
from masktut.masks.layouts import read_mask
from masktut.masks.rows import broadcasts_to


@never_compiled
def read_inputs(
    logits: Tensor, nvec: SpaceLike | Heads, mask: Any, on_empty: OnEmpty
) -> tuple[Heads, Segments, Tensor, Tensor]:
    """The heads and their segments, the logits as floats, and the mask as booleans."""
    refuse_tracing()
    check_options(on_empty)
    heads = nvec if isinstance(nvec, Heads) else heads_of(nvec)
    if isinstance(nvec, Space) and np.any(start_of(nvec)):
        raise ValueError(
            f"{nvec} does not start at 0, but choices here do. Pass its sizes, and add start yourself."
        )
    logits = _read_logits(heads, logits)
    flags = read_flags(heads, mask, logits)
    return heads, segments_of(heads, logits.device), logits, flags


@never_compiled
def to_tensor(value: Any, name: str, device: torch.device | None = None) -> Tensor:
    """Numbers in lists, an array or a tensor, as a tensor on that device."""
    check_nesting(value, name)
    refuse_masked_arrays(value, name)
    # A copy, as torch takes no array that runs backwards.
    return torch.as_tensor(value.copy() if isinstance(value, np.ndarray) else value, device=device)


def _read_logits(heads: Heads, logits: Tensor) -> Tensor:
    if not isinstance(logits, Tensor):
        logits = to_tensor(logits, "logits")
    if not logits.ndim or logits.shape[-1] != heads.width:
        raise ValueError(
            f"logits has shape {tuple(logits.shape)}, but {heads.name} needs {heads.width} on the last axis: "
            "one per choice, head after head."
        )
    return logits if logits.dtype in (torch.float32, torch.float64) else logits.float()


def read_flags(heads: Heads, mask: Any, logits: Tensor) -> Tensor:
    """The checked mask, as booleans on the logits' device. It is a copy, as the backward pass reads it."""
    if mask is None:
        return logits.new_ones(heads.width, dtype=torch.bool)
    # A flat tensor stays a tensor if it is boolean, or on a GPU. Any other mask goes through NumPy.
    if isinstance(mask, Tensor) and (mask.dtype == torch.bool or not mask.is_cpu) and _is_flat(heads, mask):
        flags = mask.to(logits.device, torch.bool, copy=True)
    else:
        flags = torch.from_numpy(read_mask(heads, mask).copy()).to(logits.device)
    if not broadcasts_to(flags.shape, logits.shape):
        raise MaskError(
            f"mask has batch shape {tuple(flags.shape[:-1])}, but logits has {tuple(logits.shape[:-1])}. "
            "Give one mask, or one per row of logits."
        )
    return flags


def _is_flat(heads: Heads, mask: Tensor) -> bool:
    """Whether a tensor is a valid flat mask already, so that it need not go through NumPy."""
    if mask.shape[-1:] != (heads.width,) or mask.is_complex() or mask.layout != torch.strided:
        return False
    return mask.dtype == torch.bool or bool(((mask == 0) | (mask == 1)).all())


@never_compiled
def choice_error(heads: Heads, given: Tensor, clamped: Tensor) -> ValueError:
    """The error for choices ``(heads, rows)`` that are not whole numbers within their heads."""
    head, row = (clamped != given).nonzero()[0].tolist()
    return ValueError(
        f"the action holds {given[head, row].item()} for {heads.label(head)}, whose choices "
        f"are the integers 0 to {heads.sizes[head] - 1}. Count from 0 within each head."
    )
