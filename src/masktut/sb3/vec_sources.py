"""How to reach the masks below a Stable-Baselines3 ``VecEnv``: its methods, and the right infos."""

import contextlib
import copy
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, VecEnvWrapper, VecFrameStack, VecNormalize

from masktut.envs.mask_in_observation import MaskInObservation
from masktut.errors import MaskError
from masktut.masks.sources import (
    KEY,
    METHOD,
    METHOD_NAME,
    OBSERVATION,
    MaskFn,
    Source,
    holds_mask,
    method_of_each,
    other_method_hint,
)


def layers(venv: VecEnv) -> Iterator[Any]:
    """``venv`` and everything below it."""
    yield venv
    if isinstance(venv, VecEnvWrapper):
        yield from layers(venv.venv)


def find_method(venv: VecEnv) -> Source | None:
    """The outermost ``action_masks()``: a layer's, for the whole batch, or else that of each env."""
    for layer in layers(venv):
        if hasattr(type(layer), METHOD_NAME):
            # Another VecMaskWrapper has _masks_for_sb3 too, which checks what a subclass returns.
            method = "_masks_for_sb3" if hasattr(type(layer), "_masks_for_sb3") else METHOD_NAME
            return Source(METHOD, getattr(layer, method), batched=True)
    try:
        if not venv.has_attr(METHOD_NAME):
            return None
    except (AttributeError, NotImplementedError):  # SuperSuit, or another with no single envs to ask
        return None
    source = method_of_each(partial(venv.env_method, METHOD_NAME))
    # That wrapper's method only repeats the mask in its last observation.
    with contextlib.suppress(AttributeError, NotImplementedError):
        if any(venv.env_is_wrapped(MaskInObservation) or ()):
            return source._replace(name=OBSERVATION)
    return source


def on_own_observations(mask_fn: MaskFn, venv: VecEnv) -> MaskFn:
    """``mask_fn``, made to get the envs' own observations. A wrapper that has changed those is refused."""
    # A VecNormalize that spares some keys of a Dict was set up to keep the mask, and still has the others.
    spares_a_key = (
        isinstance(venv, VecNormalize)
        and isinstance(venv.observation_space, spaces.Dict)
        and set(venv.norm_obs_keys or ()) != set(venv.observation_space)
    )
    for layer in list(layers(venv))[spares_a_key:]:
        if isinstance(layer, VecFrameStack) or (isinstance(layer, VecNormalize) and layer.norm_obs):
            name = type(layer).__name__
            has_keys = isinstance(layer, VecNormalize) and isinstance(layer.observation_space, spaces.Dict)
            raise MaskError(
                f"{name} is below VecMaskWrapper, so mask_fn would get changed observations. "
                f"Put it outside: {name}(VecMaskWrapper(venv, mask_fn), ...)."
                + " Or keep it directly below, and leave the mask's key out of norm_obs_keys."
                * has_keys
            )
    return (lambda _: mask_fn(venv.get_original_obs())) if spares_a_key else mask_fn  # type: ignore[attr-defined]


def no_mask_error(venv: VecEnv, infos: Sequence[Any]) -> MaskError:
    """The error for envs with no ``action_masks()``, of which some have no mask in their info."""
    lacking = next((i for i, info in enumerate(infos) if not holds_mask(info)), 0)
    if _supersuit(venv) and any(map(holds_mask, infos)):
        return MaskError(
            f"env {lacking} gives no mask, though other agents do. Is it a dead agent? black_death_v3 gives "
            "those an empty info and an observation of zeros. Put the mask in the observation, and pass a "
            'mask_fn that reads it, with on_empty="first".'
        )
    below = venv.unwrapped
    hint = other_method_hint(below.envs[lacking]) if isinstance(below, DummyVecEnv) else ""
    return MaskError(
        f"env {lacking} gives no mask: it has no action_masks() method, and its latest info has no "
        '"action_mask". Put that in the info of both reset() and step() (in a VecEnv of your own, renew '
        'reset_infos at every automatic reset), or pass a mask_fn, such as lambda obs: obs["action_mask"].'
        + hint
    )


def infos_after_reset(venv: VecEnv) -> list[dict[str, Any]]:
    """A copy of each env's mask, as an info that holds nothing else."""
    if (adapter := _supersuit(venv)) and isinstance(adapter.reset_infos[0], list):
        # With several processes, SuperSuit leaves a list of (index, info) for each, with no empty infos.
        infos: list[dict[str, Any]] = [{} for _ in range(venv.num_envs)]
        for start, pairs in zip(adapter.venv.idx_starts, adapter.reset_infos, strict=False):
            for i, info in pairs:
                infos[start + i] = _copy_of_mask(info)
        return infos
    return [_take_reset_info(venv, i, automatic=False) for i in range(venv.num_envs)]


def infos_after_step(venv: VecEnv, infos: Sequence[Any], dones: np.ndarray) -> list[dict[str, Any]]:
    """A copy of the mask for each env's new observation, as an info that holds nothing else."""
    latest = list(map(_copy_of_mask, infos))
    # A finished env has been reset already: its observation is the new episode's, its info the old one's.
    # SuperSuit alone writes the new episode's info over that.
    finished = np.asarray(dones).nonzero()[0].tolist()
    if finished and not _supersuit(venv):
        for i in finished:
            latest[i] = _take_reset_info(venv, i, automatic=True)
    return latest


def _supersuit(venv: VecEnv) -> Any:
    """The layer that makes a ``VecEnv`` of SuperSuit's envs, if there is one."""
    return next((layer for layer in layers(venv) if type(layer).__name__ == "SB3VecEnvWrapper"), None)


class _UsedInfo(dict[str, Any]):
    """A reset info whose ``mask`` has served an episode. To all other code, it is the info that it was."""

    mask: Any


class _ResetInfos(list[Any]):
    """Our copy of a ``reset_infos``, since the env's own list may be a constant."""


def _take_reset_info(venv: VecEnv, i: int, automatic: bool) -> dict[str, Any]:
    # Most wrappers leave their own reset_infos empty.
    for layer in layers(venv):
        infos = getattr(layer, "reset_infos", ())
        if i < len(infos) and holds_mask(info := infos[i]):
            break
    else:
        return {}
    # A home-made VecEnv may reset an env and not renew its info. Equal masks do not show that, as every
    # episode may open with the same one. So leave a marked copy, which any renewal will overwrite.
    if automatic and isinstance(info, _UsedInfo) and info[KEY] is info.mask:
        return {}
    if not isinstance(infos, _ResetInfos):
        infos = layer.reset_infos = _ResetInfos(infos)
    infos[i] = used = _UsedInfo(info)
    used[KEY] = used.mask = copy.deepcopy(info[KEY])
    return _copy_of_mask(info)


def _copy_of_mask(info: Any) -> dict[str, Any]:
    # A wrapper above may change the info, or the mask in it, before the mask is asked for.
    if not holds_mask(info):
        return {}
    mask = info[KEY]
    return {KEY: mask.copy() if isinstance(mask, np.ndarray) else copy.deepcopy(mask)}
