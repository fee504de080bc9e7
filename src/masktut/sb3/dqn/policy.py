"""A Q-network that masks its own output, and so both DQN's greedy choice and its target."""

import math
from typing import Any

import numpy as np
import torch
from gymnasium import Space, spaces
from stable_baselines3.common.type_aliases import Schedule
from stable_baselines3.common.utils import FloatSchedule
from stable_baselines3.dqn.policies import DQNPolicy, QNetwork
from torch import Tensor

from masktut.distributions.compiling import never_compiled
from masktut.errors import MaskError, OnEmpty, OnForbidden
from masktut.heads import apply_on_empty
from masktut.masks.rows import read_rows
from masktut.sampling.argmax import masked_argmax
from masktut.sb3.common.policy import PolicyBase, with_defaults
from masktut.sb3.self_masking.observations import HidesMask, mask_in, network_input
from masktut.sb3.spaces import supported_heads


class MaskedQNetwork(QNetwork, HidesMask):
    """Gives a forbidden action the Q-value -inf, so that no maximum can pick it."""

    def __init__(self, *args: Any, network_input: Space, on_empty: OnEmpty, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.heads = supported_heads(self.action_space)
        self.network_input, self.on_empty = network_input, on_empty

    def forward(self, obs: Any) -> Tensor:
        masks, values = mask_in(obs), super().forward(obs)
        return values.masked_fill(self._forbidden(masks, values), -math.inf)

    def _predict(self, observation: Any, deterministic: bool = True) -> Tensor:
        return self._best_allowed(self.masks_to_act_on(observation), self(observation))

    @never_compiled
    def _best_allowed(self, masks: np.ndarray, values: Tensor) -> Tensor:
        # A plain argmax would take a forbidden action if every allowed value were -inf too.
        return torch.from_numpy(masked_argmax(values, masks)).to(values.device)

    @never_compiled
    def masks_to_act_on(self, obs: Any) -> np.ndarray:
        """A checked mask for each of a batch of observations, with ``on_empty`` applied."""
        rows = max(len(part) for part in obs.values())  # not the mask's own length, which is to be checked
        flat = read_rows(self.heads, mask_in(obs), rows)
        return apply_on_empty(self.heads, flat, self.on_empty, noun="observation")

    @never_compiled
    def _forbidden(self, masks: Any, values: Tensor) -> Tensor:
        flat = read_rows(self.heads, masks, len(values))
        if self.on_empty == "first":
            forbidden = ~apply_on_empty(self.heads, flat, "first")
        else:
            # A final state may allow nothing. Leave it unmasked: if it is terminal, its value is multiplied
            # by 0, and 0 * -inf would be NaN.
            forbidden = ~flat & self.heads.allows_any(flat)
        return torch.from_numpy(forbidden).to(values.device)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        ours = {"network_input": self.network_input, "on_empty": self.on_empty}
        return super()._get_constructor_parameters() | ours


class MaskedDQNPolicy(PolicyBase, DQNPolicy, HidesMask):
    """The policy of `MaskedDQN`. A subclass's ``make_q_net`` must return a `MaskedQNetwork`."""

    _saved_arguments = ("mask_as_input", "on_empty", "on_forbidden")

    def __init__(
        self,
        observation_space: Space,
        action_space: spaces.Discrete,
        lr_schedule: Schedule,
        *,
        mask_as_input: bool = False,
        on_empty: OnEmpty = "raise",
        on_forbidden: OnForbidden = "raise",
        **kwargs: Any,
    ) -> None:
        self._set_options(action_space, on_empty, on_forbidden)
        # Only the stock DQN gives a FloatSchedule: see MaskedDQN.lr_schedule.
        if isinstance(lr_schedule, FloatSchedule) and on_forbidden != "allow":
            raise MaskError(
                "this is the policy of a MaskedDQN, and the stock DQN would explore with no mask. Use "
                "MaskedDQN.load(path) in place of DQN.load(path)."
            )
        self.mask_as_input = mask_as_input
        self.network_input = network_input(observation_space, self.heads, mask_as_input, kwargs)
        kwargs = with_defaults(kwargs, self.network_input, adam_eps=1e-8)
        super().__init__(observation_space, action_space, lr_schedule, **kwargs)

    def make_q_net(self) -> MaskedQNetwork:
        arguments = self._update_features_extractor(self.net_args)
        q_net = MaskedQNetwork(**arguments, network_input=self.network_input, on_empty=self.on_empty)
        return q_net.to(self.device)
