"""Follow an action down through the wrappers, to see whether the env gets the one that the mask allowed."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any
from unittest.mock import patch

import gymnasium as gym
import numpy as np
from gymnasium.wrappers import StickyAction

from masktut.checker.report import Log
from masktut.envs.mask_in_observation import MaskInObservation
from masktut.heads import apply_on_empty, heads_of, start_of
from masktut.masks.sources import MaskFn, find_sources


class ActionTrace(ExitStack):
    """Inside ``with``, it notes the actions that each layer of the env gets, and lets forbidden ones in."""

    def __init__(self, env: gym.Env, mask_fn: MaskFn | None, log: Log) -> None:
        super().__init__()
        self.layers, self.log = [env], log  # from the outermost wrapper to the env itself
        while isinstance(self.layers[-1], gym.Wrapper):
            self.layers.append(self.layers[-1].env)
        # mask_fn is for the outermost observations, so it serves the innermost env only if they are the same.
        self.mask_fn = mask_fn if env.observation_space == env.unwrapped.observation_space else None
        self.given: list[list[Any]] = []  # for each layer, the actions that it has got in this step
        self.depth = 0  # how many layers are in the middle of their step
        self.mask: np.ndarray | None = None  # the one that allowed the action being traced
        self.latest: Any = None  # what the innermost env last returned

    def __enter__(self) -> "ActionTrace":
        for depth, layer in enumerate(self.layers):
            self._intercept(layer, "step", partial(self._step, depth))
            if isinstance(layer, MaskInObservation):
                self.enter_context(patch.object(layer, "on_forbidden", "allow"))
        self._intercept(self.layers[-1], "reset", self._keep)
        return self

    def expect(self, mask: np.ndarray | None) -> None:
        """Trace the next action, which ``mask`` allows. With None, it is not traced."""
        self.mask, self.given = mask, [[] for _ in self.layers]

    def _intercept(self, layer: gym.Env, name: str, handler: Callable[..., Any]) -> None:
        """Send this layer's calls of a method through ``handler``, until the ``with`` block ends."""
        # Replace the method on the class. A replacement on the object would be copied along with it, so an
        # env that copies itself to look ahead would step the original.
        original = getattr(type(layer), name)

        def method(env: gym.Env, /, *args: Any, **kwargs: Any) -> Any:
            call = partial(original, env)
            return handler(call, *args, **kwargs) if env is layer else call(*args, **kwargs)

        self.enter_context(patch.object(type(layer), name, method))

    def _step(self, depth: int, step: Callable[[Any], Any], action: Any) -> Any:
        if depth != self.depth:  # the env is stepping itself, to play an opponent's move, say
            return step(action)
        is_base = depth == len(self.layers) - 1
        self.depth += 1
        try:
            if self.mask is not None:
                self.given[depth].append(np.ravel(np.asarray(action, dtype=object)).tolist())
                if is_base and self.given[-1] != self.given[0]:
                    with suppress(Exception):  # a mask that raises or is malformed has a finding of its own
                        self._check(action)
            return self._keep(step, action) if is_base else step(action)
        finally:
            self.depth -= 1

    def _keep(self, call: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        self.latest = call(*args, **kwargs)
        return self.latest

    def _check(self, action: Any) -> None:
        """Report the innermost env's action, which is not the one that was chosen, if it is forbidden."""
        base, chosen = self.layers[-1], self.given[0]
        if base.action_space != self.layers[0].action_space or self.latest is None:
            return
        # The wrapper at fault is the outermost that passed down something else than the chosen action.
        wrapper = self.layers[next(i for i, given in enumerate(self.given[1:]) if given != chosen)]
        heads, is_repeat = heads_of(base.action_space), self.given[-1][:1] == chosen
        # A wrapper may renumber the actions, and then only the env's own mask applies to the new one.
        mask_fn = self.mask_fn if is_repeat else None
        if source := next(find_sources(base, mask_fn, self.latest[0], self.latest[-1]), None):
            masks = source.read(heads, source.fetch())
        elif isinstance(wrapper, StickyAction):  # it keeps the numbering, so the outer mask applies
            masks = np.array([self.mask])
        else:
            return
        masks = apply_on_empty(heads, masks, "first")
        if heads.first_forbidden(masks, action, start_of(base.action_space)) is not None:
            did = "stepped the env again, with" if is_repeat else "changed the action, to"
            found = f"The wrapper {type(wrapper).__name__} {did} {action}, which the mask forbids."
            self.log.add("action-changed", found)
