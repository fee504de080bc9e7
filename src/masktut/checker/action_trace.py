"""Follow an action down through the wrappers, to see whether the env gets the one that the mask allowed."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any
from unittest.mock import patch

import gymnasium as gym
import numpy as np

from masktut.checker.findings import Log
from masktut.envs.mask_in_observation import MaskInObservation
from masktut.errors import MaskError
from masktut.heads import heads_of, resolve_empty
from masktut.masks.sources import MaskFn, find_sources_of_one, layers_of


class ActionTrace(ExitStack):
    """Inside ``with``, it notes the actions that each layer of the env gets, and lets forbidden ones in."""

    def __init__(self, env: gym.Env, mask_fn: MaskFn | None, log: Log) -> None:
        super().__init__()
        self.layers, self.log = layers_of(env), log
        self.mask_fn = mask_fn if env.observation_space == env.unwrapped.observation_space else None
        self.given: list[list[Any]] = []
        self.mask: np.ndarray | None = None  # the one that allowed the action being traced
        self.latest: Any = None  # what the innermost env last returned

    def __enter__(self) -> "ActionTrace":
        base = self.layers[-1]
        for depth, layer in enumerate(self.layers):
            self.enter_context(patch.object(layer, "step", partial(self._step, depth, layer.step)))
            if isinstance(layer, MaskInObservation):
                self.enter_context(patch.object(layer, "on_forbidden", "allow"))
        self.enter_context(patch.object(base, "reset", partial(self._keep, base.reset)))
        return self

    def expect(self, mask: np.ndarray | None) -> None:
        """Trace the next action, which ``mask`` allows. With None, it is not traced."""
        self.mask, self.given = mask, [[] for _ in self.layers]

    def _step(self, depth: int, step: Callable[[Any], Any], action: Any) -> Any:
        is_base = depth == len(self.layers) - 1
        if self.mask is not None:
            self.given[depth].append(np.ravel(np.asarray(action, dtype=object)).tolist())
            if is_base and self.layers[0].action_space == self.layers[-1].action_space:
                with suppress(MaskError):  # a mask that cannot be read has a finding of its own
                    self._check(action)
        return self._keep(step, action) if is_base else step(action)

    def _keep(self, call: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        self.latest = call(*args, **kwargs)
        return self.latest

    def _check(self, action: Any) -> None:
        if self.given[-1] == self.given[0]:
            return
        base, is_first = self.layers[-1], len(self.given[-1]) == 1
        heads = heads_of(base.action_space)
        source = next(find_sources_of_one(base, self.mask_fn, self.latest[0], self.latest[-1]), None)
        if source is None and not is_first:
            return
        masks = np.array([self.mask]) if source is None else source.read(heads, source.fetch(), 1)
        choices = np.subtract(action, getattr(base.action_space, "start", 0))
        if heads.first_forbidden(resolve_empty(heads, masks, "first"), choices) is not None:
            depth = next(i for i, given in enumerate(self.given[1:]) if given != self.given[0])
            did = "changed the action, to" if is_first else "stepped the env again, with"
            found = f"The wrapper {type(self.layers[depth]).__name__} {did} {action}, which the mask forbids."
            self.log.add("action-changed", found)
