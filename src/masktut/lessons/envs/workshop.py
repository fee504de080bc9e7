"""A workshop in which the legal machines depend on the job, with its exact optimum and its pictures."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from scipy.optimize import linear_sum_assignment

from masktut.lessons.envs.array_envs import ArrayEnv
from masktut.lessons.studies import plots

JOBS, MACHINES = 8, 5
_CHANCE_CAN_DO = 0.35  # the chance that a machine can do a job
_TEST_SHIFTS = 500
_FIRST_TEST_SEED = 10_000  # far from the seeds that training gives its envs


class Workshop(gym.Env[np.ndarray, np.ndarray]):
    """One shift: give jobs to machines, a pair ``(job, machine)`` at a time, until no legal pair is left.

    The observation is a ``(jobs, machines)`` table of what each legal pair pays, with 0 for the others. It is
    drawn afresh for every shift. A legal pair earns its pay, and uses up the job and the machine. An illegal
    pair earns nothing and still uses up the machine; ``info["illegal"]`` says so.
    """

    def __init__(self) -> None:
        self.observation_space = gym.spaces.Box(0, 1, (JOBS, MACHINES), np.float32)
        self.action_space = gym.spaces.MultiDiscrete([JOBS, MACHINES])
        self.pay = np.zeros((JOBS, MACHINES), np.float32)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self.pay = _draw_tables(self.np_random, 1)[0]
        return self.pay.copy(), {}

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        job, machine = action
        reward = float(self.pay[job, machine])
        if reward:
            self.pay[job] = 0
        self.pay[:, machine] = 0
        return self.pay.copy(), reward, not self.pay.any(), False, {"illegal": not reward}


class Workshops(ArrayEnv):
    """Many `Workshop` shifts in one array. ``to_pairs`` maps a batch of actions to jobs and machines."""

    def __init__(self, num_envs: int, actions: gym.Space, to_pairs: Callable[[np.ndarray], Any]) -> None:
        super().__init__(num_envs, Workshop().observation_space, actions)
        self._to_pairs = to_pairs
        self.pay = np.zeros((num_envs, JOBS, MACHINES), np.float32)

    def restart(self, rows: np.ndarray) -> None:
        self.pay[rows] = _draw_tables(self.rng, len(rows))

    def advance(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rows, (job, machine) = np.arange(self.num_envs), self._to_pairs(actions)
        rewards = self.pay[rows, job, machine]
        self.pay[rows, job] *= (rewards == 0)[:, None]
        self.pay[rows, :, machine] = 0
        return rewards, self.pay.max(axis=(1, 2)) == 0

    def observe(self) -> np.ndarray:
        return self.pay.copy()


def _draw_tables(rng: np.random.Generator, count: int) -> np.ndarray:
    can_do = rng.random((count, JOBS, MACHINES)) < _CHANCE_CAN_DO
    # Every machine can do some job, so that no shift is over before it starts.
    can_do[np.arange(count)[:, None], rng.integers(JOBS, size=(count, MACHINES)), np.arange(MACHINES)] = True
    return (can_do * rng.integers(1, 10, can_do.shape) / 10).astype(np.float32)


class Score(NamedTuple):
    """How a policy did on the test shifts."""

    pay: float  # the mean pay for a shift
    illegal: float  # the share of its actions that were illegal


def best_pay(pay: np.ndarray) -> float:
    """The most that a shift with this table can earn."""
    return float(pay[linear_sum_assignment(pay, maximize=True)].sum())


def optimum() -> float:
    """The mean of ``best_pay`` over the shifts that ``score`` uses."""
    env = Workshop()
    return float(np.mean([best_pay(env.reset(seed=_FIRST_TEST_SEED + i)[0]) for i in range(_TEST_SHIFTS)]))


def score(make_env: Callable[[], gym.Env], act: Callable[[np.ndarray], Any]) -> Score:
    """Play the same test shifts every time, side by side. ``act`` maps a batch of tables to their actions."""
    envs = _test_envs(make_env)
    playing = [(env, env.reset(seed=_FIRST_TEST_SEED + i)[0]) for i, env in enumerate(envs)]
    pay, illegal = 0.0, []
    # A policy that keeps choosing a used machine would never finish; any other needs one turn per machine.
    for _ in range(MACHINES):
        if not playing:
            break
        actions = act(np.stack([table for _, table in playing]))
        unfinished = []
        for (env, _table), action in zip(playing, actions, strict=True):
            table, reward, terminated, _, info = env.step(action)
            pay += float(reward)
            illegal.append(info["illegal"])
            if not terminated:
                unfinished.append((env, table))
        playing = unfinished
    return Score(pay / _TEST_SHIFTS, float(np.mean(illegal)))


@lru_cache(maxsize=1)
def _test_envs(make_env: Callable[[], gym.Env]) -> list[gym.Env]:
    # A learning curve scores again and again, and building an env takes longer than playing a shift.
    return [make_env() for _ in range(_TEST_SHIFTS)]


def draw_pairs(ax: Axes, pay: np.ndarray, allowed: np.ndarray) -> None:
    """Draw the ``allowed`` pairs: a legal one with its pay, an illegal one with a cross."""
    for job, machine in np.ndindex(pay.shape):
        legal = pay[job, machine] > 0
        face = (plots.MASKED if legal else plots.FLAWED) if allowed[job, machine] else "0.94"
        ax.add_patch(Rectangle((machine - 0.5, job - 0.5), 1, 1, facecolor=face, edgecolor="white"))
        if allowed[job, machine] and legal:
            ax.text(machine, job, f"{pay[job, machine]:.1f}", color="white", ha="center", va="center")
        elif allowed[job, machine]:
            ax.plot(machine, job, "x", color="black")
    jobs, machines = pay.shape
    ax.set(xlim=(-0.5, machines - 0.5), ylim=(jobs - 0.5, -0.5), xlabel="machine", ylabel="job")
    ax.set(xticks=range(machines), yticks=range(jobs))
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
