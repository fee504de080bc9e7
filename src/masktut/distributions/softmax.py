"""The masked softmax of every head: the plain formula, and a faster form for large inputs.

Both take logits ``(batch, choices)`` and a boolean mask, and give ``(choices, batch)`` for `Segments`.
A head comes out as NaN if it is empty, or if an allowed logit is NaN or the largest is not finite.
"""

import math
from typing import Any

import torch
from torch import Tensor

from masktut.distributions.segments import Segments


def plain_softmax(logits: Tensor, mask: Tensor, segments: Segments) -> tuple[Tensor, Tensor]:
    """Replace forbidden logits with -inf, and take torch's softmax of each head."""
    z = torch.where(mask, logits, segments.minus_infinity).t()
    if segments.count == 1:
        log_probs = z.log_softmax(0)
    elif segments.equal_heads:
        log_probs = z.unflatten(0, segments.equal_heads).log_softmax(1).flatten(0, 1)
    else:
        log_probs = torch.cat([head.log_softmax(0) for head in z.split_with_sizes(segments.sizes)])
    return log_probs, log_probs.exp()


def masked_softmax(logits: Tensor, mask: Tensor, segments: Segments) -> tuple[Tensor, Tensor]:
    """Log-probabilities and probabilities, by the better way for this size."""
    # A small input's time goes to PyTorch's overhead per call, and the plain formula makes the fewest calls.
    # Past these sizes the fused form is faster on a CPU. It also sums a long head more exactly.
    small = logits.numel() <= 2**14 and (segments.equal_heads or segments.count <= 8)
    if small and not segments.long_heads:
        return plain_softmax(logits, mask, segments)
    return FusedSoftmax.apply(logits, mask, segments)


class FusedSoftmax(torch.autograd.Function):
    """All heads at once, in place where it can be, and with the gradient written out.

    Autograd could derive ``backward``, but the formula is shorter, and so faster.
    """

    @staticmethod
    def forward(ctx: Any, logits: Tensor, mask: Tensor, segments: Segments) -> tuple[Tensor, Tensor]:
        # Bytes convert faster than booleans do. A true one may be 255, as from a 1-bit image.
        allowed = mask.view(torch.uint8).clamp(max=1).to(logits.dtype)
        # Cap allowed logits at +inf and forbidden ones at -inf. where() branches on every flag, which takes a
        # CPU several times as long. A forbidden NaN gets through, and MaskedMultiCategorical then removes it.
        z = torch.minimum(logits, (allowed - 0.5).mul_(math.inf)).T.contiguous()
        z -= segments.spread(segments.max(z))  # so that exp() cannot overflow
        # This is exp(z). On a CPU, exp() is several times slower at -inf, and exp2() is not.
        weights = (z * math.log2(math.e)).exp2_()
        totals = segments.sum(weights)
        log_probs = z.sub_(segments.spread(totals.log()))
        probs = weights.div_(segments.spread(totals))
        ctx.save_for_backward(probs, allowed)
        ctx.segments = segments
        return log_probs, probs

    @staticmethod
    def backward(ctx: Any, grad_log_probs: Tensor, grad_probs: Tensor) -> tuple[Tensor, None, None]:
        probs, allowed = ctx.saved_tensors
        # Since d prob = prob * d log_prob, both incoming gradients can be put in terms of the log.
        gradient = grad_log_probs.addcmul(grad_probs, probs)
        # Within a head, d log_prob[a] / d logit[b] = (a == b) - prob[b].
        gradient = gradient.addcmul(probs, ctx.segments.spread(ctx.segments.sum(gradient)), value=-1)
        return gradient.T.contiguous() * allowed, None, None
