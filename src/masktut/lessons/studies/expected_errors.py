"""Show an error that a lesson provokes on purpose."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def must_raise(kind: type[Exception]) -> Iterator[None]:
    """Print the error of this kind that the block raises. If it raises none, the lesson is wrong, so fail.

    >>> with must_raise(ZeroDivisionError):
    ...     1 / 0
    ZeroDivisionError: division by zero
    >>> with must_raise(ZeroDivisionError):
    ...     pass
    Traceback (most recent call last):
    AssertionError: expected ZeroDivisionError, but nothing was raised
    """
    try:
        yield
    except kind as error:
        print(f"{type(error).__name__}: {error}")
    else:
        raise AssertionError(f"expected {kind.__name__}, but nothing was raised")
