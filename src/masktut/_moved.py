"""The migration for saved files, which name each class and function by the module that defined it then."""

import sys
from functools import partial
from pkgutil import resolve_name
from types import ModuleType

# By old module, the names that a saved file may ask of it, and the module that has each now.
MOVED = {
    "choosing": {"masked_argmax": "sampling"},
    "segments": {"Segments": "distributions.segments"},
    "report": {"Finding": "checker.report", "MaskReport": "checker.report"},
    "checker.findings": {"Finding": "checker.report"},
    "checker.play": {"check_masks": "checker"},
    "sb3.action_distribution": {"ActionDistribution": "sb3.common.distribution"},
    "sb3.dependent_heads_policy": {"DependentHeadsPolicy": "sb3.dependent_heads.policy"},
    "sb3.dqn_policy": {"MaskedDQNPolicy": "sb3.dqn.policy", "MaskedQNetwork": "sb3.dqn.policy"},
    "sb3.n_step_buffer": {
        "DictNStepReplayBuffer": "sb3.dqn.n_step_buffer",
        "_Columns": "sb3.dqn.n_step_buffer",
    },
    "sb3.policy": {"MaskedPolicy": "sb3.masked_policy"},
    "sb3.self_masking_lstm_policy": {"SelfMaskingLstmPolicy": "sb3.self_masking.lstm_policy"},
    "sb3.self_masking_policy": {"SelfMaskingPolicy": "sb3.self_masking.policy"},
    "sb3.shared": {"FlattenParts": "sb3.common.features"},
}


def add_old_modules() -> None:
    """Make each old module importable. A name loads on first use, since most need torch."""
    for old in MOVED:
        module = sys.modules[f"masktut.{old}"] = ModuleType(f"masktut.{old}")
        vars(module)["__getattr__"] = partial(_load, old)


def _load(old: str, name: str) -> object:
    if name not in MOVED[old]:
        raise AttributeError(f"module 'masktut.{old}' has no attribute {name!r}")
    return resolve_name(f"masktut.{MOVED[old][name]}:{name}")
