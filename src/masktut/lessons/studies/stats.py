"""A 95% confidence interval for a rate of success."""

from scipy import stats


def rate_interval(successes: int, trials: int) -> tuple[float, float, float]:
    """A success rate, and the low and high ends of its Wilson interval."""
    interval = stats.binomtest(int(successes), int(trials)).proportion_ci(method="wilson")
    return successes / trials, float(interval.low), float(interval.high)
