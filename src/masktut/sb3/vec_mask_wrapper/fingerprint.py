"""A fingerprint of envs, to show that a call such as a getter has left them exactly as they were."""

import io
import pickle
from logging import Logger
from types import CellType, FunctionType, ModuleType
from typing import Any

import gymnasium as gym
from stable_baselines3.common.monitor import ResultsWriter

from masktut.envs.mask_in_observation import MaskInObservation

_WRITTEN_IN_C = 1 << 7 | 1 << 8  # CPython's flags for a type that cannot be called, or cannot be changed


def fingerprint(envs: list[gym.Env]) -> object:
    """All that the envs hold, as bytes. If a part cannot be read, an object that equals no other."""
    file = io.BytesIO()
    try:
        _WholeState(file, protocol=5).dump(envs)
    except Exception:  # such as a simulator in C, whose own pickling may raise anything
        return object()
    return file.getvalue()


class _WholeState(pickle.Pickler):
    """Writes what a plain pickle leaves out: closures, class attributes, and what ``EzPickle`` hides."""

    def reducer_override(self, value: Any) -> Any:
        parts: Any
        is_picture = type(value).__module__.startswith("pygame")
        if is_picture or isinstance(value, ModuleType | Logger | ResultsWriter):  # no part of an env's state
            parts = None
        elif isinstance(value, FunctionType):
            parts = value.__closure__, value.__defaults__, vars(value)
        elif isinstance(value, CellType):
            parts = [value.cell_contents]
        elif isinstance(value, type) and _is_plain(value):
            parts = [_data_of(base) for base in value.__mro__]
        elif isinstance(value, MaskInObservation):
            parts = vars(value) | {"_may_have_changed": None}  # which any call sets, a getter too
        elif _is_plain(type(value)):
            parts = type(value), object.__getstate__(value)
        else:
            return NotImplemented  # containers, arrays and generators pickle all that they hold
        # This pickle is only compared, never loaded, so any call will do as the object's recipe.
        return int, (id(value),), parts


def _is_plain(kind: type) -> bool:
    """Whether a class is pure Python, so that its instances keep everything in their attributes."""
    return kind.__new__ is object.__new__ and not kind.__flags__ & _WRITTEN_IN_C


def _data_of(kind: type) -> list[Any]:
    """The attributes of a class, without its methods and properties."""
    named = (value for name, value in vars(kind).items() if not name.startswith(("__", "_abc_")))
    return [value for value in named if not hasattr(value, "__get__")]
