"""Play an env under a ``head_mask``, which gives each head's mask from the choices before it."""

import contextlib
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector.utils import concatenate, create_empty_array

from masktut.checker import checks
from masktut.checker.findings import Log
from masktut.checker.player import Illegal, Player
from masktut.errors import EmptyMaskError, MaskError
from masktut.masks.head_rule import DEAD_END_FIX, HeadMask, next_head_mask
from masktut.masks.sources import find_sources_of_one
from masktut.sampling import sample

# After this many states, they are put to the rule again together, and each gets this many more paths.
_STATES, _PATHS = 16, 16


class HeadByHeadPlayer(Player):
    """A state's mask is that of each head along one random path, and that path is the action."""

    mask_is_for_every_action = False

    def __init__(self, env: gym.Env, head_mask: HeadMask, illegal: Illegal | None, log: Log) -> None:
        super().__init__(env, None, "raise", illegal, log)
        self.head_mask, log.source = head_mask, "head_mask"
        self.states: list[tuple[int, Any, np.ndarray, np.ndarray]] = []  # step, observation, path and mask
        self.forced = np.zeros(self.heads.width, dtype=int)  # how often each choice was the only one

    def play(self, steps: int, ignored: set[str]) -> None:
        super().play(steps, ignored)
        if self.states:
            self.look_back()

    def check_state(self, observation: Any, info: Any, when: str) -> np.ndarray:
        if len(self.states) == _STATES:
            self.look_back()
        self.observation = self.log.observation
        (self.path,), (mask,) = self.walk([self.observation])
        self.states.append((self.log.step, self.observation, self.path, mask))
        self.forced += mask & np.repeat(self.count_allowed(mask) == 1, self.heads.sizes)
        # The env's own mask may be a table of whole actions, which only the rule knows how to read.
        for source in find_sources_of_one(self.env, None, observation, info):
            with contextlib.suppress(MaskError):
                own = source.read(self.heads, source.fetch(), 1)[0]
                self.check_not_wider(mask, own, f"{when}, but {source.name} does not")
        return mask

    def check_not_wider(self, mask: np.ndarray, own: np.ndarray, but: str) -> None:
        if (extra := mask & ~own & np.repeat(self.heads.filled(own), self.heads.sizes)).any():
            found = f"head_mask allows {self.name(int(extra.argmax()))} {but}."
            self.log.add(
                "mask-fn-wider", found, "Forbid that in the rule, or put the mask in the observation."
            )

    def look_back(self) -> None:
        """Ask for the latest states' masks again, as the update would. Then try other paths from them."""
        (steps, observations, paths, masks), self.states = zip(*self.states, strict=True), []
        batch, paths = self.batch(observations), np.array(paths)
        for head, first in enumerate(np.split(np.array(masks), self.heads.starts[1:], axis=1)):
            try:
                again = next_head_mask(self.heads, self.head_mask, batch, paths[:, :head])
                if np.array_equal(again, first):
                    continue
                fault = "gave other flags"
            except Exception as error:
                fault = "allowed nothing" if isinstance(error, EmptyMaskError) else f"failed with {error!r}"
            found = (
                f"Asked again about {len(paths)} earlier states at once, head_mask {fault} for head {head}."
            )
            raise self.log.fatal("head-mask-varies", found)
        for step, observation in zip(steps, observations, strict=True):
            with self.log.back_at(step, observation):
                self.walk([observation] * _PATHS)

    def walk(self, observations: Any) -> tuple[np.ndarray, np.ndarray]:
        """Draw a whole path for each observation. Return the paths, and the flat masks along them."""
        batch, masks = self.batch(observations), []
        paths = np.empty((len(observations), 0), dtype=int)
        for size in self.heads.sizes:
            masks.append(self.ask(batch, paths))
            paths = np.column_stack([paths, sample(int(size), masks[-1], rng=self.rng)])
        flat = np.hstack(masks)
        self.ever_allowed |= flat.any(axis=0)
        self.always_allowed &= flat.all(axis=0)
        return paths, flat

    def ask(self, batch: Any, earlier: np.ndarray) -> np.ndarray:
        try:
            return next_head_mask(self.heads, self.head_mask, batch, earlier)
        except EmptyMaskError as error:
            raise self.log.fatal(
                "empty-head", str(error).partition(DEAD_END_FIX)[0].strip(), DEAD_END_FIX
            ) from error
        except MaskError as error:
            raise self.log.fatal("bad-mask", str(error)) from error
        except Exception as error:
            raise self.log.fatal("mask-raises", f"head_mask raised {checks.describe(error)}.") from error

    def batch(self, observations: Any) -> Any:
        space = self.env.observation_space
        empty: Any = create_empty_array(space, len(observations))
        return concatenate(space, observations, empty)

    def free_heads(self, mask: np.ndarray) -> np.ndarray:
        # A rule sees the earlier choices, so none of them excuses it for forbidding a legal one.
        return np.zeros(len(self.heads.sizes), dtype=bool)

    def heads_in_use(self, mask: np.ndarray) -> np.ndarray:
        # An unused head is held to a placeholder: choice 0, or the one that it is most often held to.
        # A bit that is held, though, is the only kind that has anything forbidden.
        usual = [counts.argmax() for counts in np.split(self.forced, self.heads.starts[1:])]
        return (self.count_allowed(mask) > 1) | ((self.path != 0) & (self.path != usual)) | self.heads.binary

    def allowed_action(self, mask: np.ndarray) -> Any:
        return self.as_action(self.path)

    def action_with(self, position: int, mask: np.ndarray) -> Any:
        head, path, batch = self.heads.head_at(position), self.path.copy(), self.batch([self.observation])
        path[head] = position - self.heads.starts[head]
        # The rule need not work after a choice that it forbids. If it does not, the old choices stay.
        with contextlib.suppress(Exception):
            for later in range(head + 1, len(path)):
                (flags,) = next_head_mask(self.heads, self.head_mask, batch, path[None, :later])
                path[later] = sample(len(flags), flags, rng=self.rng)
        return self.as_action(path)

    def as_action(self, path: np.ndarray) -> Any:
        action = path.reshape(self.heads.shape) + getattr(self.space, "start", 0)
        return np.asarray(action, dtype=self.space.dtype)[()]

    def name(self, position: int) -> str:
        earlier = self.path[: self.heads.head_at(position)].tolist()
        return super().name(position) + (f" after the choices {earlier}" if earlier else "")
