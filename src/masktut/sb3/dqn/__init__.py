"""DQN that keeps to the mask in the observation.

- ``algorithm``: `MaskedDQN`, which masks the random actions.
- ``policy``: its Q-network, which masks the greedy choice and the target.
- ``n_step_buffer``: its replay buffer for ``n_steps``.
"""

from masktut.sb3.dqn.algorithm import MaskedDQN

__all__ = ["MaskedDQN"]  # saved files name this module
