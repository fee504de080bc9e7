"""`check_masks`: play an env, and report what is wrong with its masks.

- ``player``: the loop that plays, and calls each check in turn.
- ``checks``: a function for each check.
- ``wrappers``: the check that the env's wrappers pass an action on unchanged.
- ``dependent_heads``: the player for a ``head_mask``.
- ``report``: the kinds of finding, with their fixes, and how they are shown.
"""

import contextlib
from collections.abc import Iterable
from numbers import Real

import gymnasium as gym

from masktut.checker.dependent_heads import DependentHeadsPlayer
from masktut.checker.player import Illegal, Player
from masktut.checker.report import Log, MaskReport, StopPlaying, read_ignore
from masktut.errors import OnEmpty, check_function, check_options
from masktut.masks.dependent_heads import HeadMask, check_head_mask
from masktut.masks.sources import MaskFn, check_mask_fn, check_one_env


def check_masks(
    env: gym.Env,
    mask_fn: MaskFn | None = None,
    *,
    steps: int = 2000,
    seed: int = 0,
    on_empty: OnEmpty = "raise",
    ignore: str | Iterable[str] = (),
    illegal: Illegal | None = None,
    head_mask: HeadMask | None = None,
) -> MaskReport:
    """Play random allowed actions, and report what is wrong with the env's masks.

    Masks come from the same sources as in `MaskInObservation`. A final state's mask is never looked at.
    Any layout passes, as it does in the wrapper; MaskablePPO without the wrapper needs the flat one.
    Play stops early if there is no usable mask or the env raises. The env is reset and stepped, not closed.

    Args:
        env: One Gymnasium env, with the wrappers that you train with.
        mask_fn: Maps a batch of observations to a batch of masks. Here it gets a batch of one. It may
            forbid more than the env's own mask without a finding.
        steps: How many actions to play, over as many episodes as that takes.
        seed: Seeds the env and the actions.
        on_empty: As you will train. With ``"first"``, an empty head takes its first choice and is no fault.
        ignore: Codes of findings to leave out. If such a finding would stop the play, a new episode begins.
            If not one step can be played, nothing is left out.
        illegal: ``illegal(observation, reward, terminated, truncated, info)`` says whether the step that
            returned these was illegal. A step that raises was too. Given this, both directions are tested:
            allowed actions must be legal, and in the second half of the play each episode is cut short by
            **one forbidden choice**, which must be illegal. With a flat mask, it is not reported if a choice
            in another head makes the env ignore it. That takes five or more tries, all of them legal.
        head_mask: A rule for `DependentHeadsPolicy`, to check in place of the env's masks. Actions are drawn
            head by head. More paths are tried than are played, to find dead ends, and earlier states are
            put to the rule again as one batch, as the update does. A head with one allowed choice counts
            as unused if that is 0, or the one that the rule most often forces. Nothing is tried there.

    Example:
        >>> check_masks(gym.make("Taxi-v4"))
        check_masks: no findings in 2,000 steps over ... episodes, with masks from info["action_mask"].
        Not tested: whether the masks match the env's rules. A mask that is inverted or a step late
        can pass. To test that, pass illegal=.
    """
    check_one_env(env)
    check_mask_fn(mask_fn)
    check_options(on_empty)
    ignored = read_ignore(ignore)
    if steps < 1:
        raise ValueError(f"steps is {steps}, but nothing is checked with fewer than 1.")
    if not isinstance(seed, Real) or seed < 0 or seed % 1:
        raise ValueError(
            f"seed is {seed!r}, but must be a whole number from 0 up, so that a finding can be repeated."
        )
    check_function(
        illegal,
        "illegal",
        'of what step() returns, such as lambda obs, reward, terminated, truncated, info: info["illegal"]',
    )
    if head_mask is not None:
        check_head_mask(head_mask)
        if mask_fn is not None or on_empty != "raise":
            raise ValueError(
                "head_mask gives every mask, and none may be empty: pass no mask_fn or on_empty."
            )
    log = Log(int(seed))
    with contextlib.suppress(StopPlaying):
        if head_mask is None:
            Player(env, mask_fn, on_empty, illegal, log).play(steps, ignored)
        else:
            DependentHeadsPlayer(env, head_mask, illegal, log).play(steps, ignored)
    # With no step played, ignoring the reason would be a pass with nothing checked.
    findings = [finding for finding in log.findings.values() if finding.code not in ignored or not log.step]
    findings.sort(key=lambda finding: finding.severity != "error")
    return MaskReport(findings, log.step, log.episodes, log.source, illegal is not None, log.forbidden_tested)
