"""What the policies have in common: their defaults, and how an actor builds its distribution."""

from typing import Any

import torch
from gymnasium import Space, spaces
from stable_baselines3.common.preprocessing import is_image_space
from stable_baselines3.common.torch_layers import (
    BaseFeaturesExtractor,
    CombinedExtractor,
    FlattenExtractor,
    NatureCNN,
)
from torch import Tensor, nn

from masktut.distributions import MaskedMultiCategorical
from masktut.distributions.compiling import never_compiled
from masktut.errors import ForbiddenActionError, MaskError
from masktut.heads import Heads, OnEmpty, OnForbidden, heads_of
from masktut.sb3.action_distribution import ActionDistribution
from masktut.sb3.fused_adam import GuardsFusedAdam
from masktut.sb3.spaces import unsized_observation

_SMALLEST_IMAGE = 36  # pixels a side; NatureCNN's convolutions do not fit on less


class MaskedActor(GuardsFusedAdam):
    """Comes before a stock actor-critic policy among the bases, and gives it our distribution."""

    action_space: Space
    action_net: nn.Module
    heads: Heads
    on_empty: OnEmpty
    on_forbidden: OnForbidden = "raise"  # for a policy that an earlier release saved whole

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A policy that an earlier release saved whole has no `heads`.
        super().__setstate__({"heads": heads_of(state["action_space"])} | state)

    def make_distribution(self, logits: Tensor, masks: Tensor) -> MaskedMultiCategorical:
        """Build the distribution over actions. Acting, learning and ``get_distribution`` all come here.

        Override this to use another, and they cannot disagree. It needs ``sample``, ``mode``, ``log_prob``
        and ``entropy``, so a subclass of `MaskedMultiCategorical` is the easy way.

        Args:
            logits: ``(rows, sum(nvec))``.
            masks: Checked booleans of that shape, all true if no masks were given. A head may be empty.
        """
        return MaskedMultiCategorical(logits, self.heads, masks, on_empty=self.on_empty)

    def _get_action_dist_from_latent(self, latent_pi: Tensor) -> ActionDistribution:
        # A new one each time, so that a distribution which you hold does not change under you.
        distribution = ActionDistribution(self.heads, self.on_empty, self.make_distribution)
        return distribution.proba_distribution(self.action_net(latent_pi))

    def _get_constructor_parameters(self) -> dict[str, Any]:
        names = "on_empty", "on_forbidden", "share_features_extractor"
        extra = {name: getattr(self, name) for name in names}
        return super()._get_constructor_parameters() | extra  # type: ignore[misc]

    @never_compiled
    def _refuse_forbidden(self, log_prob: Tensor) -> None:
        if self.on_forbidden != "allow" and (forbidden := log_prob.isneginf()).any():
            row = int(forbidden.nonzero()[0])
            raise ForbiddenActionError(
                f"evaluate_actions got an action that its mask forbids, in row {row}, so the loss would be "
                "inf. In logged data, either the label is wrong or the mask is another step's: store each "
                "action with the mask from before it was played. To get -inf for it, pass "
                'policy_kwargs={"on_forbidden": "allow"}.'
            )


def with_defaults(kwargs: dict[str, Any], network_input: Space, adam_eps: float) -> dict[str, Any]:
    """A policy's ``kwargs``, with features that suit its input and the fused Adam, unless it has others."""
    if objection := unsized_observation(network_input):
        raise MaskError(" ".join(objection))
    normalised = (kwargs.get("features_extractor_kwargs") or {}).get("normalized_image", False)
    normalised = normalised or not kwargs.get("normalize_images", True)
    defaults: dict[str, Any] = {"features_extractor_class": _features_for(network_input, normalised)}
    if not kwargs.keys() & {"optimizer_class", "optimizer_kwargs"}:
        defaults["optimizer_kwargs"] = {"eps": adam_eps, "fused": True}
    return defaults | kwargs


class FlattenParts(BaseFeaturesExtractor):
    """For a Dict whose images are too small for the CNN that ``CombinedExtractor`` would give them."""

    def __init__(self, observation_space: spaces.Dict) -> None:
        super().__init__(observation_space, int(spaces.flatdim(observation_space)))
        self.keys = list(observation_space)

    def forward(self, observations: dict[str, Tensor]) -> Tensor:
        return torch.cat([observations[key].flatten(1) for key in self.keys], dim=1)


def _features_for(space: Any, normalised: bool) -> type[BaseFeaturesExtractor]:
    # A saved model does not record this choice, so it must stay the same in every release.
    if isinstance(space, spaces.Dict):
        images = [part for part in space.values() if is_image_space(part, normalized_image=normalised)]
        too_small = images and all(_features_for(part, normalised) is FlattenExtractor for part in images)
        return FlattenParts if too_small else CombinedExtractor
    if is_image_space(space, normalized_image=normalised) and min(space.shape[1:]) >= _SMALLEST_IMAGE:
        return NatureCNN
    return FlattenExtractor
