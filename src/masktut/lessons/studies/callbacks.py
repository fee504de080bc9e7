"""Callbacks for watching a Stable-Baselines3 model learn."""

from collections.abc import Callable
from typing import Any

from stable_baselines3.common.callbacks import BaseCallback

from masktut.lessons.studies.runs import progress


class Progress(BaseCallback):
    """Shows a progress bar during one ``learn``."""

    def _on_training_start(self) -> None:
        self._bar = progress(total=self.locals["total_timesteps"])

    def _on_step(self) -> bool:
        # learn() finishes its last rollout, so it can run past the total.
        self._bar.update(min(self.num_timesteps, self._bar.total) - self._bar.n)
        return True

    def _on_training_end(self) -> None:
        self._bar.close()


class Curve(BaseCallback):
    """Records ``score(model)`` in ``scores`` before training, about every ``every`` steps, and at the end."""

    def __init__(self, score: Callable[[Any], Any], every: int) -> None:
        super().__init__()
        self._score, self._every = score, every
        self.steps: list[int] = []
        self.scores: list[Any] = []

    def _on_rollout_start(self) -> None:
        if not self.steps or self.model.num_timesteps >= self.steps[-1] + self._every:
            self._record()

    def _on_training_end(self) -> None:
        self._record()

    def _on_step(self) -> bool:
        return True

    def _record(self) -> None:
        self.steps.append(self.model.num_timesteps)
        self.scores.append(self._score(self.model))
