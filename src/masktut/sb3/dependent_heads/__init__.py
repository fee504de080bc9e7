"""Actions whose heads depend on each other.

- ``policy``: `DependentHeadsPolicy`.
- ``observations``: what its ``head_mask`` gets to read.
"""
