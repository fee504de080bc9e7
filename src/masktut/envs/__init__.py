"""Gymnasium envs and wrappers. Import them from ``masktut``.

- ``mask_in_observation``: `MaskInObservation`, which makes the mask part of the observation.
- ``turn_based``: `TurnBasedEnv`, one seat of a PettingZoo game. ``open_spiel`` has what it needs for Shimmy.
"""
