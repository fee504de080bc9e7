"""Each of DQN's four places has a test here that fails if that place alone loses the mask."""

import warnings
from functools import partial

import numpy as np
import pytest
import torch
from gymnasium import spaces
from scipy.stats import chisquare
from stable_baselines3 import DQN
from stable_baselines3.common.buffers import NStepReplayBuffer
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import FloatSchedule
from stable_baselines3.common.vec_env import VecNormalize
from stable_baselines3.dqn import MultiInputPolicy
from stable_baselines3.dqn.policies import QNetwork

from masktut import MaskedDQN, MaskError, exportable
from masktut.sb3.dqn.n_step_buffer import DictNStepReplayBuffer
from masktut.sb3.dqn.policy import MaskedDQNPolicy, MaskedQNetwork
from tests.checkout import ROOT
from tests.sb3.observed import make_env, make_envs, make_model

Q = [1.0, 9.0, 2.0, 0.0, 0.0]
MASK = [1, 0, 1, 0, 0]


def with_fixed_values(**settings):
    """A DQN whose two networks give `Q` in every state."""
    model = make_model("DQN", make_env(), learning_rate=0, gamma=0.9, **settings)
    for network in (model.q_net, model.q_net_target):
        network.q_net[-1].load_state_dict({"weight": torch.zeros(5, 8), "bias": torch.tensor(Q)})
    model.set_logger(Logger(None, []))
    return model


def state(mask, rows=1):
    return {"observation": np.zeros((rows, 4), np.float32), "action_mask": np.tile(mask, (rows, 1))}


def assert_uniform_over_the_mask(actions):
    assert set(actions) == {0, 2}
    assert chisquare(np.bincount(actions)[[0, 2]]).pvalue > 1e-4


def warm_up():
    model = with_fixed_values()
    model._last_obs = state(MASK, 500)
    assert_uniform_over_the_mask(model._sample_action(learning_starts=1, n_envs=500)[0])


def exploration():
    model = with_fixed_values()
    model.exploration_rate = 1
    assert_uniform_over_the_mask(model.predict(state(MASK, 500))[0])


def greedy_choice():
    assert with_fixed_values().predict(state(MASK), deterministic=True)[0] == 2


def target_of(transitions, **settings):
    """The target that ``train`` gives the first of these (reward, next mask, done, truncated)."""
    model = with_fixed_values(**settings)
    buffer = model.replay_buffer
    for reward, mask, done, truncated in transitions:
        action, info = np.array([3]), {"TimeLimit.truncated": truncated}
        buffer.add(state([1] * 5), state(mask), action, np.array([reward]), np.array([done]), [info])
    buffer.sample = lambda *_, env: buffer._get_samples(np.array([0]))
    model.train(gradient_steps=1, batch_size=1)
    # The action's own value is 0, and beyond 1 Huber's loss is the error less a half.
    return model.logger.name_to_value["train/loss"] + 0.5


def target():
    assert target_of([(1, MASK, False, False)]) == pytest.approx(1 + 0.9 * 2)


def unmask_the_target(model, create_aliases=DQN._create_aliases):
    create_aliases(model)
    model.q_net_target.forward = partial(QNetwork.forward, model.q_net_target)


PLACES = {
    warm_up: (MaskedDQN, "_sample_action", DQN._sample_action),
    exploration: (MaskedDQN, "predict", DQN.predict),
    greedy_choice: (MaskedQNetwork, "_predict", lambda self, obs, **_: QNetwork.forward(self, obs).argmax(1)),
    target: (MaskedDQN, "_create_aliases", unmask_the_target),
}


@pytest.mark.parametrize("check", PLACES)
def test_each_place_has_the_mask(check):
    check()


@pytest.mark.parametrize("lost", PLACES)
def test_losing_the_mask_in_one_place_fails_that_check_alone(monkeypatch, lost):
    monkeypatch.setattr(*PLACES[lost])
    with pytest.raises(AssertionError):
        lost()
    for check in PLACES.keys() - {lost}:
        check()


RUNNING, NOTHING = (1, [1] * 5, False, False), [0] * 5


@pytest.mark.parametrize(
    ("transitions", "settings", "expected"),
    [
        ([(3, NOTHING, True, False)], {}, 3),
        ([(3, MASK, True, False)], {}, 3),
        ([(3, MASK, True, True)], {}, 3 + 0.9 * 2),
        ([(3, NOTHING, True, True)], {}, 3 + 0.9 * 9),
        ([(3, NOTHING, False, False)], {"policy_kwargs": {"on_empty": "first"}}, 3 + 0.9 * 1),
        ([RUNNING, RUNNING, (1, MASK, False, False), RUNNING], {"n_steps": 3}, 2.71 + 0.729 * 2),
        ([RUNNING, (1, MASK, True, True), RUNNING], {"n_steps": 3}, 1.9 + 0.81 * 2),
        ([RUNNING, (1, NOTHING, True, False), RUNNING], {"n_steps": 3}, 1.9),
    ],
)
def test_targets_worked_by_hand(transitions, settings, expected):
    assert target_of(transitions, **settings) == pytest.approx(expected)


