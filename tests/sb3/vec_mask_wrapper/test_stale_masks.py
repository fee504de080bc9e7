"""After set_attr, env_method or a step that failed, a mask is the env's own or is refused."""

import collections
import math
import threading
from functools import partial
from types import SimpleNamespace
from typing import ClassVar
from unittest.mock import Mock

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule
from numpy.testing import assert_array_equal
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3.common import vec_env as v
from stable_baselines3.common.env_util import make_vec_env

from masktut import ForbiddenActionError, MaskError, MaskInObservation, VecMaskWrapper, taxi
from tests.tiny_envs import Dial, DialWithMethod


class Asking(VecMaskWrapper):
    def action_masks(self):
        return np.stack(self.venv.env_method("legal"))


class FromObservations(VecMaskWrapper):
    def action_masks(self):
        return np.eye(5)[self.observations]


# The env, the wrapper, and what happens once the state has changed.
SOURCES = {
    "method": (DialWithMethod, VecMaskWrapper, None),
    "subclass": (Dial, Asking, None),
    "two wrappers": (DialWithMethod, lambda venv: VecMaskWrapper(VecMaskWrapper(venv)), None),
    "info": (Dial, VecMaskWrapper, MaskError),
    "info, two wrappers": (Dial, lambda venv: VecMaskWrapper(VecMaskWrapper(venv)), MaskError),
    "mask_fn": (Dial, partial(VecMaskWrapper, mask_fn=lambda states: np.eye(5)[states]), MaskError),
    "subclass of observations": (Dial, FromObservations, MaskError),
    "in the observation": (
        lambda length=3: MaskInObservation(Dial(length), on_forbidden="allow"),
        VecMaskWrapper,
        MaskError,
    ),
}
STATES, INDICES = st.integers(0, 4), st.sampled_from([None, 0, 2, [0, 1]])


class Driver(RuleBasedStateMachine):
    @initialize(source=st.sampled_from(list(SOURCES)), seed=STATES)
    def build(self, source, seed):
        make, wrap, self.refusal = SOURCES[source]
        self.venv = v.DummyVecEnv([partial(make, length) for length in (1, 2, 5)])
        self.env = v.VecMonitor(wrap(self.venv))
        self.env.seed(seed)
        self.reset()

    def own_masks(self):
        return np.stack([env.unwrapped.legal() for env in self.venv.envs])

    @rule()
    def reset(self):
        self.env.reset()
        self.touched = False

    @rule()
    def step(self):
        self.the_masks_are_the_envs_own_or_refused()
        self.env.step(self.own_masks().argmax(axis=1))
        self.touched = False

    @rule(state=STATES, indices=INDICES)
    def set_attr(self, state, indices):
        self.env.set_attr("state", state, indices)
        self.touched = True

    @rule(state=STATES, indices=INDICES)
    def env_method(self, state, indices):
        self.env.env_method("turn", state, indices=indices)
        self.touched = True

    @rule(indices=INDICES)
    def reset_some(self, indices):
        self.env.env_method("reset", indices=indices)
        self.touched = True

    @rule(state=STATES, indices=INDICES)
    def env_method_with_a_result(self, state, indices):
        self.env.env_method("turn_and_look", state, indices=indices)
        self.touched = True

    @rule(indices=INDICES)
    def ask_a_question(self, indices):
        self.env.env_method("legal", indices=indices)

    @rule()  # not an invariant, so that changes also come before any mask is cached
    def the_masks_are_the_envs_own_or_refused(self):
        try:
            masks = get_action_masks(self.env)
        except MaskError:
            assert self.touched and self.refusal
        else:
            assert_array_equal(masks, self.own_masks())


TestDriver = Driver.TestCase
TestDriver.settings = settings(max_examples=250, stateful_step_count=30)


def started(venv, **options):
    env = VecMaskWrapper(venv, **options)
    env.seed(0)
    env.reset()
    env.action_masks()
    return env


