"""Checked masks for a whole batch of envs."""

import copy
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np
from gymnasium.utils.env_checker import data_equivalence
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvObs, VecEnvStepReturn

from masktut.errors import ForbiddenActionError, MaskError, StaleMaskError
from masktut.heads import OnEmpty, OnForbidden, check_on_empty, check_on_forbidden, resolve_empty
from masktut.masks.sources import (
    METHOD,
    METHOD_NAME,
    NO_MASK_YET,
    MaskFn,
    Source,
    check_mask_fn,
    find_sources,
)
from masktut.sb3.env_changes import fingerprint
from masktut.sb3.spaces import supported_heads
from masktut.sb3.vec_sources import (
    find_method,
    infos_after_reset,
    infos_after_step,
    no_mask_error,
    on_own_observations,
)

_NOT_MASKING = (
    "Whatever chose it is not using the mask. Stable-Baselines3's evaluate_policy and EvalCallback do not: "
    "use evaluate_policy and MaskableEvalCallback from sb3_contrib.common.maskable. Nor do PPO, A2C, DQN and "
    "RecurrentPPO: train with MaskablePPO, or see MaskInObservation. In a loop of your own, pass "
    "action_masks=get_action_masks(env) to predict. For an unmasked baseline, as with use_masking=False, "
    'use VecMaskWrapper(venv, on_forbidden="allow").'
)
_AFTER_A_CALL = (
    "which may have changed the env. If the call cannot change a mask, make it on venv.unwrapped, below this "
    "wrapper. If it can, give the env an action_masks() method, which can be asked again, and use no "
    "mask_fn or MaskInObservation."
)
_AFTER_A_FAILURE = "a step or reset that raised or was interrupted. Call reset()."


