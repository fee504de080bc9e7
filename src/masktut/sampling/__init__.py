"""Choosing an allowed action with NumPy: at random, or the best.

- ``uniform``: the draw itself, from a flat mask.
- ``spaces``: `sample`, which walks through a Gymnasium space and draws each part.
- ``containers``: which part of a mask belongs to which part of a Dict, a Tuple or the like.
- ``argmax``: `masked_argmax`.
"""

from masktut.sampling.argmax import masked_argmax
from masktut.sampling.spaces import sample

__all__ = ["masked_argmax", "sample"]
