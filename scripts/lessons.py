"""The lessons' files: which they are, and how to edit one and leave the rest of it as it was."""

import json
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from scripts import ROOT

Cell = dict[str, Any]
TITLE = "# @title Set up:"
FIRST_CELL = ROOT / "scripts" / "first_cell.txt"


@cache
def pages() -> list[str]:
    """What the table of contents lists, such as ``notebooks/01_why_mask``."""
    toc = yaml.safe_load((ROOT / "_toc.yml").read_text(encoding="utf-8"))
    files = [chapter["file"] for part in toc["parts"] for chapter in part["chapters"] if "file" in chapter]
    return [file.removesuffix(".ipynb").removesuffix(".md") for file in (toc["root"], *files)]


def lessons() -> list[Path]:
    """The notebooks among those. Any other in their folder is a reader's own."""
    return [path for name in pages() if (path := ROOT / f"{name}.ipynb").exists()]


def text_of(cell: Cell) -> str:
    return "".join(cell["source"])


def set_text(cell: Cell, text: str) -> None:
    cell["source"] = text.splitlines(keepends=True)


def set_up_cell(notebook: dict[str, Any]) -> Cell | None:
    """Found by its title, as a reader may have put cells of their own above it."""
    code = (cell for cell in notebook["cells"] if cell["cell_type"] == "code")
    return next((cell for cell in code if TITLE in text_of(cell)), None)


def dumps(notebook: dict[str, Any]) -> str:
    """In Jupyter's own layout, so that the diff shows only what has changed."""
    return json.dumps(notebook, indent=1, ensure_ascii=False) + "\n"
