"""Sums, maxima and draws within each head of a tensor, with no loop over heads and no padding."""

import math
from functools import lru_cache, partial

import numpy as np
import torch
from torch import Tensor

from masktut.heads import Heads

# Adding floats one by one can lose 6e-8 of the total each time, so a longer head is summed pairwise.
_LONG = 2**12
# The cache keeps many `Segments` of up to this many flags, and few wider ones, so that its memory is bounded.
_WIDE = 2**13


class Segments:
    """Reduces ``(choices, batch)`` to ``(heads, batch)``, and back. A segment is one head's choices.

    The batch is the last axis, so that each operation runs over contiguous memory, which a CPU does fastest.
    """

    def __init__(self, heads: Heads, device: torch.device) -> None:
        self.count = len(heads.sizes)
        self.sizes: list[int] = heads.sizes.tolist()
        self.minus_infinity = torch.tensor(-math.inf, device=device)  # spares where() making it at each call
        integers = partial(torch.tensor, dtype=torch.int64, device=device)
        self.head_of = integers(np.repeat(np.arange(self.count), heads.sizes))
        self.starts = integers(heads.starts)[:, None]
        self.lowest = torch.zeros_like(self.starts)  # each head's lowest and highest choice
        self.highest = integers(heads.sizes - 1)[:, None]
        long = np.flatnonzero(heads.sizes > _LONG).tolist()
        self.long_heads = [(head, int(heads.starts[head]), self.sizes[head]) for head in long]
        self._ends = integers(heads.starts + heads.sizes - 1)
        self._previous = integers(np.arange(self.count) - 1).clamp(min=0)
        self._has_previous = integers(np.arange(self.count) > 0)
        # Tensors that are made under a tracer or torch.func are valid only there, so must not be cached.
        self.cacheable = (
            type(self.head_of) is Tensor and torch.func.debug_unwrap(self.head_of) is self.head_of
        )
        self._column = self.head_of[:, None]
        # If the heads are of equal size, this is the shape that gives them an axis of their own. That makes
        # `argmax` three times as fast, and `sum` the same from run to run on a GPU.
        self.equal_heads = (self.count, size) if (size := heads.common_size) else None

    def sum(self, values: Tensor) -> Tensor:
        """Each head's sum."""
        if self.equal_heads:
            return values.unflatten(0, self.equal_heads).sum(1)
        totals = values.new_zeros(self.count, values.shape[1])
        totals.scatter_add_(0, self._column.expand_as(values), values)
        for head, start, size in self.long_heads:
            totals[head] = values.narrow(0, start, size).sum(0)
        return totals

    def max(self, values: Tensor) -> Tensor:
        """Each head's maximum."""
        tops = values.new_empty(self.count, values.shape[1])
        return tops.scatter_reduce_(0, self._column.expand_as(values), values, "amax", include_self=False)

    def argmax(self, values: Tensor) -> Tensor:
        """The index, within each head, of its first maximum."""
        if self.equal_heads:
            return values.unflatten(0, self.equal_heads).max(1).indices
        # Count the maxima, head after head. A head's first is where the count passes the earlier heads'.
        counts, before, _ = self._running_totals(values == self.spread(self.max(values)))
        return torch.searchsorted(counts, before + 1).t() - self.starts

    def draw(self, probs: Tensor, times: int) -> Tensor:
        """Random indices within each head: ``(batch, times, heads)``."""
        # A raffle: each choice holds tickets in proportion to its probability, numbered head after head.
        # Whole numbers add up exactly, so no rounding can ever hand a ticket to a forbidden choice.
        tickets, batch = (probs.detach() * 2.0**40).long(), probs.shape[1]
        # 64 random bits, 16 at a time, as Apple's GPUs give no more than 32 in one draw.
        shape = (batch, times * self.count * 4)
        bits = torch.randint(-(2**15), 2**15, shape, dtype=torch.int16, device=probs.device)
        random = bits.view(torch.int64)
        if self.count == 1:  # the same draw, but faster, with no other heads' tickets to count past
            numbers = tickets.t().cumsum(1)
            total = numbers.narrow(1, -1, 1)
            return torch.searchsorted(numbers, total - random % total).unsqueeze(2)
        numbers, before, last = self._running_totals(tickets)
        random = random.view(batch, times, self.count)
        drawn = last.unsqueeze(1) - random % (last - before).unsqueeze(1)
        return torch.searchsorted(numbers, drawn.flatten(1)).view_as(random) - self.starts.t()

    def spread(self, per_head: Tensor) -> Tensor:
        """Each head's value, repeated for its choices."""
        return per_head if self.count == 1 else per_head.index_select(0, self.head_of)

    def _running_totals(self, counts: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Cumulative sums ``(batch, choices)``, and those before and after each head ``(batch, heads)``."""
        # Not with `sum`: Apple's GPUs scatter 64-bit integers as 32-bit ones, or not at all.
        running = counts.t().cumsum(1)
        after = running.index_select(1, self._ends)
        return running, after.index_select(1, self._previous).mul_(self._has_previous), after


def segments_of(heads: Heads, device: torch.device) -> Segments:
    """The cached `Segments` of these heads on this device."""
    build = _cached_narrow if heads.width <= _WIDE else _cached_wide
    segments = build(heads, device)
    if not segments.cacheable:
        build.cache_clear()
    return segments


def _build(heads: Heads, device: torch.device) -> Segments:
    # Tensors made in inference mode could not serve a later backward pass.
    with torch.inference_mode(False):
        return Segments(heads, device)


_cached_narrow, _cached_wide = lru_cache(128)(_build), lru_cache(4)(_build)
