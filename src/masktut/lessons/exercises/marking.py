"""Try a reader's function on cases that were worked by hand, and say what is off."""

import copy
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np
import torch

from masktut.lessons.studies import plots


@dataclass(frozen=True, repr=False)
class Verdict:
    """True if the answer is right. A notebook shows it in words."""

    heading: str
    detail: str = ""

    def __bool__(self) -> bool:
        return self.heading == "Right."

    def __repr__(self) -> str:
        return f"{self.heading} {self.detail}"

    def _repr_html_(self) -> str:
        colour = {"Right.": plots.VARIANT, "Not yet.": plots.UNMASKED}.get(self.heading, "grey")
        style = f"border-left: 4px solid {colour}; padding-left: 0.7em; white-space: pre-wrap"
        return f'<p style="{style}"><b>{self.heading}</b> {escape(self.detail)}</p>'


class Case:
    """The result that these ``arguments`` should give, and the ``hint`` for a function that gives another."""

    def __init__(self, expected: Any, hint: str, **arguments: Any) -> None:
        self.expected, self.hint, self.arguments = np.asarray(expected), hint, arguments

    def fault(self, result: Any, given: list[Any]) -> str | None:
        """What is off about ``result``, if anything. ``given`` are the arguments as the call left them."""
        if result is None:
            return "It returned nothing. Does every branch end in `return`?"
        found = _numbers(result)
        if found is None:
            return f"It returned {result!r}, which is not a number or an array of numbers."
        if found.shape != self.expected.shape:
            return f"The result has the shape {found.shape}, but should have {self.expected.shape}."
        if not np.allclose(found, self.expected, atol=1e-3):
            return f"It returned {_shown(found)}, but should return {_shown(self.expected)}.\n{self.hint}"
        for (name, before), after in zip(self.arguments.items(), given, strict=True):
            if _shown(before) != _shown(after):
                return f"The result is right, but `{name}` was changed in place. Work on a copy."
            if getattr(after, "requires_grad", False) and not _has_a_gradient(result, after, found):
                return (
                    f"The value is right, but its gradient for `{name}` is NaN or missing. Keep to torch's "
                    "functions, and take out an infinity or a zero before you multiply or divide by it."
                )
        return None


class Check:
    """Call it with a function, for a `Verdict`. It never raises, so that the notebook runs on.

    >>> check = Check(Case(6, "Double it.", x=3))
    >>> check(lambda x: 2 * x)
    Right. It passes every case.
    >>> check(lambda x: x + 2)
    Not yet. Given x = 3:
    It returned 5, but should return 6.
    Double it.
    """

    def __init__(self, *cases: Case) -> None:
        self.cases = cases

    def __call__(self, function: Callable[..., Any]) -> Verdict:
        for case in self.cases:
            given = copy.deepcopy(list(case.arguments.values()))
            try:
                result = function(*given)
            except Exception as error:
                line = traceback.extract_tb(error.__traceback__)[1:2]
                where = f", at `{line[0].line}`" if line and line[0].line else ""
                fault: str | None = f"It raised {type(error).__name__}{where}: {error}"
            else:
                if result is None and case is self.cases[0]:
                    return Verdict("Not answered yet.", "Have it return a result, and run the cell.")
                fault = case.fault(result, given)
            if fault:
                arguments = ", ".join(f"{name} = {_shown(value)}" for name, value in case.arguments.items())
                return Verdict("Not yet.", f"Given {arguments}:\n{fault}")
        return Verdict("Right.", "It passes every case.")


def flags(*rows: str) -> np.ndarray:
    """A mask from strings such as ``"101"``. Several make a batch."""
    masks = np.array([[flag == "1" for flag in row] for row in rows])
    return masks if len(rows) > 1 else masks[0]


def _numbers(value: Any) -> np.ndarray | None:
    try:
        return np.array(value.tolist() if torch.is_tensor(value) else value, dtype=float)
    except (TypeError, ValueError, RuntimeError):
        return None


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f'"{key}": {_shown(part)}' for key, part in value.items()) + "}"
    if isinstance(value, bool):
        return str(value)
    numbers = np.array(_numbers(value))
    return f"[{', '.join(map(_shown, numbers))}]" if numbers.ndim else f"{numbers + 0:.4g}"


def _has_a_gradient(result: Any, argument: torch.Tensor, value: np.ndarray) -> bool:
    if not getattr(result, "requires_grad", False):
        return not value.any()  # a constant 0, returned for a special case, needs no gradient
    (gradient,) = torch.autograd.grad(result.sum(), argument, retain_graph=True, allow_unused=True)
    return gradient is not None and bool(gradient.isfinite().all())
