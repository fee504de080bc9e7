"""`check_masks` on envs as people write and wrap them."""

import copy
import pickle
import re
import tracemalloc

import gymnasium as gym
import numpy as np
import pytest
import sb3_contrib.common.wrappers
from gymnasium import spaces
from gymnasium.wrappers import MaxAndSkipObservation, StickyAction, TransformAction, TransformObservation
from stable_baselines3.common.vec_env import DummyVecEnv

from masktut import MaskError, MaskInObservation, TurnBasedEnv, VecMaskWrapper, check_masks
from tests.checker.test_player import Lenient, Stale, codes, in_observation
from tests.dependent import Shop, only_new
from tests.envs.test_turn_based_games import make
from tests.tiny_envs import Dial, Strict, WithInfo, WithMethod


def by_raising(*results):
    return False


def unpaid(observation, reward, *rest):
    return reward == 0


def test_a_mask_that_is_only_in_the_observation_is_checked_like_any_other():
    report = check_masks(in_observation(Strict(), np.copy), illegal=by_raising)
    assert (report.findings, report.source) == ([], 'obs["action_mask"]')
    assert "allowed-action-raises" in codes(check_masks(in_observation(Strict(), np.ones_like)))


def test_a_mask_in_an_observation_that_does_not_declare_it_is_named():
    env = TransformObservation(
        Strict(), lambda flags: {"observation": flags, "action_mask": flags}, Strict().observation_space
    )
    (finding,) = check_masks(env).findings
    assert finding.code == "bad-observation" and "observation_space is Box" in finding.message
    assert check_masks(MaskInObservation(env)).findings == []


def test_a_graph_observation_is_an_error_that_names_it():
    graph = spaces.Graph(spaces.Box(0, 1, (2,)), None)
    env = TransformObservation(WithInfo(), lambda _: graph.sample(), graph)
    for each in (env, MaskInObservation(env)):
        report = check_masks(each, steps=50)
        assert not report.ok and re.search(r"Graph space.*Box arrays", str(report), re.DOTALL)


def test_a_method_with_another_name_is_named_with_a_line_that_connects_it():
    class Renamed(Strict):
        def valid_action_mask(self):
            return self.legal.copy()

    (finding,) = check_masks(Renamed()).findings
    line = re.search(r"sb3_contrib.*valid_action_mask\(\)\)", finding.message)[0]
    assert check_masks(eval(line, {"sb3_contrib": sb3_contrib, "env": Renamed()})).findings == []
    batched = VecMaskWrapper(DummyVecEnv([Renamed]))
    batched.reset()
    for call in (batched.action_masks, MaskInObservation(Renamed()).reset):
        with pytest.raises(MaskError, match=re.escape(line)):
            call()


def sticky(env):
    return StickyAction(env, 0.25)


class Forgiving(Lenient, WithInfo):
    pass


@pytest.mark.parametrize(
    ("make_env", "says"),
    [
        (lambda: sticky(gym.make("Taxi-v4")), "StickyAction changed the action"),
        (lambda: MaskInObservation(sticky(gym.make("Taxi-v4"))), "StickyAction changed the action"),
        (lambda: sticky(MaskInObservation(gym.make("Taxi-v4"))), "StickyAction changed the action"),
        (lambda: MaskInObservation(sticky(Lenient()), np.copy), "StickyAction changed the action"),
        (lambda: sticky(WithMethod()), "StickyAction changed the action"),
        (
            lambda: MaxAndSkipObservation(Forgiving(length=50), 2),
            "MaxAndSkipObservation stepped the env again",
        ),
    ],
)
def test_a_wrapper_that_plays_a_forbidden_action_is_named(make_env, says):
    env = make_env()
    (finding,) = (each for each in check_masks(env).findings if each.code == "action-changed")
    assert says in finding.message
    assert type(env.unwrapped).step.__name__ == "step"


