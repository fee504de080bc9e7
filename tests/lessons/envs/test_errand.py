import numpy as np
import pytest

from masktut import check_masks
from masktut.lessons.envs.errand import BEST_RETURN, BEST_WITHOUT_MEMORY, WALK_ON, Errand


def test_its_mask_is_true_both_ways():
    # The stock is in the mask alone, so one observation does come with many masks.
    report = check_masks(Errand(), illegal=lambda *results: results[-1]["illegal"])
    assert [finding.code for finding in report.findings] == ["mask-varies"]


@pytest.mark.parametrize(
    ("choose", "expected"),
    [
        (lambda wanted, mask: wanted if mask[wanted] else WALK_ON, BEST_RETURN),
        (lambda wanted, mask: mask.argmax(), BEST_WITHOUT_MEMORY),
    ],
)
def test_the_best_returns_are_those_of_the_best_rules(choose, expected):
    env, returns = Errand(), []
    for episode in range(10_000):
        (wanted, info), over = env.reset(seed=None if episode else 0), False
        while not over:
            _, reward, over, _, info = env.step(choose(wanted, info["action_mask"]))
        assert not info["illegal"]
        assert not info["action_mask"].any()
        returns.append(reward)
    assert np.mean(returns) == pytest.approx(expected, abs=0.015)  # over three standard errors
