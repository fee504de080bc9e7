"""What ``torch.compile`` must leave as Python, and why there is no trace or export."""

from collections.abc import Callable
from typing import TypeVar

import torch

_Function = TypeVar("_Function", bound=Callable)
_NO_SINGLE_GRAPH = (
    "MaskedMultiCategorical cannot be traced, exported or compiled with fullgraph=True, because it checks "
    "its mask in Python. To export a policy, use masktut.exportable(model)."
)


def never_compiled(function: _Function) -> _Function:
    """Mark a function that uses NumPy or branches on a tensor's values."""
    return torch.compiler.disable(function, reason=_NO_SINGLE_GRAPH)


def refuse_tracing() -> None:
    """A trace or an export would keep one mask for every input, or drop the checks."""
    if torch.jit.is_tracing() or torch.compiler.is_exporting():
        raise RuntimeError(_NO_SINGLE_GRAPH)
