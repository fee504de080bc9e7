"""The spaces that Stable-Baselines3 and sb3-contrib cannot use. A problem is a pair: cause and fix."""

import numpy as np
from gymnasium import Space, spaces

from masktut.errors import MaskError
from masktut.heads import BOX_HINT, MASKABLE, Heads, heads_of, refuse_old_gym, start_of
from masktut.limits import parts_of


def supported_heads(space: Space) -> Heads:
    """The heads of ``space``, or a `MaskError` that names the wrapper which makes it usable."""
    if not isinstance(space, MASKABLE):
        raise MaskError(" ".join(unmaskable_problem(space)))
    if problem := action_space_problem(space):
        raise MaskError(" ".join(problem))
    return heads_of(space)


def unmaskable_problem(space: Space) -> tuple[str, str]:
    """For a space that is not Discrete, MultiDiscrete or MultiBinary: that it has no mask, and the fix."""
    refuse_old_gym(space)
    fix = "Use a Discrete, MultiDiscrete or MultiBinary action space."
    if isinstance(space, spaces.Box):
        fix = f"{BOX_HINT} Or cut it into bins with gymnasium.wrappers.DiscretizeAction."
    elif isinstance(space, spaces.Dict | spaces.Tuple):
        fix = "Make each part a head of one MultiDiscrete, and unpack the action with TransformAction."
    return f"A {type(space).__name__} action space cannot be masked.", fix


def observation_problem(space: Space) -> tuple[str, str] | None:
    """Why Stable-Baselines3 cannot store an observation that has no fixed size, and the fix; or None."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        return next(filter(None, map(observation_problem, parts_of(space))), None)
    if not isinstance(space, spaces.Graph | spaces.Sequence | spaces.Text | spaces.OneOf):
        return None
    return (
        f"The observation has a {type(space).__name__} space, which has no fixed size, so Stable-Baselines3 "
        "cannot train on it.",
        "Give Box arrays in its place, padded to the largest size: for a graph, the nodes' features and an "
        "adjacency matrix.",
    )


def action_space_problem(space: Space) -> tuple[str, str] | None:
    """What sb3-contrib gets wrong about a maskable space, and the fix; or None."""
    heads = heads_of(space)
    start = np.asarray(start_of(space))
    problems, action = [], "a"
    if len(heads.shape) > 1:
        problems.append(f"has actions of shape {heads.shape}, and sb3-contrib handles one axis only")
        action += f".reshape({heads.shape})"
    if start.any():
        problems.append(
            f"has start={start.tolist()!s:.40}, which sb3-contrib ignores, so it would send the wrong actions"
        )
        action += " + space.start"
    if isinstance(space, spaces.MultiDiscrete) and heads.width > np.iinfo(space.nvec.dtype).max:
        problems.append(
            f"has dtype {space.dtype}, in which sb3-contrib's sum of {heads.width} flags overflows"
        )
        action = f"({action}).astype(space.dtype)" if start.any() else f"{action}.astype(space.dtype)"
    if heads.binary:
        plain = f"MultiBinary({len(heads.sizes)})"
        if not problems and not isinstance(space.n, int):  # type: ignore[attr-defined]
            problems.append("has its size as a tuple, and sb3-contrib needs an int")
    else:
        plain = "MultiDiscrete(space.nvec.ravel())" if heads.shape else f"Discrete({heads.width})"
    if not problems:
        return None
    return (
        f"{heads.name} {' and '.join(problems)}.",
        "With space = env.action_space, wrap each env in "
        f"gymnasium.wrappers.TransformAction(env, lambda a: {action}, {plain}), and give it flat masks.",
    )
