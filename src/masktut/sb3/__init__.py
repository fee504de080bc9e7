"""Tools for Stable-Baselines3 and sb3-contrib. Import them from ``masktut``.

- ``spaces``: the action spaces that sb3-contrib gets wrong. It needs no torch, so the checker can use it.
- ``action_distribution``, ``fused_adam``, ``shared``: what the policies have in common.

For MaskablePPO, which asks the env for masks:

- ``policy``: `MaskedPolicy`.
- ``vec_mask_wrapper``: `VecMaskWrapper`. With ``vec_sources`` it reaches the envs below it, and with
  ``env_changes`` it knows when a mask has gone stale.

For a mask in the observation:

- ``observed_mask``: how a policy finds it, and keeps it from the network.
- ``self_masking_policy``, ``self_masking_lstm_policy``: for PPO, A2C and TRPO, and for RecurrentPPO.
- ``dqn``, ``dqn_policy``, ``n_step_buffer``: `MaskedDQN`.

For both of those, ``export``: `exportable`, with ``export_normalisation`` for a model under ``VecNormalize``.

For heads that depend on each other:

- ``dependent_heads_policy``: `DependentHeadsPolicy`.
- ``rule_inputs``: the observations that its rule gets.
"""
