"""n-step returns for Dict observations, which Stable-Baselines3 has only for plain ones."""

from typing import Any

import numpy as np
from stable_baselines3.common.buffers import DictReplayBuffer, NStepReplayBuffer
from stable_baselines3.common.type_aliases import DictReplayBufferSamples


class DictNStepReplayBuffer(DictReplayBuffer):
    """Stores as ``DictReplayBuffer`` does, and samples with ``NStepReplayBuffer``'s own code."""

    def __init__(self, *args: Any, n_steps: int, gamma: float, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.n_steps, self.gamma = n_steps, gamma
        self.observations = _Columns(self.observations)
        self.next_observations = _Columns(self.next_observations)

    def to_torch(self, array: Any, copy: bool = True) -> Any:
        if isinstance(array, dict):
            return {key: self.to_torch(part, copy) for key, part in array.items()}
        return super().to_torch(array, copy)

    def _get_samples(self, batch_inds: np.ndarray, env: Any = None) -> DictReplayBufferSamples:  # type: ignore[override]
        samples = NStepReplayBuffer._get_samples(self, batch_inds, env)  # type: ignore[arg-type]
        return DictReplayBufferSamples(**samples._asdict())


class _Columns(dict[str, np.ndarray]):
    """A dict of arrays that can also be indexed as one array is, by ``[steps, envs]``."""

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, tuple):
            return {key: column[index] for key, column in self.items()}
        return super().__getitem__(index)
