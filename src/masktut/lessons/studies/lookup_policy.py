"""The usual network for a numbered state, computed faster, for studies on Taxi."""

from typing import Any

from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import Tensor, nn

from masktut import MaskedPolicy


class _Lookup(nn.Linear):
    def forward(self, states: Tensor) -> Tensor:
        return nn.functional.embedding(states, self.weight.T.contiguous()) + self.bias


class _WithoutOneHot(BasePolicy):
    def extract_features(self, obs: Any, features_extractor: BaseFeaturesExtractor) -> Tensor:
        return obs.long().flatten()


# The stock policy calls super().extract_features, so the override has to come after it among the bases.
class LookupPolicy(MaskedPolicy, _WithoutOneHot):  # type: ignore[misc]
    """`MaskedPolicy` for Discrete observations and at least one hidden layer, with the same weights.

    A linear layer on a one-hot state picks one column of its weights. This looks that column up, and does
    not multiply all the others by 0.
    """

    def _build_mlp_extractor(self) -> None:
        super()._build_mlp_extractor()
        for network in (self.mlp_extractor.policy_net, self.mlp_extractor.value_net):
            network[0] = _Lookup(self.features_dim, len(network[0].state_dict()["bias"]))
