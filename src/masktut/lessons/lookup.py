"""A policy that looks a numbered state up in a table, for studies on Taxi."""

from typing import Any

from gymnasium import spaces
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import Tensor, nn

from masktut.sb3.policy import MaskedPolicy


class _Table(BaseFeaturesExtractor):
    def __init__(self, observation_space: spaces.Discrete) -> None:
        super().__init__(observation_space, features_dim=32)
        self.rows = nn.Embedding(int(observation_space.n), self.features_dim)
        nn.init.normal_(self.rows.weight, std=0.1)

    def forward(self, states: Tensor) -> Tensor:
        return self.rows(states.long().flatten())


class _WithoutOneHot(BasePolicy):
    def extract_features(self, obs: Any, features_extractor: BaseFeaturesExtractor) -> Tensor:
        return features_extractor(obs)


# The stock policy calls super().extract_features, so the override has to come after it among the bases.
class LookupPolicy(MaskedPolicy, _WithoutOneHot):  # type: ignore[misc]
    """`MaskedPolicy` for Discrete observations, with an embedding and one hidden layer.

    A linear layer on a one-hot state picks one row of its weights. An embedding picks that row without
    multiplying all the others by 0.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        kwargs.setdefault("features_extractor_class", _Table)
        kwargs.setdefault("net_arch", [64])
        super().__init__(*args, **kwargs)
