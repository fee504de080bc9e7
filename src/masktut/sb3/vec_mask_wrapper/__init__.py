"""`VecMaskWrapper`, which gives MaskablePPO checked masks.

- ``wrapper``: the class.
- ``sources``: how it reaches the masks of the envs below it.
- ``fingerprint``: how it knows that a call has left those envs as they were.
"""

from masktut.sb3.vec_mask_wrapper.wrapper import VecMaskWrapper

__all__ = ["VecMaskWrapper"]  # saved files name this module
