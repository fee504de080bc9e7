"""The checks, a function each. ``when`` says which call led to the state: "after reset()", say."""

import hashlib
import itertools
import pickle
from collections import deque
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

import gymnasium as gym
import numpy as np

from masktut.checker.report import WARNINGS, Log
from masktut.errors import MaskError
from masktut.heads import MASKABLE, Heads, heads_of, is_old_gym, start_of
from masktut.limits import check_nesting
from masktut.masks.arrays import to_numpy
from masktut.masks.sources import KEY, MASK_FN, OBSERVATION, Source, holds_mask, other_method_hint
from masktut.sb3.spaces import action_space_problem, observation_problem, unmaskable_problem

# By the digest of an observation: the step at which it first came, and its mask then.
Seen: TypeAlias = dict[bytes, tuple[int, bytes | None]]
# With fewer trials than this, they may all have proved legal by chance.
_ENOUGH_TRIALS = 5


class Trial(NamedTuple):
    """An action that was played with one forbidden choice, to see whether the env takes it as illegal."""

    step: int
    observation: Any
    head: int  # the one with the forbidden choice
    choices: np.ndarray  # of all heads
    may_excuse: np.ndarray  # for each head, whether its choice may be why the env ignored the forbidden one
    legal: bool
    message: str  # of the finding, should there be one


def check_space(log: Log, space: gym.Space) -> Heads:
    """The action space can be masked, and sb3-contrib handles it."""
    if is_old_gym(space):
        raise log.fatal("old-api", f"The action space is a {type(space).__name__} of the old gym package.")
    if not isinstance(space, MASKABLE):
        raise log.fatal("unmaskable-space", *unmaskable_problem(space))
    if problem := action_space_problem(space):
        log.add("sb3-space", *problem)
    return heads_of(space)


def check_observation_space(log: Log, space: gym.Space) -> None:
    """The observation has a fixed size, as a policy of Stable-Baselines3 needs."""
    if problem := observation_problem(space):
        log.add("bad-observation", *problem)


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
            masks[source.name] = source.read(heads, fetched)[0]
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
        if _digest(mask) != key:
            log.add("mask-mutated", f"An array from {source} was changed in place after it was handed out.")
    recent.extend((source, mask, _digest(mask)) for source, mask in handed_out.items())


def check_not_empty(log: Log, heads: Heads, mask: np.ndarray, when: str) -> None:
    """Every head allows something."""
    filled = heads.allows_any(mask)
    if not filled.all():
        head = heads.label(int(filled.argmin()))
        raise log.fatal("empty-head", f"{log.source} allows nothing in {head} {when}, in a running episode.")


def check_follows_observation(
    log: Log, space: gym.Space, seen: Seen, observation: Any, mask: np.ndarray, when: str
) -> None:
    """An observation that was ``seen`` before has the mask that it had then."""
    if (key := _digest(observation)) is None:
        return
    # A wide mask is kept only as its digest, or memory would grow with steps times choices.
    bits, wide = np.packbits(mask), len(mask) > 2**13
    kept = _digest(bits) if wide else bits.tobytes()
    first_step, first = seen.setdefault(key, (log.step, kept))
    if first != kept:
        where = ""
        if first and not wide:
            differs = np.unpackbits(np.frombuffer(first, np.uint8) ^ bits)
            where = f" on {name_choices(space, differs)}"
        found = f"The observation {when} is the same as at step {first_step}, but the mask differs{where}."
        log.add("mask-varies", found)


def check_forbidden_is_illegal(log: Log, trials: list[Trial]) -> None:
    """No forbidden choice proved legal, except where the env was ignoring its head."""
    suspects = []
    for head in {trial.head for trial in trials if trial.legal}:
        suspects += _legal_though_not_ignored(head, [trial for trial in trials if trial.head == head])
    if first := min(suspects, key=lambda trial: trial.step, default=None):
        with log.about_step(first.step, first.observation):
            log.add("forbidden-is-legal", first.message)


def _legal_though_not_ignored(head: int, trials: list[Trial]) -> list[Trial]:
    """The trials of one head that proved legal, less those that the choice in one other head explains.

    An env may ignore the head "which recipe" when the head "which tank" is "none". Then every trial with
    "none" is legal, and the others are not. The mask is right, since it must hold for every tank.
    """
    legal = np.array([trial.legal for trial in trials])
    unexplained = legal
    if not legal.all():
        choices = np.array([trial.choices for trial in trials])
        may_excuse = np.array([trial.may_excuse for trial in trials])
        for other in np.delete(np.arange(choices.shape[1]), head):
            chosen = choices[:, other]
            # For each choice of the other head: were there enough trials with it, and none illegal?
            always_legal = (np.bincount(chosen, ~legal) == 0) & (np.bincount(chosen) >= _ENOUGH_TRIALS)
            explains = always_legal & (np.bincount(chosen, may_excuse[:, other]) > 0)
            unexplained = min(unexplained, legal & ~explains[chosen], key=np.count_nonzero)
    return [trials[i] for i in np.flatnonzero(unexplained)]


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
    names = []
    for position in positions[:4]:
        head = heads.head_at(position)
        names.append(
            f"choice {position - heads.starts[head]}" + (f" of {heads.label(head)}" if heads.shape else "")
        )
    if np.any(start_of(space)):
        names[0] += " (counting from 0, not from start)"
    return ", ".join(names) + (f" and {len(positions) - 4:,} more" if len(positions) > 4 else "")


def _unreadable(log: Log, code: str, in_use: bool, message: str) -> None:
    if in_use:
        raise log.fatal(code, message)
    log.add("unreadable-spare", message)


def _digest(value: Any) -> bytes | None:
    """A short key that only equal values share, however they are nested. None if they cannot be compared."""
    try:
        check_nesting(value, "value")
        return _hash(value)
    except (ValueError, TypeError, AttributeError, RecursionError, pickle.PicklingError):
        return None


def _hash(value: Any) -> bytes:
    if isinstance(value, Mapping):
        content = b"dict" + _hash(sorted(value.items(), key=lambda item: repr(item[0])))
    elif isinstance(value, tuple | list):
        content = b"list" + b"".join(map(_hash, value))
    elif (array := np.asarray(to_numpy(value))).dtype != object:
        content = str(array.shape).encode() + array.tobytes()
    elif array.ndim:
        content = _hash(array.tolist())
    elif value is None or type(value).__eq__ is not object.__eq__:
        content = pickle.dumps(value)  # not its repr, which may leave out what differs
    else:
        raise TypeError("an object with no __eq__ may have changed, or be a new one at an old address")
    return hashlib.blake2b(content, digest_size=16).digest()