class VecMaskWrapper(VecEnvWrapper):
    """Gives MaskablePPO checked masks for a whole batch of envs.

    The masks come from the first of these that exists:

    1. a subclass's own ``action_masks()``, which is checked on its way to sb3-contrib;
    2. ``mask_fn(observations)``, which needs neither infos nor ``env_method`` from the env below;
    3. the envs' own ``action_masks()``;
    4. ``info["action_mask"]``, taken from the new episode after an automatic reset.

    Put it below wrappers that change the observation, such as ``VecNormalize`` and ``VecFrameStack``.
    If the env below returns ``infos=[]``, each env gets an empty info, because MaskablePPO needs one.

    After ``set_attr`` or ``env_method``, an ``action_masks()`` method is asked again. An info or an
    observation cannot be, so its mask is refused until the next step or reset, unless the call is shown to
    have changed nothing.

    Warning:
        With one flag per bit of a MultiBinary space, 1 means *may* be on, in an info too. Gymnasium reads
        it as *forced* on: if your env means that, return ``from_gymnasium(space, mask)``.

    Args:
        venv: A Stable-Baselines3 ``VecEnv`` whose actions have at most one axis and start at 0.
        mask_fn: Maps the batch of observations to a batch of masks, in any layout of `flatten_mask`.
        on_empty: Where a head allows nothing, ``"raise"`` raises `EmptyMaskError` and ``"first"`` allows
            its first choice.
        on_forbidden: Given an action that a mask forbids, ``"raise"`` raises `ForbiddenActionError` before
            any env moves, and ``"allow"`` passes it on unchecked.

    Example:
        >>> from stable_baselines3.common.env_util import make_vec_env
        >>> env = VecMaskWrapper(make_vec_env("Taxi-v4", n_envs=4))
        >>> observations = env.reset()
        >>> env.action_masks().shape
        (4, 6)
    """

    _as_returned: Any  # a private copy of `observations`, where masks are computed from them
    _infos: list[dict[str, Any]]  # those that belong to `observations`
    _masks: np.ndarray | None
    _subclass_masks: np.ndarray | None

    def __init__(
        self,
        venv: VecEnv,
        mask_fn: MaskFn | None = None,
        *,
        on_empty: OnEmpty = "raise",
        on_forbidden: OnForbidden = "raise",
    ) -> None:
        if not isinstance(venv, VecEnv):
            raise TypeError(
                f"venv is of type {type(venv).__name__}, but must be a Stable-Baselines3 VecEnv. "
                "Build one with make_vec_env or DummyVecEnv."
            )
        check_on_empty(on_empty)
        check_on_forbidden(on_forbidden)
        check_mask_fn(mask_fn)
        self._heads = supported_heads(venv.action_space)
        self._overridden = type(self).action_masks is not VecMaskWrapper.action_masks
        if mask_fn is not None and self._overridden:
            raise MaskError(
                f"{type(self).__name__} has its own action_masks(), so mask_fn would be ignored. Drop one."
            )
        super().__init__(venv)
        self._mask_fn = None if mask_fn is None else on_own_observations(mask_fn, venv)
        self._on_empty, self.on_forbidden = on_empty, on_forbidden
        self._stepped_unchecked = False
        self.observations = None

    @property
    def observations(self) -> Any:
        """The batch last returned by ``reset`` or ``step``, as it was then. None before the first reset."""
        if self._overridden and self._stale:
            raise StaleMaskError(f"the observations are from before {self._stale}")
        if self._as_returned is None or data_equivalence(self._observations, self._as_returned, exact=True):
            return self._observations
        return self._as_returned

    @observations.setter
    def observations(self, batch: Any) -> None:
        # Forget the masks here, so that a subclass with its own reset or step_wait gets no stale ones.
        self._observations, self._as_returned, self._infos = batch, None, []
        self._forget_masks(stale=None)

    def action_masks(self) -> np.ndarray:
        """The masks for `observations`: booleans ``(n_envs, sum(nvec))``, computed at most once per step."""
        return self._own_masks().copy()

    def reset(self) -> VecEnvObs:
        self._forget_masks(_AFTER_A_FAILURE)
        self._stepped_unchecked = False
        observations = self._keep(self.venv.reset())
        if self._mask_fn is None:
            self._infos = infos_after_reset(self.venv)
        return observations

    def step_async(self, actions: np.ndarray) -> None:
        if self.on_forbidden != "allow":
            self._refuse_forbidden(actions)
        self._forget_masks(self._stale, stepping=True)
        try:
            self.venv.step_async(actions)
        except ForbiddenActionError:  # from a second wrapper below, so nothing has moved
            self._stepping = False
            raise

    def step_wait(self) -> VecEnvStepReturn:
        self._forget_masks(_AFTER_A_FAILURE)
        observations, rewards, dones, infos = self.venv.step_wait()
        self._keep(observations)
        if len(infos) == 0:
            infos = [{} for _ in range(self.num_envs)]
        if self._mask_fn is None:
            self._infos = infos_after_step(self.venv, infos, dones)
        return observations, rewards, dones, infos

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        self._call_envs(f"set_attr({attr_name!r})", partial(self.venv.set_attr, attr_name, value), indices)

    # sb3-contrib never calls action_masks() on a VecEnv. It goes through has_attr and env_method.

    def has_attr(self, attr_name: str) -> bool:
        return attr_name == METHOD_NAME or self.venv.has_attr(attr_name)

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        if attr_name != METHOD_NAME:
            return self.venv.get_attr(attr_name, indices)
        return [lambda i=i: self._masks_for_sb3()[i].copy() for i in self._get_indices(indices)]

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        if method_name != METHOD_NAME:
            call = partial(self.venv.env_method, method_name, *args, **kwargs)
            return self._call_envs(f"env_method({method_name!r})", call, indices)
        masks = self._masks_for_sb3()
        return list(masks.copy() if indices is None else masks[list(self._get_indices(indices))])

    def _own_masks(self) -> np.ndarray:
        """The masks from below, and not from a subclass. This is the cache itself: do not write to it."""
        if self._masks is None:
            self._require_a_state()
            source = self._find_source()
            if self._stale and source.name != METHOD:
                raise StaleMaskError(f"the mask from {source.name} is from before {self._stale}")
            self._masks = self._read(source)
        return self._masks

    def _masks_for_sb3(self) -> np.ndarray:
        """The masks that count, which are a subclass's if it has any. Do not write to them."""
        if not self._overridden:
            return self._own_masks()
        # A cache of its own, since the override may build on super().action_masks().
        if self._subclass_masks is None:
            self._require_a_state()
            self._subclass_masks = self._read(Source(METHOD, self.action_masks, batched=True))
        return self._subclass_masks

    def _forget_masks(self, stale: str | None, stepping: bool = False) -> None:
        """``stale`` says what the last info and observations are older than, if anything."""
        self._masks = self._subclass_masks = None
        self._stale, self._stepping = stale, stepping

    def _require_a_state(self) -> None:
        self._stepped_unchecked = False
        if self._observations is None:
            raise MaskError(NO_MASK_YET)
        # A SubprocVecEnv that is waiting would answer any question with the result of its step.
        if self._stepping or (self._stale and getattr(self.venv.unwrapped, "waiting", False)):
            raise MaskError(
                "there is no mask while a step is under way. Ask before step_async() or after step_wait(), "
                "or call reset(). A subclass's own step_wait must set self.observations."
            )

    def _keep(self, observations: VecEnvObs) -> VecEnvObs:
        self.observations = observations
        # A wrapper above may change them in place. A subclass's own reset or step_wait may mean to.
        kind = type(self)
        own_steps = kind.reset is not VecMaskWrapper.reset or kind.step_wait is not VecMaskWrapper.step_wait
        if (self._mask_fn is not None or self._overridden) and not own_steps:
            self._as_returned = copy.deepcopy(observations)
        return observations

    @cached_property
    def _method(self) -> Source | None:
        return find_method(self.venv)

    def _find_source(self) -> Source:
        observations = self._observations if self._as_returned is None else self._as_returned
        for source in find_sources(self._mask_fn, observations, lambda: self._method, self._infos):
            return source
        raise no_mask_error(self.venv, self._infos)

    def _read(self, source: Source) -> np.ndarray:
        flat = source.read(self._heads, source.fetch(), self.num_envs, row="env")
        return resolve_empty(self._heads, flat, self._on_empty, row="env")

    def _refuse_forbidden(self, actions: np.ndarray) -> None:
        second_in_a_row = self._stepped_unchecked
        try:
            masks = self._masks_for_sb3()
        except StaleMaskError:
            # A step is the way to a new mask, so one may go unchecked. If all did, nothing would stop a
            # caller that never asks for masks and calls env_method at every step.
            self._stepped_unchecked = True
            if second_in_a_row:
                raise
            return
        if (i := self._heads.first_forbidden(masks, actions)) is not None:
            raise ForbiddenActionError(
                f"env {i} was given action {actions[i]}, which its mask forbids. {_NOT_MASKING}"
            )

    def _call_envs(self, name: str, call: Callable[..., Any], indices: VecEnvIndices) -> Any:
        indices = indices if indices is None or isinstance(indices, int) else list(indices)
        if indices == [] or name == "env_method('render')":  # which may load its pictures, and nothing else
            return call(indices=indices)
        earlier, below = self._stale, self.venv.unwrapped
        self._forget_masks(earlier or f"{name}, {_AFTER_A_CALL}", self._stepping)
        if earlier or not isinstance(below, DummyVecEnv) or self._asks_the_envs():
            return call(indices=indices)
        envs = [below.envs[i] for i in self._get_indices(indices)]
        before, results = fingerprint(envs), call(indices=indices)
        # A call that returns nothing is made for its effect, even if that is on something outside the env.
        if any(result is not None for result in results or ()) and fingerprint(envs) == before:
            self._stale = None
        return results

    def _asks_the_envs(self) -> bool:
        if self._overridden or self._mask_fn is not None:
            return False
        return self._method is not None and self._method.name == METHOD
