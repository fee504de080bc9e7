"""Play an env, and run the checks on each state."""

import copy
import math
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeAlias

import gymnasium as gym
import numpy as np

from masktut.checker import calls, checks
from masktut.checker.action_trace import ActionTrace
from masktut.checker.findings import CannotPlayOn, Log
from masktut.checker.tries import Try, first_wrongly_forbidden
from masktut.errors import ForbiddenActionError
from masktut.heads import OnEmpty, resolve_empty
from masktut.masks.sources import MaskFn, find_sources_of_one
from masktut.sampling import sample

Illegal: TypeAlias = Callable[[Any, Any, bool, bool, dict[str, Any]], Any]
_KEPT = 32  # how many tries that proved legal keep their observation, which may be large


class Player:
    """One run of `check_masks`."""

    mask_is_for_every_action = True

    def __init__(
        self, env: gym.Env, mask_fn: MaskFn | None, on_empty: OnEmpty, illegal: Illegal | None, log: Log
    ) -> None:
        self.env, self.mask_fn, self.on_empty, self.illegal, self.log = env, mask_fn, on_empty, illegal, log
        self.space = env.action_space
        self.heads = checks.check_space(log, self.space)
        checks.check_observation_space(log, env.observation_space)
        self.trace = ActionTrace(env, mask_fn, log)
        self.rng = np.random.default_rng([log.seed, 1])  # not the env's own stream, which `seed` alone gives
        self.seen: checks.Seen = {}
        self.recent: deque[tuple[str, Any, bytes | None]] = deque(maxlen=8)
        self.ever_allowed = np.zeros(self.heads.width, dtype=bool)
        self.always_allowed = np.ones(self.heads.width, dtype=bool)
        self.tried = np.zeros(self.heads.width, dtype=bool)  # as forbidden choices
        self.tries: list[Try] = []
        self.slips: Counter[str] = Counter()  # allowed actions that proved illegal, by when

    def play(self, steps: int, ignored: set[str]) -> None:
        log = self.log
        while log.step < steps and log.episodes < steps:
            try:
                with self.trace:
                    self.play_episode(steps, forbidden_at=self.when_to_try_forbidden(steps))
            except CannotPlayOn as stop:
                if stop.code not in ignored:
                    self.sum_up()
                    raise
        self.sum_up()
        if log.step:
            log.observation = None
            checks.check_coverage(log, self.space, self.ever_allowed, self.always_allowed)

    def sum_up(self) -> None:
        """Report what only all the actions together can show."""
        log = self.log
        if first := log.findings.get("allowed-is-illegal"):
            count = (
                f"That was so for {self.slips.total():,} of {log.step - len(self.tries):,} allowed actions"
            )
            only = ", each just after reset()" * (set(self.slips) == {"after reset()"})
            log.findings[first.code] = replace(first, message=f"{first.message} {count}{only}.")
        if suspect := first_wrongly_forbidden(self.tries):
            with log.back_at(suspect.step, suspect.observation):
                log.add("forbidden-is-legal", suspect.message)

    def when_to_try_forbidden(self, steps: int) -> float:
        """The step from which this episode plays a forbidden choice, as soon as there is one."""
        if self.illegal is None:
            return math.inf
        # The first half is left whole, to reach late states. After that most episodes are short, to make many
        # tries, and the long tail makes some in late states too.
        return max(steps // 2, self.log.step + int(2 * self.rng.pareto(1)))

    def play_episode(self, steps: int, forbidden_at: float) -> None:
        log, when = self.log, "after reset()"
        self.trace.expect(None)
        observation, info = calls.reset(log, self.env)
        while log.step < steps:
            log.observation = copy.deepcopy(observation)
            mask = self.check_state(observation, info, when)
            if log.step >= forbidden_at and self.play_forbidden(mask, when):
                return
            result = self.play_allowed(mask, when)
            if result is None:
                return
            observation, _, terminated, truncated, info = result
            if terminated or truncated:
                return
            when = "after step()"

    def check_state(self, observation: Any, info: Any, when: str) -> np.ndarray:
        """Check the masks of a running state, and return the one that training would use."""
        log, sources = self.log, list(find_sources_of_one(self.env, self.mask_fn, observation, info))
        checks.check_has_mask(log, self.env, sources, when)
        checks.check_mask_is_declared(log, self.env.observation_space, observation, sources[0])
        handed_out, masks = checks.check_readable(log, self.heads, sources, when)
        mask = masks[sources[0].name]
        checks.check_sources_agree(log, self.space, masks, when)
        checks.check_mask_fn_not_wider(log, self.space, masks, when)
        checks.check_not_mutated(log, self.recent, handed_out)
        if self.on_empty == "raise":
            checks.check_not_empty(log, self.heads, mask, when)
        checks.check_follows_observation(log, self.space, self.seen, observation, mask, when)
        self.ever_allowed |= resolve_empty(self.heads, mask, "first")
        self.always_allowed &= mask
        return mask

    def play_allowed(self, mask: np.ndarray, when: str) -> tuple[Any, ...] | None:
        """Play a random allowed action. Return what the step did, or None if it raised."""
        log, action = self.log, self.allowed_action(mask)
        self.trace.expect(mask if self.mask_is_for_every_action else None)
        result = calls.step(log, self.env, action, self.trace)
        if isinstance(result, Exception):
            found = f"The mask allows action {action}, but step() raised {checks.describe(result)}."
            if self.illegal is None:
                raise log.fatal("allowed-action-raises", found) from result
            self.note_slip(found, when)
        elif self.illegal and self.illegal(*result):
            self.note_slip(f"The mask {when} allows action {action}, but it proved illegal.", when)
        log.step += 1
        return None if isinstance(result, Exception) else result

    def note_slip(self, found: str, when: str) -> None:
        self.log.add("allowed-is-illegal", found)
        self.slips[when] += 1

    def play_forbidden(self, mask: np.ndarray, when: str) -> bool:
        """Play one forbidden choice, with allowed ones in the other heads. Return whether there was one."""
        log, heads = self.log, self.heads
        # The env ignores a head that goes unused, so any choice there would prove legal.
        forbidden = ~mask & np.repeat(self.heads_in_use(mask), heads.sizes)
        if not forbidden.any():
            return False
        untried = forbidden & ~self.tried
        position = int(self.rng.choice(np.flatnonzero(untried if untried.any() else forbidden)))
        self.tried[position] = True
        action = self.action_with(position, mask)
        choices = np.ravel(action - getattr(self.space, "start", 0)).astype(int)
        whole = f", in the action {action}" * (len(choices) > 1)
        found = f"The mask {when} forbids {self.name(position)}, but it proved legal{whole}."
        self.trace.expect(None)
        result = calls.step(log, self.env, action, self.trace)
        log.forbidden_tested &= not isinstance(result, ForbiddenActionError)
        legal = not isinstance(result, Exception) and self.illegal is not None and not self.illegal(*result)
        kept = log.observation if legal and sum(each.legal for each in self.tries) < _KEPT else None
        self.tries.append(
            Try(log.step, kept, heads.head_at(position), choices, self.free_heads(mask), legal, found)
        )
        log.step += 1
        return True

    def count_allowed(self, mask: np.ndarray) -> np.ndarray:
        return np.add.reduceat(mask.astype(int), self.heads.starts)

    def free_heads(self, mask: np.ndarray) -> np.ndarray:
        """The heads whose choice may be what makes the env ignore another head."""
        return self.count_allowed(mask) > 1

    def heads_in_use(self, mask: np.ndarray) -> np.ndarray:
        if self.on_empty == "raise":
            return self.heads.filled(mask)
        # A wrapper may have given an empty head its first choice already.
        others = mask.copy()
        others[self.heads.starts] = False
        return self.heads.filled(others)

    def allowed_action(self, mask: np.ndarray) -> Any:
        return sample(self.space, mask, rng=self.rng)

    def action_with(self, position: int, mask: np.ndarray) -> Any:
        """An action with the choice at this position of the mask, and allowed ones in the other heads."""
        heads = self.heads
        in_head = np.repeat(np.arange(len(heads.sizes)) == heads.head_at(position), heads.sizes)
        return sample(self.space, np.where(in_head, np.arange(heads.width) == position, mask), rng=self.rng)

    def name(self, position: int) -> str:
        return checks.name_choices(self.space, np.arange(self.heads.width) == position)
