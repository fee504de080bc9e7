"""Exact returns on Taxi, from its table of transitions. No episode is sampled, so there is no noise."""

from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array


class ExactTaxi:
    """Scores policies by their expected undiscounted return within the env's time limit."""

    def __init__(self, env: gym.Env | None = None) -> None:
        env = gym.make("Taxi-v4") if env is None else env
        taxi: Any = env.unwrapped
        if taxi.fickle_passenger:
            raise ValueError("fickle_passenger is not in Taxi's transition table. Sample episodes instead.")
        if env.spec is None or env.spec.max_episode_steps is None:
            raise ValueError("the env has no time limit. Build it with gym.make.")
        self.horizon = env.spec.max_episode_steps
        self.starts = np.flatnonzero(taxi.initial_state_distrib)  # all equally likely
        # The axes are state, action, outcome and its four fields. In the rain a move has three outcomes,
        # so an action with fewer is padded with outcomes of chance 0.
        table = np.zeros((500, 6, 3, 4))
        for state, action in np.ndindex(500, 6):
            outcomes = taxi.P[state][action]
            table[state, action, : len(outcomes)] = outcomes
        self._chance, next_states, self._reward, self._terminates = np.moveaxis(table, -1, 0)
        self._next_states = next_states.astype(int)

    def expected_return(self, policy: ArrayLike) -> float:
        """The mean over all starts. ``policy`` is an action per state, or ``(500, 6)`` probabilities."""
        return float(self._evaluate(policy, self._reward).mean())

    def deliveries(self, policy: ArrayLike) -> float:
        """The expected number of starts, of 300, from which the passenger arrives in time."""
        return float(self._evaluate(policy, self._terminates).sum())

    def optimal_q(self, mask: ArrayLike = True) -> np.ndarray:
        """The best return after each state and action, among policies that keep to ``mask``."""
        q = np.zeros((500, 6))
        for _ in range(self.horizon):
            values = np.where(mask, q, -np.inf).max(axis=1)
            returns = self._reward + (1 - self._terminates) * values[self._next_states]
            q = np.einsum("sao,sao->sa", self._chance, returns)
        return q

    def optimum(self, mask: ArrayLike = True) -> float:
        """The best expected return of any policy that keeps to ``mask``."""
        return float(np.where(mask, self.optimal_q(mask), -np.inf).max(axis=1)[self.starts].mean())

    def _evaluate(self, policy: ArrayLike, reward: np.ndarray) -> np.ndarray:
        probs = np.asarray(policy)
        if probs.shape == (500,):
            probs = (probs[:, None] == np.arange(6)).astype(float)
        if probs.shape != (500, 6) or not np.allclose(probs.sum(axis=1), 1, atol=1e-4):
            raise ValueError(
                "policy must be 500 actions from 0 to 5, or (500, 6) probabilities that sum to 1."
            )
        chance = probs[..., None] * self._chance
        paid, goes_on = (chance * reward).sum(axis=(1, 2)), chance * (1 - self._terminates)
        # The chance of going from each state to each other. Most are 0, and a sparse matrix skips those.
        where = goes_on.nonzero()
        moves = csr_array((goes_on[where], (where[0], self._next_states[where])), shape=(500, 500))
        values = np.zeros(500)
        for _ in range(self.horizon):
            values = paid + moves @ values
        return values[self.starts]
