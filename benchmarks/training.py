"""`MaskedPolicy` against the stock policy, and `VecMaskWrapper` against an ``ActionMasker`` per env."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from gymnasium.spaces import Box, Discrete, MultiDiscrete
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.utils import get_action_masks
from sb3_contrib.common.wrappers import ActionMasker
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv
from torch import nn

from benchmarks.timing import OURS, UNIT, Race, alternate, random_masks
from masktut import MaskedPolicy, VecMaskWrapper


class Trivial(gym.Env):
    """Does nothing, so that all the time goes to the learner."""

    def __init__(self, nvec: list[int]) -> None:
        self.observation_space = Box(0, 1, (8,))
        self.action_space = MultiDiscrete(nvec) if len(nvec) > 1 else Discrete(nvec[0])
        self.masks, self.time = random_masks(nvec, 50), 0

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict[str, Any]]:
        self.time = 0
        return np.zeros(8, np.float32), {}

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        self.time += 1
        return np.full(8, self.time / 50, np.float32), 1.0, self.time == 50, False, {}

    def action_masks(self) -> np.ndarray:
        return self.masks[self.time]


def races() -> Iterator[Race]:
    for name, nvec in [
        ("Discrete(6)", [6]),
        ("Discrete(1000)", [1000]),
        ("[5, 3]", [5, 3]),
        ("unit", UNIT),
        ("64 heads of 8", [8] * 64),
    ]:
        yield Race(f"`learn`, empty env, {name}", _time_learning(nvec))
    yield Race("step and masks, 64 CartPoles", _time_wrappers())


def _time_learning(nvec: list[int]) -> dict[str, np.ndarray]:
    policies: dict[str, Any] = {OURS: MaskedPolicy, "stock MaskablePPO": "MlpPolicy"}
    contenders, results = {}, []
    masks = torch.from_numpy(random_masks(nvec, 16))
    first_allowed = torch.stack([head.int().argmax(1) for head in masks.split(nvec, 1)], 1).squeeze(1)
    for name, policy in policies.items():
        env = DummyVecEnv([partial(Trivial, nvec)] * 8)
        model = MaskablePPO(policy, env, n_steps=32, batch_size=64, n_epochs=4, seed=0, device="cpu")
        model.set_logger(Logger(None, []))
        results.append(model.policy.evaluate_actions(torch.rand(16, 8), first_allowed, masks))
        contenders[name] = partial(model.learn, 256)
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4)
    return alternate(contenders, turn=0.3)


def _time_wrappers() -> dict[str, np.ndarray]:
    torch.manual_seed(0)
    net = nn.Sequential(nn.Linear(4, 256), nn.ReLU(), nn.Linear(256, 256), nn.ReLU(), nn.Linear(256, 2))

    @torch.no_grad()
    def masknet(observations: np.ndarray) -> np.ndarray:
        scores = net(torch.as_tensor(observations, dtype=torch.float32)).numpy()
        return scores >= scores.max(axis=-1, keepdims=True) - 0.05

    def masked_cartpole() -> gym.Env:
        env: Any = gym.make("CartPole-v1")
        cartpole = env.unwrapped
        return ActionMasker(env, lambda _: masknet(cartpole.state))

    def step(env: VecEnv) -> np.ndarray:
        masks = get_action_masks(env)
        env.step(masks.argmax(axis=1))
        return masks

    envs = {
        OURS: VecMaskWrapper(DummyVecEnv([partial(gym.make, "CartPole-v1")] * 64), masknet),
        "`ActionMasker`": DummyVecEnv([masked_cartpole] * 64),
    }
    histories = []
    for env in envs.values():
        env.seed(0)
        env.reset()
        histories.append([step(env) for _ in range(20)])
    np.testing.assert_array_equal(histories[0], histories[1])
    return alternate({name: partial(step, env) for name, env in envs.items()}, turn=0.2)
