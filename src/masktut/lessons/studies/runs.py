"""Repeat an experiment over seeds, in parallel, with a progress bar."""

import sys
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from importlib import import_module
from typing import Any, TypeVar

import numpy as np
import torch
from joblib import Parallel, cpu_count, delayed
from tqdm import tqdm

Result = TypeVar("Result")

# Threads share NumPy's and torch's global generators, so runs in the same process must take turns.
_ONE_RUN_PER_PROCESS = threading.Lock()
# The jobs of start_workers, which over_seeds waits for before it begins.
_warm_up_jobs: list[Iterator[None]] = []


def start_workers() -> None:
    """Have `over_seeds`'s workers load their libraries now, which takes seconds, while the lesson goes on."""
    jobs = (delayed(_import_libraries)() for _ in range(cpu_count()))
    _warm_up_jobs.append(Parallel(n_jobs=-1, return_as="generator")(jobs))


def over_seeds(
    run: Callable[..., Result], arms: Mapping[Any, Mapping[str, Any]], seeds: Iterable[int]
) -> dict[Any, list[Result]]:
    """Call ``run(seed=seed, **settings)`` for every arm and seed, one run per core at a time.

    Each run gets one torch thread, and NumPy's and torch's global generators freshly seeded, so its result
    depends on the seed alone. ``joblib.parallel_config`` chooses where the runs happen. Do not use Python's
    own ``random`` in a run: a Dask worker draws from it in the background, so no seed makes it repeat.

    Args:
        run: One experiment.
        arms: The settings of each variant to compare, by its name.
        seeds: The seeds, which all arms share.

    Returns:
        For each arm, its results in the order of ``seeds``.
    """
    while _warm_up_jobs:
        list(_warm_up_jobs.pop())
    seeds = list(seeds)
    jobs = [delayed(_run_seeded)(run, seed, settings) for settings in arms.values() for seed in seeds]
    finished = Parallel(n_jobs=-1, batch_size=1, return_as="generator")(jobs)
    results = list(progress(finished, total=len(jobs), unit="runs"))
    return {name: results[i * len(seeds) : (i + 1) * len(seeds)] for i, name in enumerate(arms)}


def values_of(runs: Iterable[Mapping[str, Any]], key: str) -> np.ndarray:
    """The value that each run's result holds under ``key``, as one array."""
    return np.array([run[key] for run in runs])


def spread(values: Collection[float], form: str) -> str:
    """The range of the values in words, or one number if both ends read the same."""
    low, high = f"{min(values):{form}}", f"{max(values):{form}}"
    return low if low == high else f"{low} to {high}"


def progress(items: Iterable[Any] | None = None, *, total: int | None = None, unit: str = "steps") -> Any:
    """A one-line tqdm bar that looks the same in Jupyter, Colab and the book."""
    layout = "{bar:20} {n_fmt}/{total_fmt} {unit} [{remaining} left]"
    return tqdm(items, total=total, unit=unit, file=sys.stdout, bar_format=layout, mininterval=1)


def _import_libraries() -> None:
    import_module("masktut.sb3.masked_policy")
    torch.optim.Adam([torch.zeros(1)])  # the first optimiser imports much more of torch


def _run_seeded(run: Callable[..., Result], seed: int, settings: Mapping[str, Any]) -> Result:
    with _ONE_RUN_PER_PROCESS:
        threads = torch.get_num_threads()
        # The number of threads changes the order of sums, and training amplifies the last bit.
        torch.set_num_threads(1)
        np.random.seed(seed)  # noqa: NPY002 (Stable-Baselines3 shuffles with the global generator)
        torch.manual_seed(seed)
        try:
            return run(seed=seed, **settings)
        finally:
            torch.set_num_threads(threads)
