"""What the policies share.

- ``policy``: their base classes.
- ``features``: the features extractor that suits an observation.
- ``distribution``: `MaskedMultiCategorical` behind the interface that Stable-Baselines3 expects.
- ``fused_adam``: when the faster form of the optimiser is safe.
"""
