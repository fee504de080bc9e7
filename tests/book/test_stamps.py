import inspect
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

import masktut
from scripts import stamps

FILES = {
    "pkg/__init__.py": "from pkg.a import f\nif TYPE_CHECKING:\n    from pkg.lazy import G",
    "pkg/a.py": "import numpy\ndef f():\n    from .base import x",
    "pkg/base.py": "from pkg import a\nx = 1",
    "pkg/lazy.py": "G = 1",
    "pkg/sub/__init__.py": "",
    "pkg/sub/b.py": "def show(name):\n    return read(f'{name}.html')",
    "pkg/sub/page.html": "<p>",
    "pkg/sub/.page.html.swp": "an editor's file",
    "pkg/unused.py": "",
}
# What pkg/__init__.py leads to: at once, within a function, or only for a type checker, as a lazy name does.
TOP = {"pkg/__init__.py", "pkg/a.py", "pkg/base.py", "pkg/lazy.py"}
SUB = {"pkg/sub/__init__.py", "pkg/sub/b.py", "pkg/sub/page.html"}


@pytest.fixture
def source(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    return tmp_path


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("import numpy, sys", set()),
        ("from pkg import f", TOP),
        ("from pkg import G", TOP),
        ("import pkg as p", TOP),
        ("from pkg import *", TOP),
        ("from pkg import unused", TOP | {"pkg/unused.py"}),
        ("import pkg.sub.b", TOP | SUB),
        ("from pkg.sub import b", TOP | SUB),
        ("from pkg.sub.b import show", TOP | SUB),
    ],
)
def test_files_used(source, code, expected):
    assert {path.relative_to(source).as_posix() for path in stamps.files_used(code, source)} == expected


def test_every_public_name_leads_to_its_module_even_if_it_loads_lazily():
    used = stamps.files_used("import masktut", Path(masktut.__file__).parents[1])
    assert {Path(inspect.getfile(getattr(masktut, name))) for name in masktut.__all__} <= set(used)


def test_finding_the_files_runs_no_code(source):
    (source / "pkg/base.py").write_text("1 / 0")
    assert source / "pkg/base.py" in stamps.files_used("1 / 0\nimport pkg", source)


def test_only_a_change_that_can_affect_the_results_changes_the_stamp(source, monkeypatch):
    def stamp(prose="a", code="%time 1\nimport pkg.sub.b", **edits):
        for name, text in edits.items():
            next(source.rglob(f"{name}.*")).write_text(text)
        nbformat.write(
            new_notebook(cells=[new_markdown_cell(prose), new_code_cell(code)]), source / "n.ipynb"
        )
        return stamps.stamp(source / "n.ipynb", source)

    same = {stamp(), stamp(prose="b"), stamp(unused="y = 2"), stamp(base=FILES["pkg/base.py"] + "  # why")}
    assert len(same) == 1
    different = [stamp(), stamp(code="import pkg.sub.b"), stamp(base="x = 2"), stamp(page="<b>")]
    monkeypatch.setattr(stamps, "_versions", lambda: ["torch 99"])
    assert len({*different, stamp()}) == 5


def test_the_versions_that_count_are_those_of_what_lessons_import():
    names = {line.split()[0] for line in stamps._versions()}
    assert {"torch", "stable-baselines3", "matplotlib", "pillow", "pygame-ce", "pettingzoo"} <= names
    assert not {"ruff", "mypy", "playwright"} & names