@pytest.mark.parametrize(
    ("wrapper", "mask_fn"), [(None, None), (MaskInObservation, None), (None, taxi.action_mask)]
)
def test_a_call_that_changes_nothing_leaves_the_mask_usable(tmp_path, wrapper, mask_fn):
    env = started(
        make_vec_env("Taxi-v4", 2, monitor_dir=str(tmp_path), wrapper_class=wrapper), mask_fn=mask_fn
    )
    for call in (("get_episode_rewards",), ("get_wrapper_attr", "s"), ("render",), ("action_mask", 1)):
        assert len(env.env_method(*call, indices=iter([0, 1]))) == 2
    env.env_method("reset", indices=[])
    assert_array_equal(env.action_masks(), taxi.action_mask(env.get_attr("s")))


class Slotted:
    __slots__ = ("count",)


class Hiding(Dial, gym.utils.EzPickle):
    """Keeps state in many places. A plain pickle of it holds none of them."""

    shared: ClassVar = [0]

    def __init__(self):
        Dial.__init__(self)
        gym.utils.EzPickle.__init__(self)
        self.queue, self.table, self.slotted = collections.deque([1, 2]), np.zeros(2 * 10**6, bool), Slotted()
        self.game = SimpleNamespace(board=[[[[[np.zeros(2)]]]]], score=math.nan, env=self)
        hidden = []
        self.remember = lambda: hidden.append(1)

    def run(self, change):
        change(self)
        return "done"


