import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from sb3_contrib.common.wrappers import ActionMasker

from masktut import check_masks
from masktut.lessons.envs.picks import Picks
from tests.dependent import Shop, in_stock_and_new, mixes_its_rows, only_new


def by_raising(*results):
    return False


def findings(env, rule, **options):
    report = check_masks(env, head_mask=rule, **{"steps": 200} | options)
    return {finding.code: finding.message for finding in report.findings}


def test_a_sound_rule_has_no_findings():
    report = check_masks(Shop(), head_mask=in_stock_and_new, illegal=by_raising, steps=200)
    assert (report.findings, report.steps, report.source) == ([], 200, "head_mask")


def test_both_directions():
    def never_down(stock, earlier):
        mask = in_stock_and_new(stock, earlier) > 0
        if earlier.shape[1] == 1:
            mask[earlier[:, 0] == 4, 0] = False
        return mask

    assert list(findings(Shop(), only_new)) == ["allowed-action-raises"]
    assert list(findings(Shop(), only_new, illegal=by_raising)) == ["allowed-is-illegal"]
    found = findings(Shop(), never_down, illegal=by_raising, steps=2000)
    assert list(found) == ["forbidden-is-legal"]
    assert "choice 0 of head 1 after the choices [4]" in found["forbidden-is-legal"]


def test_a_dead_end_too_rare_to_be_played_is_found():
    def rule(values, earlier):
        stuck = (earlier == [3, 7]).all(axis=1) if earlier.shape[1] == 2 else np.zeros(len(values), bool)
        return ~stuck[:, None] & (np.arange(30) > 0)

    # One path in 841, and 300 are played.
    found = findings(Picks(3, 30), rule, steps=300)
    assert "head 2 after the choices [3, 7]" in found["empty-head"]


@pytest.mark.parametrize("steps", [5, 200])
def test_a_rule_that_mixes_its_rows_or_reads_the_env(steps):
    env = Shop()

    def peeks(observations, earlier):
        return in_stock_and_new(np.tile(env.stock, (len(earlier), 1)), earlier)

    def first_row_only(stock, earlier):
        return in_stock_and_new(stock[:1], earlier[:1])

    for rule in (mixes_its_rows, peeks, first_row_only):
        assert "head-mask-varies" in findings(env, rule, steps=steps)


@pytest.mark.parametrize(
    ("rule", "code"),
    [
        (lambda stock, earlier: stock[0], "bad-mask"),
        (lambda stock, earlier: stock * 3, "bad-mask"),
        (lambda stock, earlier: stock[earlier[:, 0]], "mask-raises"),
        (lambda stock: stock, "mask-raises"),
    ],
)
def test_a_broken_rule_is_a_finding_that_names_the_head(rule, code):
    assert "head 0" in findings(Shop(), rule)[code]


class Walker(gym.Env):
    """Waits, or moves in a direction that is ignored while it waits. Direction 0 is illegal."""

    action_space = spaces.MultiDiscrete([2, 3])
    observation_space = spaces.Dict(place=spaces.Discrete(1))

    def reset(self, *, seed=None, options=None):
        return {"place": 0}, {}

    def step(self, action):
        assert action in self.action_space
        return {"place": 0}, 0.0, False, False, {"illegal": action.tolist() == [1, 0]}


def walk(lowest, placeholder=0):
    def rule(observations, earlier):
        assert observations["place"].shape == (len(earlier),)
        if earlier.shape[1] == 0:
            return np.ones((len(earlier), 2))
        return np.where(earlier == 1, np.arange(3) >= lowest, np.arange(3) == placeholder)

    return rule


@pytest.mark.parametrize("placeholder", [0, 2])
def test_an_unused_head_is_no_fault(placeholder):
    found = findings(Walker(), walk(1, placeholder), illegal=lambda *results: results[4]["illegal"])
    assert set(found) <= {"never-allowed"}


def test_a_rule_that_holds_a_used_head_to_one_choice_is_too_strict():
    def first_only(stock, earlier):
        mask = in_stock_and_new(stock, earlier) > 0
        return mask & (mask.cumsum(axis=1) == 1) if earlier.shape[1] == 2 else mask

    def one_bit(observations, earlier):
        return np.column_stack([np.ones(len(earlier)), ~earlier.any(axis=1)])

    bits = gym.wrappers.TransformAction(Walker(), lambda _: np.array([0, 0]), spaces.MultiBinary(4))
    assert "forbidden-is-legal" in findings(Shop(), first_only, illegal=by_raising, steps=2000)
    assert "forbidden-is-legal" in findings(bits, one_bit, illegal=by_raising)


@pytest.mark.parametrize(
    ("own", "codes"),
    [([1, 1, 0, 1, 1], ["mask-fn-wider"]), ([1, 1, 0, 0, 0], []), (np.ones((2, 3)), []), (np.ones(6), [])],
    ids=["dropped", "an empty head", "a table of pairs", "a joint mask"],
)
def test_the_envs_own_mask(own, codes):
    assert list(findings(ActionMasker(Walker(), lambda _: own), walk(1))) == codes


def test_a_rule_in_the_place_of_a_mask_fn():
    (finding,) = check_masks(Shop(), only_new).findings
    assert finding.code == "mask-raises" and "head_mask=" in finding.fix


@pytest.mark.parametrize("options", [{"mask_fn": abs}, {"on_empty": "first"}])
def test_options_that_do_not_go_with_a_rule(options):
    with pytest.raises(ValueError, match="head_mask gives every mask"):
        check_masks(Shop(), head_mask=only_new, **options)


def test_an_own_mask_that_raises_is_a_warning():
    def unfinished(env):
        raise NotImplementedError

    found = findings(ActionMasker(Shop(), unfinished), in_stock_and_new)
    assert list(found) == ["unreadable-spare"]
    assert "NotImplementedError" in found["unreadable-spare"]


def test_an_observation_outside_its_space_is_a_finding():
    env = gym.wrappers.TransformObservation(Shop(), lambda stock: {"stock": stock}, None)
    assert list(findings(env, in_stock_and_new)) == ["bad-observation"]
