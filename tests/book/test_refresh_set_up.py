import subprocess
import sys

import nbformat

from tests.checkout import copy_to


def test_every_lesson_gets_the_new_cell_and_no_edit_is_lost(tmp_path):
    checkout = copy_to(tmp_path)
    paths = sorted(checkout.glob("notebooks/[0-9]*.ipynb"))
    edited, bare, moved = notebooks = [nbformat.read(path, as_version=4) for path in paths[:3]]
    edited.cells[1].source += "\nmine = 1"
    deleted = bare.cells.pop(1)
    moved.cells.insert(1, nbformat.v4.new_code_cell("mine = 2"))
    own = checkout / "notebooks/mine.ipynb"
    for path, notebook in zip([*paths[:3], own], [*notebooks, moved], strict=True):
        nbformat.write(notebook, path)
    untouched = {path: path.read_bytes() for path in (paths[0], own)}
    new = f"{deleted.source}\nprint('new')"
    (checkout / "scripts/first_cell.txt").write_text(f"{new}\n")

    command = [sys.executable, "-m", "scripts.refresh_set_up"]
    result = subprocess.run(command, cwd=checkout, capture_output=True, text=True)

    assert result.returncode == 1 and f"differs from the other lessons': {paths[0].name}. " in result.stderr
    assert {path: path.read_bytes() for path in untouched} == untouched
    bare, moved, *others = (nbformat.read(path, as_version=4) for path in paths[1:])
    nbformat.validate(bare)
    assert bare.cells[1].metadata == deleted.metadata
    assert [cell.source for cell in moved.cells[1:3]] == ["mine = 2", new]
    assert {notebook.cells[1].source for notebook in (bare, *others)} == {new}

    (checkout / "scripts/first_cell.txt").write_text(new.replace("Set up:", "Setup:"))
    assert "must start with" in subprocess.run(command, cwd=checkout, capture_output=True, text=True).stderr
