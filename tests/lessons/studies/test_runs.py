import joblib
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_util import make_vec_env

from masktut import MaskedPolicy, VecMaskWrapper
from masktut.lessons.studies.callbacks import Curve, Progress
from masktut.lessons.studies.runs import over_seeds, start_workers

ARMS = {"slow": {"rate": 1e-4}, "fast": {"rate": 1e-2}}


def make_study():
    # Nested, so that it travels to workers by value, as a notebook's function does.
    def study(seed, rate):
        noise = np.random.rand(), torch.rand(()).item()  # noqa: NPY002
        env = VecMaskWrapper(make_vec_env("Taxi-v4"))
        model = MaskablePPO(MaskedPolicy, env, rate, n_steps=32, batch_size=32, seed=seed).learn(32)
        return seed, rate, noise, model.policy.action_net.bias.tolist()

    return study


@pytest.fixture(scope="module")
def serial():
    with joblib.parallel_config(backend="sequential"):
        return over_seeds(make_study(), ARMS, range(2))


def test_results_are_in_order_and_differ_by_seed(serial):
    assert [run[:2] for run in serial["fast"]] == [(0, 1e-2), (1, 1e-2)]
    assert all(a != b for a, b in zip(serial["fast"][0][2], serial["fast"][1][2], strict=True))


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_results_do_not_depend_on_the_workers(serial, backend):
    with joblib.parallel_config(backend=backend):
        assert over_seeds(make_study(), ARMS, range(2)) == serial


def test_workers_that_started_early_give_the_same_results(serial):
    start_workers()
    assert over_seeds(make_study(), ARMS, range(2)) == serial


@pytest.mark.slow
def test_the_same_study_on_a_local_dask_cluster(serial):
    from dask.distributed import Client

    cluster = Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with cluster, joblib.parallel_config(backend="dask"):
        assert over_seeds(make_study(), ARMS, range(2)) == serial


def test_callbacks(capsys):
    curve = Curve(lambda model: model.num_timesteps, every=64)
    model = MaskablePPO(MaskedPolicy, VecMaskWrapper(make_vec_env("Taxi-v4")), n_steps=32, batch_size=32)
    model.learn(150, callback=[curve, Progress()])
    assert curve.steps == curve.scores == [0, 64, 128, 160]
    assert "150/150 steps" in capsys.readouterr().out