def test_n_steps_for_a_dict_are_those_for_an_array():
    part, rng = spaces.Box(0, 1, (2,)), np.random.default_rng(0)
    settings = {"action_space": spaces.Discrete(2), "n_envs": 2, "n_steps": 3, "gamma": 0.5}
    ours, stock = (
        DictNStepReplayBuffer(20, spaces.Dict(a=part), **settings),
        NStepReplayBuffer(20, part, **settings),
    )
    for _ in range(27):
        old, new = rng.random((2, 2, 2))
        rest = rng.integers(2, size=2), rng.random(2), rng.random(2) < 0.2, [{}, {}]
        ours.add({"a": old}, {"a": new}, *rest)
        stock.add(old, new, *rest)
    samples = []
    for buffer in (ours, stock):
        np.random.seed(0)  # noqa: NPY002
        samples.append([field["a"] if isinstance(field, dict) else field for field in buffer.sample(64)])
    torch.testing.assert_close(*samples)


def test_n_steps_survive_normalising_saving_and_loading(tmp_path):
    def envs():
        return VecNormalize(make_envs(), norm_obs_keys=["observation"])

    with warnings.catch_warnings(action="error"):
        model = make_model("DQN", envs(), n_steps=3).learn(40)
        model.save(tmp_path / "model")
        model.save_replay_buffer(tmp_path / "buffer")
        model = MaskedDQN.load(tmp_path / "model", envs(), device="cpu")
    assert model.n_steps == model.replay_buffer.n_steps == 3
    model.load_replay_buffer(tmp_path / "buffer")
    assert model.learn(20, reset_num_timesteps=False).replay_buffer.size() == 30


@pytest.mark.parametrize(("saved", "loaded"), [(3, 1), (1, 3), (3, 2)])
def test_load_takes_another_n_steps(tmp_path, saved, loaded):
    make_model("DQN", n_steps=saved).save(tmp_path / "model")
    with warnings.catch_warnings(action="error"):
        model = MaskedDQN.load(tmp_path / "model", make_envs(), device="cpu", n_steps=loaded).learn(20)
    assert model.n_steps == model.replay_buffer.n_steps == loaded


def test_a_seed_repeats_a_run():
    assert np.array_equal(*(make_model("DQN").learn(60).policy.parameters_to_vector() for _ in range(2)))


def test_a_policy_with_a_stock_network_is_refused():
    class OwnNetwork(MaskedDQNPolicy):
        make_q_net = MultiInputPolicy.make_q_net

    for policy in (MultiInputPolicy, OwnNetwork):
        with pytest.raises(TypeError, match="neither the greedy choice nor the target"):
            MaskedDQN(policy, make_env(), buffer_size=1)


def test_a_network_with_its_own_forward_acts_on_that(monkeypatch):
    forward = MaskedQNetwork.forward
    monkeypatch.setattr(MaskedQNetwork, "forward", lambda self, obs: forward(self, obs) - torch.arange(5.0))
    assert with_fixed_values().predict(state(MASK), deterministic=True)[0] == 0


def test_the_stock_dqn_refuses_to_load_it_unless_allowed(tmp_path):
    make_model("DQN").save(tmp_path / "model")
    (released,) = (ROOT / "tests/sb3/saved").glob("DQN_*.zip")
    for path in (tmp_path / "model", released):
        with pytest.raises(MaskError, match=r"MaskedDQN\.load"):
            DQN.load(path)
    make_model("DQN", policy_kwargs={"on_forbidden": "allow"}).save(tmp_path / "baseline")
    assert type(DQN.load(tmp_path / "baseline")) is DQN


def test_a_subclass_may_set_its_own_schedule():
    class Own(MaskedDQN):
        def _setup_lr_schedule(self):
            self.lr_schedule = FloatSchedule(0.25)

    assert Own("MultiInputPolicy", make_env(), buffer_size=10).policy.optimizer.param_groups[0]["lr"] == 0.25


def test_the_choice_is_allowed_even_if_every_value_is_minus_infinity():
    model = make_model("DQN", policy_kwargs={"net_arch": []})
    torch.nn.init.constant_(model.q_net.q_net[0].weight, -1)
    observation, mask = torch.full((1, 4), torch.inf), torch.tensor([[0, 0, 1, 1, 0]])
    seen = {"observation": observation.numpy(), "action_mask": mask.numpy()}
    assert model.predict(seen, deterministic=True)[0] == exportable(model)(observation, mask).item() == 2


def test_optimize_memory_usage_is_refused_with_the_cause():
    with pytest.raises(ValueError, match=r"makes the observation a Dict.*buffer_size"):
        make_model("DQN", optimize_memory_usage=True)
