"""A head_mask gets the env's own observations, or is refused."""

import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.wrappers import NormalizeObservation, RescaleObservation, TransformAction, TransformObservation
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

from masktut import MaskError, MaskInObservation
from tests.dependent import Shop, in_stock_and_new, only_new
from tests.sb3.dependent_heads.test_policy import model_for


def forgiving():
    env = Shop()
    return TransformAction(env, lambda _: np.flatnonzero(env.stock)[:3], env.action_space)


def bounded(dtype=np.float32):
    return TransformObservation(Shop(), lambda stock: stock.astype(dtype), spaces.Box(0, 1, (5,), dtype))


def with_keys():
    space = spaces.Dict(stock=Shop.observation_space, price=spaces.Box(0, 9, (2,)))
    return TransformObservation(Shop(), lambda stock: {"stock": stock, "price": 9 * stock[:2]}, space)


def as_image(shape, axis):
    def paint(stock):
        return np.broadcast_to(np.expand_dims(stock, axis), shape).astype(np.uint8)

    return TransformObservation(Shop(), paint, spaces.Box(0, 255, shape, np.uint8))


def from_its_key(observations, earlier):
    return in_stock_and_new(observations["stock"], earlier)


READS = [
    in_stock_and_new,
    lambda stock, earlier: stock > 0,
    lambda stock, earlier: stock[:, :5] != 0,
    lambda stock, earlier: stock.astype(bool),
    lambda stock, earlier: np.where(stock, 1, 0),
    lambda stock, earlier: [row > 0 for row in stock],
]
CHANGES = {
    "VecNormalize has rescaled": lambda: VecNormalize(make_vec_env(Shop, 2)),
    "NormalizeObservation has rescaled": lambda: make_vec_env(Shop, 2, wrapper_class=NormalizeObservation),
    "RescaleObservation has": lambda: RescaleObservation(bounded(), np.float32(1), np.float32(2)),
    "VecFrameStack has stacked": lambda: VecFrameStack(make_vec_env(Shop, 2), 2),
    "channels first": lambda: as_image((5, 6, 3), (1, 2)),
}


@pytest.mark.parametrize("rule", READS)
@pytest.mark.parametrize("said", CHANGES)
def test_a_rule_that_reads_a_changed_observation_is_refused_before_it_acts(said, rule):
    model = model_for(CHANGES[said](), rule)
    with pytest.raises(MaskError, match=said):
        model.learn(64)
    assert model.num_timesteps == 0


@pytest.mark.parametrize("said", CHANGES)
def test_it_is_refused_with_no_training_too(said):
    model = model_for(CHANGES[said]())
    with pytest.raises(MaskError, match=said):
        model.predict(model.env.reset())


def test_a_wrapper_that_comes_later_is_noticed():
    model = model_for(make_vec_env(Shop, 2)).learn(64)
    model.set_env(VecNormalize(make_vec_env(Shop, 2)))
    with pytest.raises(MaskError, match="VecNormalize"):
        model.learn(64)


def test_only_the_normalised_keys_are_refused():
    with pytest.raises(MaskError, match=r"observations\['stock'\].*norm_obs_keys"):
        model_for(VecNormalize(make_vec_env(with_keys, 2)), from_its_key).learn(64)
    spared = VecNormalize(make_vec_env(with_keys, 2), norm_obs_keys=["price"])
    assert model_for(spared, from_its_key).learn(128).num_timesteps == 128


@pytest.mark.parametrize(
    ("make", "rule"),
    [
        (lambda: VecNormalize(make_vec_env(forgiving, 2)), only_new),
        (lambda: VecNormalize(make_vec_env(Shop, 2), norm_obs=False), in_stock_and_new),
        (
            lambda: as_image((3, 5, 6), (0, 2)),
            lambda image, earlier: in_stock_and_new(image[:, 0, :, 0], earlier),
        ),
    ],
    ids=["a rule that reads none", "rewards only", "an image, channels first"],
)
def test_sound_use_trains(make, rule):
    assert model_for(make(), rule).learn(128).num_timesteps == 128


@pytest.mark.parametrize(("dtype", "stock"), [(np.float32, [1, -2, 1, 1, 1]), (np.int8, [1, 0.1, 1, 1, 1])])
def test_predict_refuses_observations_that_are_outside_the_space(dtype, stock):
    with pytest.raises(MaskError, match=r"outside its space.*normalised"):
        model_for(bounded(dtype)).predict(np.array(stock))
    assert len(set(model_for(bounded(dtype), only_new).predict(np.array(stock))[0])) == 3


def test_bounds_that_float32_cannot_hold_are_no_reason_to_refuse():
    env = TransformObservation(
        Shop(), lambda stock: 0.1 * stock.astype(float), spaces.Box(0, 0.1, (5,), float)
    )
    model = model_for(env, lambda stock, earlier: in_stock_and_new(stock > 0, earlier))
    assert model.learn(64).num_timesteps == 64


@pytest.mark.parametrize("said", ["NormalizeObservation has rescaled", "RescaleObservation has"])
def test_a_change_inside_a_dict_is_noticed(said):
    changed = CHANGES[said]()
    env = MaskInObservation(getattr(changed, "envs", [changed])[0], lambda _: np.ones((1, 15)))
    with pytest.raises(MaskError, match=rf"\['observation'\], which {said}"):
        model_for(env, lambda seen, earlier: in_stock_and_new(seen["observation"] > 0, earlier)).learn(64)


def test_an_opponent_inside_a_learners_env_is_not_judged_by_the_learners_wrappers():
    opponent = model_for(Shop())

    def played_by_the_opponent():
        env = Shop()
        return TransformAction(env, lambda _: opponent.predict(env.stock)[0], env.action_space)

    learner = model_for(VecNormalize(make_vec_env(played_by_the_opponent, 2)), only_new)
    assert learner.learn(64).num_timesteps == 64
