import ast
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import masktut


def run(code, *flags):
    return subprocess.run(
        [sys.executable, *flags, "-c", code], capture_output=True, text=True, check=True
    ).stdout


def test_import_is_light():
    code = "import sys, masktut; masktut.sample(2, [0, 1]); print({'torch', 'matplotlib'} & set(sys.modules))"
    assert run(code).strip() == "set()"


def test_every_public_name_loads():
    assert all(getattr(masktut, name) and name in dir(masktut) for name in masktut.__all__)
    with pytest.raises(AttributeError):
        masktut.misspelt  # noqa: B018


def test_checks_hold_without_asserts():
    code = """
import masktut as mt, torch
from stable_baselines3.common.env_util import make_vec_env
def wrapped(mask):
    env = mt.VecMaskWrapper(make_vec_env("CartPole-v1"), lambda obs: [mask])
    env.reset()
    env.action_masks()
users = [
    wrapped,
    lambda mask: mt.sample(2, mask, on_empty="raise"),
    lambda mask: mt.masked_argmax([1, 2], mask),
    lambda mask: mt.MaskedMultiCategorical(torch.zeros(2), 2, mask),
]
for use in users:
    for mask in ([1], [1, 2], [0, 0]):
        try:
            use(mask)
        except mt.MaskError:
            print("refused")
"""
    assert run(code, "-O").split() == ["refused"] * 12


# What each module held when a release could write its path into a saved model.
SAVED_PATHS = {
    "errors": "MaskError EmptyMaskError ForbiddenActionError MaskWarning",
    "envs.mask_in_observation": "MaskInObservation",
    "envs.turn_based": "TurnBasedEnv",
    "heads": "Heads heads_of check_on_empty resolve_empty",
    "masks": "flatten_mask split_mask to_gymnasium from_gymnasium read_mask read_masks read_single_mask "
    "is_per_head to_numpy",
    "sampling": "sample",
    "choosing": "masked_argmax choose_one choose_uniformly broadcasts_to",
    "report": "Finding MaskReport",
    "checker": "check_masks",
    "segments": "Segments",
    "distributions": "MaskedMultiCategorical",
    "sb3.policy": "MaskedPolicy",
    "sb3.action_distribution": "ActionDistribution",
    "sb3.vec_mask_wrapper": "VecMaskWrapper",
    "sb3.self_masking_policy": "SelfMaskingPolicy",
    "sb3.self_masking_lstm_policy": "SelfMaskingLstmPolicy",
    "sb3.shared": "FlattenParts",
    "sb3.dependent_heads_policy": "DependentHeadsPolicy",
    "sb3.dqn": "MaskedDQN",
    "sb3.dqn_policy": "MaskedDQNPolicy MaskedQNetwork",
    "sb3.n_step_buffer": "DictNStepReplayBuffer",
    "sb3.export": "exportable Greedy",
    "sb3.export_normalisation": "Normalise",
    "taxi": "action_mask",
    "masks.layouts": "flatten_mask split_mask to_gymnasium from_gymnasium",
    "sampling.spaces": "sample",
    "sampling.argmax": "masked_argmax",
    "checker.findings": "Finding",
    "checker.report": "MaskReport",
    "checker.play": "check_masks",
    "distributions.categorical": "MaskedMultiCategorical",
    "distributions.segments": "Segments",
}


@pytest.mark.parametrize(("path", "names"), SAVED_PATHS.items(), ids=SAVED_PATHS)
def test_a_path_that_saved_models_name_still_holds_its_names(path, names):
    module = import_module(f"masktut.{path}")
    assert [getattr(module, name).__name__ for name in names.split()] == names.split()
    assert not hasattr(module, "misspelt")


def test_the_path_of_every_public_name_is_held_to():
    for name in set(masktut.__all__) - {"taxi"}:
        assert name in SAVED_PATHS[getattr(masktut, name).__module__.removeprefix("masktut.")].split()


def test_each_part_imports_only_from_those_before_it():
    order = [
        "errors",
        "heads",
        "masks",
        "sampling",
        "taxi",
        "envs",
        "distributions",
        "sb3",
        "checker",
        "lessons",
    ]
    package = Path(masktut.__file__).parent
    for path in set(package.rglob("*.py")) - set(package.glob("_*.py")):
        part = path.relative_to(package).with_suffix("").parts[0]
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("masktut."):
                assert order.index(node.module.split(".")[1]) <= order.index(part), path
