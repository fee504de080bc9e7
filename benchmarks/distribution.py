"""`MaskedMultiCategorical` against other masked categoricals: build, log_prob, entropy and backward."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from importlib.util import find_spec
from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.distributions import MaskableMultiCategoricalDistribution
from torch import Tensor
from torch.distributions import Distribution

from benchmarks.timing import GRID, OURS, UNIT, Race, alternate, random_masks
from masktut import MaskedMultiCategorical

Contender = Callable[[Tensor, Any, Tensor, Tensor], tuple[Tensor, Tensor]]
HEAD_COUNTS = (1, 2, 4, 8, 16, 32, 64, 128, 256)


def races() -> Iterator[Race]:
    for name, nvec, batch in [
        ("[5, 3]", [5, 3], 64),
        ("unit", UNIT, 256),
        ("64 heads of 8", [8] * 64, 256),
        ("grid", GRID.ravel().tolist(), 32),
    ]:
        yield Race(f"distribution, {name}, batch {batch}", _time(nvec, batch), ("sb3-contrib", "bare loop"))


def by_number_of_heads() -> list[Race]:
    return [Race(f"{count} heads of 8", _time([8] * count, 256, rounds=5)) for count in HEAD_COUNTS]


def _ours(logits: Tensor, nvec: list[int], mask: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
    pi = MaskedMultiCategorical(logits, nvec, mask)
    return pi.log_prob(actions), pi.entropy()


def _sb3(logits: Tensor, nvec: list[int], mask: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
    pi = MaskableMultiCategoricalDistribution(nvec).proba_distribution(logits)
    pi.apply_masking(mask)
    return pi.log_prob(actions), pi.entropy()


def _bare_loop(logits: Tensor, nvec: list[int], mask: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
    log_prob: Any = 0
    entropy: Any = 0
    heads = torch.where(mask, logits, -1e8).split(nvec, dim=1)
    for head, action in zip(heads, actions.split(1, dim=1), strict=True):
        log_probs = head.log_softmax(dim=1)
        log_prob = log_prob + log_probs.gather(1, action)
        entropy = entropy - (log_probs.exp() * log_probs).sum(dim=1)
    return log_prob[:, 0], entropy


def _one_per_head(
    make: Callable[[Tensor, Tensor], Distribution],
    logits: Tensor,
    nvec: list[int],
    mask: Tensor,
    actions: Tensor,
) -> tuple[Tensor, Tensor]:
    heads = list(map(make, logits.split(nvec, dim=1), mask.split(nvec, dim=1)))
    log_probs = [head.log_prob(action) for head, action in zip(heads, actions.unbind(1), strict=True)]
    return torch.stack(log_probs).sum(0), torch.stack([head.entropy() for head in heads]).sum(0)


@cache
def _contenders() -> dict[str, Contender]:
    found: dict[str, Contender] = {OURS: _ours, "sb3-contrib": _sb3, "bare loop": _bare_loop}
    if find_spec("rl_games"):
        from rl_games.common.extensions.distributions import CategoricalMasked

        found["rl_games"] = partial(_one_per_head, lambda z, m: CategoricalMasked(logits=z, masks=m))
    if find_spec("torchrl"):
        from torchrl.modules import MaskedCategorical

        found["TorchRL"] = partial(_one_per_head, lambda z, m: MaskedCategorical(logits=z, mask=m))
    return found


def _time(nvec: list[int], batch: int, rounds: int = 9) -> dict[str, np.ndarray]:
    torch.manual_seed(0)
    mask = torch.from_numpy(random_masks(nvec, batch))
    logits = torch.randn(mask.shape, requires_grad=True)
    actions = MaskedMultiCategorical(logits, nvec, mask).sample()

    def work(name: str, contender: Contender) -> tuple[Tensor, ...]:
        # Importing TorchRL turns torch's own checks off for everyone. Give each library its own default.
        Distribution.set_default_validate_args(name != "TorchRL")
        log_prob, entropy = contender(logits, nvec, mask, actions)
        Distribution.set_default_validate_args(True)
        return log_prob, entropy, *torch.autograd.grad((log_prob + entropy).sum(), logits)

    contenders = {name: partial(work, name, contender) for name, contender in _contenders().items()}
    for contender in contenders.values():
        torch.testing.assert_close(contender(), contenders[OURS](), atol=1e-4, rtol=1e-4)
    return alternate(contenders, rounds)
