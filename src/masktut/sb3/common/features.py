"""The features extractor that suits an observation, so that one policy class serves every space."""

from typing import Any

import torch
from gymnasium import spaces
from stable_baselines3.common.preprocessing import is_image_space
from stable_baselines3.common.torch_layers import (
    BaseFeaturesExtractor,
    CombinedExtractor,
    FlattenExtractor,
    NatureCNN,
)
from torch import Tensor

_SMALLEST_IMAGE = 36  # pixels a side; NatureCNN's convolutions do not fit on less


def extractor_for(space: Any, normalised: bool) -> type[BaseFeaturesExtractor]:
    """The class for this observation space. ``normalised`` says that its images are scaled already."""
    # A saved model does not record this choice, so it must stay the same in every release.
    if isinstance(space, spaces.Dict):
        images = [part for part in space.values() if is_image_space(part, normalized_image=normalised)]
        too_small = images and all(extractor_for(part, normalised) is FlattenExtractor for part in images)
        return FlattenParts if too_small else CombinedExtractor
    if is_image_space(space, normalized_image=normalised) and min(space.shape[1:]) >= _SMALLEST_IMAGE:
        return NatureCNN
    return FlattenExtractor


class FlattenParts(BaseFeaturesExtractor):
    """For a Dict whose images are too small for the CNN that ``CombinedExtractor`` would give them."""

    def __init__(self, observation_space: spaces.Dict) -> None:
        super().__init__(observation_space, int(spaces.flatdim(observation_space)))
        self.keys = list(observation_space)

    def forward(self, observations: dict[str, Tensor]) -> Tensor:
        return torch.cat([observations[key].flatten(1) for key in self.keys], dim=1)
