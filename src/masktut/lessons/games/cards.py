"""A tiny PettingZoo game, with optional rules that break a simple adapter."""

from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

CARDS = 6


class Cards(AECEnv):
    """Two players take turns to pick one of the cards 0 to 5. At the end, each is paid the sum of its own.

    ``scores`` holds those sums so far. As in Connect Four, only the player to move has a mask that allows
    anything.

    Args:
        again: Whoever takes card 1 moves again.
        fold: Taking card 0 ends the game, and gives the other player 1 more.
        pay_at_once: A card pays when it is taken.
    """

    metadata: ClassVar[dict[str, Any]] = {"name": "cards", "render_modes": []}

    def __init__(self, again: bool = False, fold: bool = False, pay_at_once: bool = False) -> None:
        self.again, self.fold, self.pay_at_once = again, fold, pay_at_once
        self.possible_agents = ["player_0", "player_1"]
        self._cards = spaces.Discrete(CARDS)
        self._view = spaces.Dict(observation=spaces.MultiBinary(CARDS), action_mask=spaces.MultiBinary(CARDS))

    def observation_space(self, agent: str) -> spaces.Space:
        return self._view

    def action_space(self, agent: str) -> spaces.Space:
        return self._cards

    def observe(self, agent: str) -> dict[str, np.ndarray]:
        return {
            "observation": self.remaining.copy(),
            "action_mask": self.remaining * (agent == self.agent_selection),
        }

    def reset(self, seed: int | None = None, options: Any = None) -> None:
        self.agents = self.possible_agents[:]
        self.agent_selection = self.agents[0]
        self.remaining = np.ones(CARDS, dtype=np.int8)
        self.scores, self.rewards, self._cumulative_rewards = (
            dict.fromkeys(self.agents, 0) for _ in range(3)
        )
        self.terminations, self.truncations = (dict.fromkeys(self.agents, False) for _ in range(2))
        self.infos: dict[str, Any] = {agent: {} for agent in self.agents}

    def step(self, action: Any) -> None:
        mover = self.agent_selection
        if self.terminations[mover]:
            self._was_dead_step(action)
            return
        if not self.remaining[action]:
            raise ValueError(f"card {action} is gone. Keep to the mask.")
        (other,) = set(self.agents) - {mover}
        folds = self.fold and action == 0
        gains = {mover: int(action), other: int(folds)}
        self.remaining[action] = 0
        self.scores = {agent: score + gains[agent] for agent, score in self.scores.items()}
        over = bool(folds or not self.remaining.any())
        self.rewards = {
            agent: gains[agent] if self.pay_at_once else self.scores[agent] * over for agent in self.agents
        }
        self.terminations = dict.fromkeys(self.agents, over)
        self.agent_selection = mover if self.again and action == 1 else other
        self._cumulative_rewards[mover] = 0
        self._accumulate_rewards()

    def close(self) -> None:
        """There is nothing to release."""
