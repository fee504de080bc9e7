"""Policies that take their mask from the observation.

- ``observations``: how a policy finds the mask there, and keeps it from the network. `MaskedDQN` uses it too.
- ``policy``: `SelfMaskingPolicy`, for PPO, A2C and TRPO.
- ``lstm_policy``: `SelfMaskingLstmPolicy`, for RecurrentPPO.
"""
