"""A trained agent as plain tensor code, for ``torch.export`` and ONNX.

- ``greedy``: `exportable`, and the module that it returns.
- ``normalisation``: a ``VecNormalize`` as part of that module.
"""

from masktut.sb3.export.greedy import Greedy, exportable

__all__ = ["Greedy", "exportable"]  # saved files name this module
