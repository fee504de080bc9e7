import ast
import subprocess
import sys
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


def test_each_part_imports_only_from_those_before_it():
    order = [
        "errors",
        "limits",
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
