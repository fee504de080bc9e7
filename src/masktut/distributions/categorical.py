"""A masked categorical distribution over many heads."""

import contextlib
import copy
import math
from collections.abc import Sequence
from typing import Any, Self

import torch
from torch import Tensor
from torch.distributions import Distribution, constraints, register_kl

from masktut.distributions.compiling import never_compiled
from masktut.distributions.inputs import choice_error, read_inputs, to_tensor
from masktut.distributions.segments import segments_of
from masktut.distributions.softmax import masked_softmax
from masktut.errors import OnEmpty
from masktut.heads import Heads, SpaceLike, apply_on_empty


class MaskedMultiCategorical(Distribution):
    """Independent categorical heads, each a softmax over the choices that the mask allows.

    A forbidden choice has probability 0, log-probability -inf and gradient 0, whatever its logit. The
    distribution is immutable: for another mask, build another. ``torch.distributions.kl_divergence(p, q)``
    works too, and is +inf where ``q`` forbids what ``p`` allows.

    Args:
        logits: ``(*batch, sum(nvec))``. Half precision is computed and returned in float32.
        nvec: The choices per head, in the shape of one action. An int gives a plain masked categorical.
        mask: Any layout of `flatten_mask`. It broadcasts over the batch. None allows everything.
        on_empty: Where a head allows nothing, ``"raise"`` raises `EmptyMaskError` and ``"first"`` allows
            its first choice.

    Example:
        >>> pi = MaskedMultiCategorical(torch.zeros(5), [2, 3], ([1, 0], [0, 1, 1]))
        >>> pi.probs
        tensor([1.0000, 0.0000, 0.0000, 0.5000, 0.5000])
        >>> pi.log_prob(torch.tensor([0, 2])), pi.entropy_per_head()
        (tensor(-0.6931), tensor([0.0000, 0.6931]))
    """

    arg_constraints: dict[str, constraints.Constraint] = {}  # noqa: RUF012 (as in torch)

    def __init__(
        self, logits: Tensor, nvec: SpaceLike | Heads, mask: Any = None, *, on_empty: OnEmpty = "raise"
    ) -> None:
        self._heads, self._segments, logits, flags = read_inputs(logits, nvec, mask, on_empty)
        super().__init__(logits.shape[:-1], torch.Size(self._heads.shape), validate_args=False)
        self._log_probs, self._probs = self._softmax(logits, flags)
        # Empty heads and broken logits both come out as NaN, so sound input pays for one test only.
        if _has_nan(self._probs):
            self._handle_nan(logits, flags, on_empty)

    @property
    def probs(self) -> Tensor:
        """Each choice's probability within its head, ``(*batch, sum(nvec))``."""
        return self._per_choice(self._probs, forbidden=0.0)

    @property
    def logits(self) -> Tensor:
        """The logarithm of `probs`."""
        return self._per_choice(self._log_probs, forbidden=-math.inf)

    @property
    def mode(self) -> Tensor:
        """The likeliest action. Ties go to the first allowed choice."""
        return self._per_head(self._segments.argmax(self._log_probs.detach()))

    @property
    def support(self) -> constraints.Constraint:
        """Every action of the space, whatever the mask."""
        choices = constraints.integer_interval(0, self._segments.highest.reshape(self.event_shape))
        return constraints.independent(choices, len(self.event_shape))

    @never_compiled  # so that a seed gives the same draws, compiled or not
    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        """Draw actions: integers ``(*sample_shape, *batch, *nvec.shape)``."""
        drawn = self._segments.draw(self._probs, math.prod(sample_shape))
        by_draw = drawn.transpose(0, 1).contiguous() if len(sample_shape) else drawn
        return by_draw.view((*sample_shape, *self._batch_shape, *self._event_shape))

    def log_prob(self, value: Tensor) -> Tensor:
        """The log-probability of whole actions: the sum over heads."""
        per_head, batch = self._log_probs_of(value)
        return _reshape(per_head.sum(0), batch)

    def log_prob_per_head(self, value: Tensor) -> Tensor:
        """The log-probability of each head's choice: ``(*batch, *nvec.shape)``."""
        per_head, batch = self._log_probs_of(value)
        return per_head.T.reshape(batch + self.event_shape)

    def entropy(self) -> Tensor:
        """The entropy of the whole action: the sum over heads."""
        return _reshape(self._entropy_terms().sum(0), self._batch_shape)

    def entropy_per_head(self) -> Tensor:
        """Each head's entropy: ``(*batch, *nvec.shape)``."""
        return self._per_head(self._segments.sum(self._entropy_terms()))

    @never_compiled
    def expand(self, batch_shape: Sequence[int], _instance: Any = None) -> Self:
        """The same distribution over a larger batch."""
        larger, width = copy.copy(self), self._heads.width  # a copy, so that a subclass stays one
        larger._log_probs, larger._probs = (
            values.T.reshape(*self.batch_shape, width).expand(*batch_shape, width).reshape(-1, width).T
            for values in (self._log_probs, self._probs)
        )
        larger._batch_shape = torch.Size(batch_shape)
        return larger

    def __repr__(self) -> str:
        return f"MaskedMultiCategorical({self._heads.name}, batch_shape={tuple(self.batch_shape)})"

    def __setstate__(self, state: dict[str, Any]) -> None:
        # The fields of Segments differ between releases, so build it anew in place of the one that was saved.
        vars(self).update(state, _segments=segments_of(state["_heads"], state["_probs"].device))

    def _softmax(self, logits: Tensor, flags: Tensor) -> tuple[Tensor, Tensor]:
        if logits.ndim != 2:
            flags = flags.expand_as(logits).reshape(-1, self._heads.width)
            logits = logits.reshape(-1, self._heads.width)
        return masked_softmax(logits, flags, self._segments)

    @never_compiled
    def _handle_nan(self, logits: Tensor, flags: Tensor, on_empty: OnEmpty) -> None:
        """Apply ``on_empty``, and take the softmax again. If NaN remains, the logits are at fault."""
        flags = flags.new_tensor(apply_on_empty(self._heads, flags.cpu().numpy(), on_empty))
        logits = torch.where(flags, logits, -math.inf)  # a forbidden NaN does not count
        self._log_probs, self._probs = self._softmax(logits, flags)
        if _has_nan(self._probs):
            raise self._logits_error(logits)

    def _logits_error(self, masked: Tensor) -> ValueError:
        head, row = self._segments.sum(self._probs).isnan().nonzero()[0].tolist()
        top = masked.reshape(-1, self._heads.width)[row, self._segments.head_of == head].max().item()
        return ValueError(
            f"the largest allowed logit in {self._heads.label(head)} of row {row} is {top}, but must be "
            "finite. Look for NaN in the observations or rewards, or too high a learning rate."
        )

    def _entropy_terms(self) -> Tensor:
        # Far below 0 the probability is 0, so set the log to 0 there before multiplying: 0 * -inf would
        # put NaN in the value and in the gradient.
        return self._probs * -torch.threshold(self._log_probs, -1e4, 0.0)

    def _log_probs_of(self, value: Tensor) -> tuple[Tensor, torch.Size]:
        """The actions' log-probabilities as ``(heads, rows)``, and the batch shape of those rows."""
        segments, batch, event = self._segments, self._batch_shape, self._event_shape
        if not (isinstance(value, Tensor) and value.is_cpu and self._log_probs.is_cpu):
            value = to_tensor(value, "the action", self._log_probs.device)
        if value.shape != batch + event:
            batch = self._common_batch(value)
            value = value.expand(batch + event)
        given = value if value.is_signed() else value.long()
        given = _reshape(given, (math.prod(batch), segments.count)).t()
        choices = given.long().clamp(segments.lowest, segments.highest)
        # Unchecked, a choice past the end of its head would read the next head's logit.
        if not torch.equal(choices, given):
            raise choice_error(self._heads, given, choices)
        if batch == self.batch_shape:
            return self._log_probs.gather(0, choices + segments.starts), batch
        # Several actions share each row of logits. Index the rows, as copies could fill the memory.
        rows = torch.arange(self._log_probs.shape[1], device=choices.device).view(self.batch_shape)
        return self._log_probs[choices + segments.starts, rows.expand(batch).flatten()], batch

    @never_compiled
    def _common_batch(self, value: Tensor) -> torch.Size:
        if not self.event_shape and self.batch_shape.numel() > 1 and value.shape == (*self.batch_shape, 1):
            raise ValueError(
                f"the actions are a column, {tuple(value.shape)}, so each would be scored in every row of "
                "logits. For one action per row, pass actions.squeeze(-1). To score every pair, expand the "
                "last axis yourself."
            )
        split = value.ndim - len(self.event_shape)
        if split >= 0 and value.shape[split:] == self.event_shape:
            with contextlib.suppress(RuntimeError):
                return torch.broadcast_shapes(value.shape[:split], self.batch_shape)
        raise ValueError(
            f"the action has shape {tuple(value.shape)}, but {self} needs "
            f"{tuple(self.batch_shape + self.event_shape)}: one choice per head, for each row of logits."
        )

    def _per_choice(self, values: Tensor, forbidden: float) -> Tensor:
        # where() changes no value. It keeps a NaN gradient at a forbidden choice, as from probs.log(), from
        # flowing back to the logits.
        values = torch.where(self._log_probs > -math.inf, values, forbidden)
        return values.T.contiguous().view(*self.batch_shape, self._heads.width)

    def _per_head(self, values: Tensor) -> Tensor:
        return values.t().contiguous().view(self._batch_shape + self._event_shape)


@register_kl(MaskedMultiCategorical, MaskedMultiCategorical)
def _kl_divergence(p: MaskedMultiCategorical, q: MaskedMultiCategorical) -> Tensor:
    if p.event_shape != q.event_shape or p._segments.sizes != q._segments.sizes:
        raise ValueError(f"KL needs the same heads on both sides, but got {p} and {q}.")
    probs, log_p, log_q = p.probs, p.logits, q.logits
    in_p, in_q = log_p > -math.inf, log_q > -math.inf
    # Select before subtracting: -inf minus -inf is NaN.
    contributes = (probs > 0) & in_q
    gap = torch.where(contributes, log_p, 0.0) - torch.where(contributes, log_q, 0.0)
    return torch.where((in_p & ~in_q).any(-1), math.inf, (probs * gap).sum(-1))


def _reshape(values: Tensor, shape: tuple[int, ...]) -> Tensor:
    # Even a reshape that changes nothing adds a step to the backward pass: a tenth of a small batch's time.
    return values if values.shape == shape else values.reshape(shape)


def _has_nan(probs: Tensor) -> bool:
    total = probs.detach().sum()
    return bool(total.isnan()) if torch.compiler.is_compiling() else math.isnan(total)