def test_a_wrapper_that_changes_an_action_to_an_allowed_one_is_no_fault():
    base = WithMethod()
    guarded = TransformAction(base, lambda a: a if base.legal[a] else base.legal.argmax(), base.action_space)
    assert check_masks(sticky(guarded)).findings == []


def test_a_wrapper_that_renumbers_the_actions_is_no_fault():
    mirrored = TransformAction(Strict(), lambda action: 4 - action, spaces.Discrete(5))
    assert check_masks(mirrored, lambda flags: flags[:, ::-1]).findings == []


class LookingAhead(Dial):
    """Finds its mask by trying each action on a copy, and plays every action twice by stepping itself."""

    info = dict

    def __init__(self, duplicate):
        super().__init__(length=10)
        self.duplicate = duplicate

    def action_masks(self):
        return [self.duplicate(self).step(action)[1] == 1 for action in range(5)]

    def step(self, action):
        if self.time % 2:
            return super().step(action)
        observation, reward, *_ = super().step(action)
        observation, _, *rest = self.step((observation + 1) % 5)
        return observation, reward, *rest


def by_pickle(env):
    return pickle.loads(pickle.dumps(env))


@pytest.mark.parametrize("duplicate", [copy.copy, by_pickle])
def test_an_env_may_copy_itself_and_step_itself(duplicate):
    env = gym.wrappers.TimeLimit(LookingAhead(duplicate), 99)
    assert check_masks(env, steps=100, illegal=unpaid).findings == []


def test_a_forbidden_probe_gets_past_mask_in_observation():
    env = MaskInObservation(Forgiving())
    assert codes(check_masks(env, illegal=by_raising)) == ["forbidden-is-legal"]
    assert env.on_forbidden == "raise"


def test_a_report_says_that_a_forbidden_probe_cannot_get_past_turn_based_env():
    report = check_masks(TurnBasedEnv(make("tictactoe-v3")), steps=200, illegal=by_raising)
    assert (report.findings, report.forbidden_tested) == ([], False)
    assert "Not tested: whether the masks hide a legal move" in str(report)


def test_a_clean_report_says_that_a_late_mask_can_pass_and_how_to_catch_it():
    counter = iter(range(10**6))
    env = TransformObservation(Stale(Dial(99)), lambda _: next(counter), spaces.Discrete(10**6))
    assert re.search(r"no findings.*a step late.*illegal=", str(check_masks(env)), re.DOTALL)
    assert "allowed-is-illegal" in codes(check_masks(env, illegal=unpaid))


@pytest.mark.parametrize(
    ("mask_of", "code"),
    [
        (lambda env: env.legal() | (env.state == 3), "allowed-is-illegal"),
        (lambda env: np.roll(env.legal(), env.state == 3), "forbidden-is-legal"),
        (lambda env: env.legal() & (env.state != 3), "empty-head"),
    ],
)
def test_a_finding_has_the_observation_of_its_step(mask_of, code):
    dial, buffer = Dial(), np.zeros(1)
    dial.action_masks, dial.info = lambda: mask_of(dial), dict
    env = TransformObservation(dial, lambda state: buffer.fill(state) or buffer, spaces.Box(0, 4, (1,)))
    report = pickle.loads(pickle.dumps(check_masks(env, illegal=unpaid)))
    assert [each.observation.tolist() for each in report.findings if each.code == code] == [[3]]


def test_a_rule_is_checked_on_large_observations_in_little_memory():
    image = spaces.Box(0, 255, (2**10, 2**11), np.uint8)
    shop = Shop()
    forgiving = TransformAction(shop, lambda _: np.flatnonzero(shop.stock)[:3], shop.action_space)
    env = TransformObservation(forgiving, lambda _: np.zeros(image.shape, np.uint8), image)
    tracemalloc.start()
    report = check_masks(env, head_mask=only_new, steps=20)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert report.ok and peak < 200e6