CHANGES = {
    "a deque": lambda env: env.queue.rotate(),
    "deep inside": lambda env: env.game.board[0][0][0][0][0].fill(1),
    "a large array": lambda env: env.table.put(-1, True),
    "a slot": lambda env: setattr(env.slotted, "count", 1),
    "a closure": lambda env: env.remember(),
    "its class": lambda env: env.shared.append(1),
    "its generator": lambda env: env.np_random.random(),
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_a_change_is_seen_wherever_the_env_keeps_it(change):
    env = started(v.DummyVecEnv([Hiding]))
    env.env_method("run", id)
    assert_array_equal(env.action_masks(), env.env_method("legal"))
    env.env_method("run", change)
    with pytest.raises(MaskError, match=r"before env_method\('run'\)"):
        env.action_masks()


def test_what_cannot_be_compared_counts_as_changed():
    env = started(v.DummyVecEnv([Dial]))
    env.unwrapped.set_attr("simulator", threading.Lock())
    env.env_method("legal")
    with pytest.raises(MaskError, match="may have changed the env"):
        env.action_masks()


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("call", ["step", "reset"])
def test_after_an_interruption_in_the_second_env_no_mask_is_from_before_it(source, call):
    make, wrap, refusal = SOURCES[source]
    env = wrap(v.DummyVecEnv([make] * 2))
    env.seed(0)
    env.reset()
    first, second = (each.unwrapped for each in env.unwrapped.envs)
    before = get_action_masks(env)
    setattr(second, call, Mock(side_effect=KeyboardInterrupt))
    with pytest.raises(KeyboardInterrupt):
        env.step(before.argmax(axis=1)) if call == "step" else env.reset()
    assert first.state != before[0].argmax()
    if refusal:
        with pytest.raises(MaskError, match="raised or was interrupted"):
            get_action_masks(env)
    else:
        assert_array_equal(get_action_masks(env), [first.legal(), second.legal()])
    delattr(second, call)
    env.reset()
    assert_array_equal(get_action_masks(env), [first.legal(), second.legal()])


def test_a_caller_that_never_asks_cannot_hide_behind_a_call_at_every_step():
    env = started(v.DummyVecEnv([Dial]))
    env.set_attr("state", 1)
    assert env.step(np.array([1]))[1] == 1
    env.set_attr("length", 9)
    with pytest.raises(MaskError, match=r"before set_attr\('length'\)"):
        env.step(np.array([0]))


@pytest.mark.parametrize("make", [Dial, DialWithMethod])
def test_a_question_between_steps_does_not_hide_a_forbidden_action(make):
    env = started(v.DummyVecEnv([make]))
    (legal,) = env.env_method("legal")
    with pytest.raises(ForbiddenActionError, match="which its mask forbids"):
        env.step(np.array([legal.argmin()]))


def test_the_refusal_names_the_call_and_a_way_round_it_that_works():
    env = started(v.DummyVecEnv([Dial] * 2))
    env.unwrapped.set_attr("length", 9)
    assert_array_equal(env.action_masks(), env.env_method("legal"))
    env.set_attr("length", 10)
    with pytest.raises(MaskError, match=r"before set_attr\('length'\).*venv.unwrapped"):
        env.action_masks()


def test_in_other_processes_every_call_counts_as_a_change():
    env = started(v.SubprocVecEnv([Dial]))
    try:
        for call in (("turn", 1), ("turn_and_look", 1), ("legal",)):
            env.env_method(*call)
            with pytest.raises(MaskError, match=r"venv\.unwrapped.*action_masks\(\)"):
                env.action_masks()
            env.step(np.array([1]))
            assert_array_equal(env.action_masks(), env.unwrapped.env_method("legal"))
    finally:
        env.close()


def test_asking_while_a_step_is_under_way_is_refused_and_the_step_completes():
    env = started(v.SubprocVecEnv([DialWithMethod]))
    try:
        env.step_async(env.action_masks().argmax(axis=1))
        with pytest.raises(MaskError, match="step is under way"):
            env.action_masks()
        observations, rewards, *_ = env.step_wait()
        assert (rewards[0], observations[0]) == (1, env.action_masks().argmax())
    finally:
        env.close()


def test_a_subclass_that_asks_its_base_outside_action_masks_is_refused_too():
    class Peeking(VecMaskWrapper):
        def peek(self):
            return super().action_masks()

    env = Peeking(v.DummyVecEnv([Dial]))
    with pytest.raises(MaskError, match="before the first observation"):
        env.peek()
    env.reset()
    env.set_attr("state", 3)
    with pytest.raises(MaskError, match="is from before set_attr"):
        env.peek()
    env.reset()
    env.step_async(env.peek().argmax(axis=1))
    with pytest.raises(MaskError, match="a step is under way"):
        env.peek()


@pytest.mark.parametrize("kind", [v.DummyVecEnv, partial(v.SubprocVecEnv, start_method="fork")])
def test_an_override_may_call_a_getter_after_it_has_read_the_mask(kind):
    class Both(VecMaskWrapper):
        def action_masks(self):
            masks = super().action_masks() & np.eye(5, dtype=bool)[self.observations]
            return masks & np.stack(self.env_method("legal"))

    env = Both(kind([Dial]))
    states = env.reset()
    for _ in range(4):
        assert_array_equal(get_action_masks(env), np.eye(5)[states])
        states = env.step(states)[0]
    env.close()


def test_a_getter_leaves_the_observations_of_a_subclass_usable():
    class Both(VecMaskWrapper):
        def action_masks(self):
            masks = super().action_masks() & np.stack(self.env_method("legal"))
            return masks & np.eye(5, dtype=bool)[self.observations]

    env = Both(v.DummyVecEnv([DialWithMethod]))
    states = env.reset()
    assert_array_equal(get_action_masks(env), np.eye(5)[states])


def test_the_masks_follow_a_subclass_that_edits_the_observations_but_not_a_caller():
    class Shifted(VecMaskWrapper):
        def reset(self):
            states = super().reset()
            states += 10
            return states

    env = Shifted(v.DummyVecEnv([Dial]), lambda states: np.eye(5)[states - 10])
    env.reset()[:] = 0
    assert_array_equal(env.action_masks(), env.unwrapped.env_method("legal"))
