"""Envs that step a whole batch as one array, so that a study over seeds spends its time on learning."""

from abc import abstractmethod
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.classic_control.cartpole import CartPoleVectorEnv
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from masktut.taxi import action_mask


class BatchOnlyVecEnv(VecEnv):
    """A ``VecEnv`` that holds its whole batch itself, with no single envs inside."""

    def step_async(self, actions: np.ndarray) -> None:
        self.actions = actions

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        if attr_name != "render_mode":
            raise AttributeError(attr_name)
        return [None] * self.num_envs

    def env_method(self, *args: Any, **kwargs: Any) -> Any:
        raise AttributeError(f"a {type(self).__name__} has no single envs inside")

    set_attr = env_method

    def env_is_wrapped(self, wrapper_class: Any, indices: VecEnvIndices = None) -> list[bool]:
        return [False] * self.num_envs

    def close(self) -> None:
        """There is nothing to release."""


class ArrayEnv(BatchOnlyVecEnv):
    """Adds seeds, a time limit and automatic resets, as ``DummyVecEnv`` has them, to a subclass's rules."""

    def __init__(
        self, num_envs: int, observations: gym.Space, actions: gym.Space, time_limit: float = np.inf
    ) -> None:
        super().__init__(num_envs, observations, actions)
        self.rng, self.time_limit = np.random.default_rng(), time_limit
        self.episode_steps = np.zeros(num_envs, dtype=int)

    @abstractmethod
    def restart(self, rows: np.ndarray) -> None:
        """Begin a new episode in these rows."""

    @abstractmethod
    def advance(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Play one action in each row. Return the rewards, and which episodes terminate."""

    @abstractmethod
    def observe(self) -> Any:
        """The observations, in new arrays."""

    def reset(self) -> Any:
        if self._seeds[0] is not None:
            self.rng = np.random.default_rng(self._seeds[0])
        self._reset_seeds()
        self.episode_steps[:] = 0
        self.restart(np.arange(self.num_envs))
        return self.observe()

    def step_wait(self) -> VecEnvStepReturn:
        rewards, terminated = self.advance(np.asarray(self.actions))
        self.episode_steps += 1
        dones = terminated | (self.episode_steps >= self.time_limit)
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        if len(rows := np.flatnonzero(dones)):
            last = self.observe()
            for i in rows.tolist():
                final = {key: part[i] for key, part in last.items()} if isinstance(last, dict) else last[i]
                infos[i] = {"terminal_observation": final, "TimeLimit.truncated": not terminated[i]}
            self.episode_steps[rows] = 0
            self.restart(rows)
        return self.observe(), rewards.astype(np.float32), dones, infos


class Taxis(ArrayEnv):
    """Gymnasium's Taxi, stepped from its own table of transitions.

    With ``penalty=False`` an illegal pick-up or drop-off costs 1, like any other step, and not 10.
    """

    def __init__(self, num_envs: int, penalty: bool = True) -> None:
        env: Any = gym.make("Taxi-v4")
        super().__init__(num_envs, env.observation_space, env.action_space, env.spec.max_episode_steps)
        table = np.array([[env.unwrapped.P[state][action][0] for action in range(6)] for state in range(500)])
        _, self._next_states, rewards, ends = np.moveaxis(table.astype(int), -1, 0)
        self._rewards, self._terminates = rewards if penalty else rewards.clip(min=-1), ends == 1
        self._starts = np.flatnonzero(env.unwrapped.initial_state_distrib)  # all equally likely
        self.states = np.zeros(num_envs, dtype=int)

    def restart(self, rows: np.ndarray) -> None:
        self.states[rows] = self._starts[self.rng.integers(len(self._starts), size=len(rows))]

    def advance(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        played = self.states, actions
        self.states = self._next_states[played]
        return self._rewards[played], self._terminates[played]

    def observe(self) -> np.ndarray:
        return self.states.copy()


class TaxisWithMask(Taxis):
    """`Taxis`, with observations as ``MaskInObservation`` gives them. A final state keeps its real mask."""

    def __init__(self, num_envs: int) -> None:
        super().__init__(num_envs)
        mask = gym.spaces.MultiBinary(6)
        self.observation_space = gym.spaces.Dict(observation=self.observation_space, action_mask=mask)

    def observe(self) -> Any:
        return {"observation": self.states.copy(), "action_mask": action_mask(self.states).astype(np.int8)}


class CartPoles(ArrayEnv):
    """Gymnasium's own vectorised CartPole, but reset within the step that ends an episode."""

    def __init__(self, num_envs: int) -> None:
        self.carts: Any = CartPoleVectorEnv(num_envs)
        self.carts.reset(seed=0)  # creates the state that restart() overwrites
        spaces = self.carts.single_observation_space, self.carts.single_action_space
        super().__init__(num_envs, *spaces, time_limit=self.carts.max_episode_steps)

    def restart(self, rows: np.ndarray) -> None:
        self.carts.state[:, rows] = self.rng.uniform(self.carts.low, self.carts.high, (4, len(rows)))
        self.carts.steps[rows] = 0
        self.carts.prev_done[rows] = False  # otherwise Gymnasium would spend the next step on a reset

    def advance(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.carts.step(actions)[1:3]

    def observe(self) -> np.ndarray:
        return self.carts.state.T.astype(np.float32, order="C")
