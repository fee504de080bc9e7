"""Torch's ``fused=True`` runs Adam as one kernel. It is faster, but wrong for some weights."""

from typing import Any

from torch.optim import Optimizer


def unfuse_if_unsafe(optimizer: Optimizer, *_: Any) -> None:
    """A hook for before each step. It goes back to the stock update where the fused one would differ."""
    for group in optimizer.param_groups:
        if not group.get("fused"):
            continue
        # The kernel pairs a weight with its gradient and moments by their places in memory, whatever the
        # strides. Those differ once a channels_last model has been saved and loaded.
        weights, moments = group["params"], (state.get("exp_avg") for state in optimizer.state.values())
        tensors = [*weights, *(weight.grad for weight in weights), *moments]
        group["fused"] = (
            all(tensor is None or tensor.is_contiguous() for tensor in tensors)
            and not any(weight.is_complex() for weight in weights)
            and all(weight.device.type in ("cpu", "cuda", "mps") for weight in weights[:1])
        )
