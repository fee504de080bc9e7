"""The lessons' files: which they are, and how to edit one and leave the rest of it as it was."""

import json
from pathlib import Path
from typing import Any

import yaml

from scripts import ROOT

Cell = dict[str, Any]
FIRST_CELL = ROOT / "scripts" / "first_cell.txt"


def lessons() -> list[Path]:
    """The notebooks in the table of contents. Any other in their folder is a reader's own."""
    parts = yaml.safe_load((ROOT / "_toc.yml").read_text(encoding="utf-8"))["parts"]
    names = [chapter["file"].removesuffix(".ipynb") for part in parts for chapter in part["chapters"]]
    return [ROOT / f"{name}.ipynb" for name in names if name.startswith("notebooks/")]


def text_of(cell: Cell) -> str:
    return "".join(cell["source"])


def set_text(cell: Cell, text: str) -> None:
    cell["source"] = text.splitlines(keepends=True)


def set_up_cell(notebook: dict[str, Any]) -> Cell | None:
    """Found by its title, as a reader may have put cells of their own above it."""
    code = (cell for cell in notebook["cells"] if cell["cell_type"] == "code")
    return next((cell for cell in code if text_of(cell).startswith("# @title Set up:")), None)


def dumps(notebook: dict[str, Any]) -> str:
    """In Jupyter's own layout, so that the diff shows only what has changed."""
    return json.dumps(notebook, indent=1, ensure_ascii=False) + "\n"
