"""The checks, a function each. ``when`` says which call led to the state: "after reset()", say."""

import itertools
from collections import deque
from typing import Any, TypeAlias

import gymnasium as gym
import numpy as np

from masktut.checker.digest import digest
from masktut.checker.findings import WARNINGS, Log
from masktut.errors import MaskError
from masktut.heads import MASKABLE, Heads, heads_of, is_old_gym
from masktut.masks.sources import KEY, MASK_FN, OBSERVATION, Source, holds_mask, other_method_hint
from masktut.sb3.spaces import sb3_objection, unmaskable, unsized_observation

# By the digest of an observation: the step at which it first came, and its mask then.
Seen: TypeAlias = dict[bytes, tuple[int, bytes | None]]


def check_space(log: Log, space: gym.Space) -> Heads:
    """The action space can be masked, and sb3-contrib handles it."""
    if is_old_gym(space):
        raise log.fatal("old-api", f"The action space is a {type(space).__name__} of the old gym package.")
    if not isinstance(space, MASKABLE):
        raise log.fatal("unmaskable-space", *unmaskable(space))
    if objection := sb3_objection(space):
        log.add("sb3-space", *objection)
    return heads_of(space)


def check_observation_space(log: Log, space: gym.Space) -> None:
    """The observation has a fixed size, as a policy of Stable-Baselines3 needs."""
    if objection := unsized_observation(space):
        log.add("bad-observation", *objection)


def check_has_mask(log: Log, env: gym.Env, sources: list[Source], when: str) -> None:
    """There is a mask that training would find."""
    if not sources:
        found = f'There is no action_masks(), and no "{KEY}" in the info or the observation {when}.'
        raise log.fatal("no-mask", found + other_method_hint(env))


def check_mask_is_declared(log: Log, space: gym.Space, observation: Any, in_use: Source) -> None:
    """An observation with a mask in it has a space to match, or a VecEnv would drop the mask or fail."""
    if not holds_mask(observation):
        return
    if not isinstance(space, gym.spaces.Dict) or (in_use.name == OBSERVATION and KEY not in space.spaces):
        found = f'The observation is a dict with an "{KEY}", but observation_space is {space!s:.80}.'
        log.add(
            "bad-observation", found, "Declare a Dict with that key, or wrap the env in MaskInObservation."
        )


def check_readable(
    log: Log, heads: Heads, sources: list[Source], when: str
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Each source gives a sound mask. Return them by source: as they were handed out, and as flat copies."""
    handed_out, masks = {}, {}
    for source in sources:
        in_use = source is sources[0]
        try:
            fetched = source.fetch()
        except Exception as error:
            _unreadable(log, "mask-raises", in_use, f"{source.name} raised {describe(error)} {when}.")
            continue
        if in_use:
            log.source = source.name
        try:
            masks[source.name] = source.read(heads, fetched, 1)[0]
            handed_out[source.name] = fetched
        except MaskError as error:
            _unreadable(log, "bad-mask", in_use, f"From {source.name} {when}: {error}")
    return handed_out, masks


def check_sources_agree(log: Log, space: gym.Space, masks: dict[str, np.ndarray], when: str) -> None:
    """The env's own copies of the mask are equal. A mask_fn is there to replace them, so it may differ."""
    for first, second in itertools.pairwise(source for source in masks if source != MASK_FN):
        if (differs := masks[first] != masks[second]).any():
            log.add(
                "sources-disagree", f"{first} and {second} differ on {name_choices(space, differs)} {when}."
            )


def check_mask_fn_not_wider(log: Log, space: gym.Space, masks: dict[str, np.ndarray], when: str) -> None:
    """A mask_fn allows nothing that the env's own mask forbids."""
    first, *others = masks
    if first == MASK_FN and others and (extra := masks[first] & ~masks[others[0]]).any():
        log.add(
            "mask-fn-wider", f"mask_fn allows {name_choices(space, extra)} {when}, but {others[0]} does not."
        )


def check_not_mutated(
    log: Log, recent: deque[tuple[str, Any, bytes | None]], handed_out: dict[str, Any]
) -> None:
    """The ``recent`` masks still have the digests that they came with. The new ones join them."""
    for source, mask, key in recent:
        if digest(mask) != key:
            log.add("mask-mutated", f"An array from {source} was changed in place after it was handed out.")
    recent.extend((source, mask, digest(mask)) for source, mask in handed_out.items())


def check_not_empty(log: Log, heads: Heads, mask: np.ndarray, when: str) -> None:
    """Every head allows something."""
    filled = heads.filled(mask)
    if not filled.all():
        head = heads.label(int(filled.argmin()))
        raise log.fatal("empty-head", f"{log.source} allows nothing in {head} {when}, in a running episode.")


def check_follows_observation(
    log: Log, space: gym.Space, seen: Seen, observation: Any, mask: np.ndarray, when: str
) -> None:
    """An observation that was ``seen`` before has the mask that it had then."""
    if (key := digest(observation)) is None:
        return
    # A wide mask is kept only as its digest, or memory would grow with steps times choices.
    bits, wide = np.packbits(mask), len(mask) > 2**13
    kept = digest(bits) if wide else bits.tobytes()
    first_step, first = seen.setdefault(key, (log.step, kept))
    if first != kept:
        where = ""
        if first and not wide:
            differs = np.unpackbits(np.frombuffer(first, np.uint8) ^ bits)
            where = f" on {name_choices(space, differs)}"
        found = f"The observation {when} is the same as at step {first_step}, but the mask differs{where}."
        log.add("mask-varies", found)


def check_coverage(log: Log, space: gym.Space, ever_allowed: np.ndarray, always_allowed: np.ndarray) -> None:
    """Over the whole play, each choice was allowed at some time, and some choice was forbidden."""
    fix = ""
    if isinstance(space, gym.spaces.MultiBinary):
        fix = (
            'Choice 0 is off and 1 is on. With one flag per bit, 1 is read as "may be on". If you mean '
            f'Gymnasium\'s "forced on", return from_gymnasium(space, mask). {WARNINGS["never-allowed"]}'
        )
    if not ever_allowed.all():
        found = f"In {log.step:,} steps no mask allowed {name_choices(space, ~ever_allowed)}."
        log.add("never-allowed", found, fix)
    if always_allowed.all():
        log.add("never-forbids", f"In {log.step:,} steps no mask forbade anything.")


def describe(error: Exception) -> str:
    """An error with its notes, which its repr leaves out."""
    return " ".join([repr(error), *(f"({note})" for note in getattr(error, "__notes__", ()))])


def name_choices(space: gym.Space, flags: np.ndarray) -> str:
    """The first few flagged choices, in words."""
    heads, positions = heads_of(space), np.flatnonzero(flags)
    names = [heads.name_choice(position) for position in positions[:4]]
    if np.any(getattr(space, "start", 0)):
        names[0] += " (counting from 0, not from start)"
    return ", ".join(names) + (f" and {len(positions) - 4:,} more" if len(positions) > 4 else "")


def _unreadable(log: Log, code: str, in_use: bool, message: str) -> None:
    if in_use:
        raise log.fatal(code, message)
    log.add("unreadable-spare", message)
