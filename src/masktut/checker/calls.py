"""Call an env's ``reset`` and ``step``, and turn what goes wrong into findings."""

from typing import Any

import gymnasium as gym

from masktut.checker.action_trace import ActionTrace
from masktut.checker.checks import describe
from masktut.checker.findings import Log
from masktut.errors import EmptyMaskError, ForbiddenActionError, MaskError


def reset(log: Log, env: gym.Env) -> tuple[Any, Any]:
    """The first observation of a new episode, and its info."""
    seed = None if log.episodes else log.seed
    log.episodes += 1
    log.observation = None
    try:
        result: Any = env.reset(seed=seed)
    except Exception as error:
        _blame_a_refused_mask(log, error, "reset()")
        old = isinstance(error, TypeError) and any(
            f"argument '{key}'" in str(error) for key in ("seed", "options")
        )
        found = f"reset() raised {describe(error)} at the start of episode {log.episodes}."
        raise log.fatal("old-api" if old else "reset-raises", found) from error
    if not (isinstance(result, tuple | list) and len(result) == 2):
        raise log.fatal("old-api", "reset() returned no (observation, info) pair, as in the old gym API.")
    return result[0], result[1]


def step(log: Log, env: gym.Env, action: Any, trace: ActionTrace) -> tuple[Any, ...] | Exception:
    """The five results of a step, or the error that it raised."""
    try:
        result: Any = env.step(action)
    except Exception as error:
        _blame_a_refused_mask(log, error, "step()")
        if not (isinstance(trace.latest, tuple) and len(trace.latest) == 4):  # which a wrapper cannot unpack
            return error
    else:
        if isinstance(result, tuple | list) and len(result) == 5:
            return tuple(result)
    raise log.fatal(
        "old-api", "step() did not return five values. The old gym API had four, with one `done`."
    )


def _blame_a_refused_mask(log: Log, error: Exception, call: str) -> None:
    # Under MaskInObservation a bad mask shows as an error in the call, which is not the action's fault.
    if isinstance(error, MaskError) and not isinstance(error, ForbiddenActionError):
        code = "empty-head" if isinstance(error, EmptyMaskError) else "bad-mask"
        raise log.fatal(code, f"In {call}: {error}") from error
