"""Copy scripts/first_cell.txt into every lesson, as its set-up cell."""

import argparse
import difflib
import statistics
import sys

import nbformat

from scripts.lessons import FIRST_CELL, SET_UP_TITLE, file_text, lessons, set_up_cell

# Folds the cell in Colab and in Jupyter, and leaves it out of the book.
HIDDEN = {"cellView": "form", "jupyter": {"source_hidden": True}, "tags": ["remove-cell"]}


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    new = FIRST_CELL.read_text(encoding="utf-8").strip()
    if not new.startswith(SET_UP_TITLE):
        sys.exit(f"{FIRST_CELL.name} must start with {SET_UP_TITLE!r}, by which a set-up cell is found.")
    notebooks = {path: nbformat.read(path, as_version=4) for path in lessons()}
    cells = {path: set_up_cell(notebook) for path, notebook in notebooks.items()}
    # What most lessons have is the old version. A cell that is neither old nor new holds somebody's own edit.
    old = statistics.mode([cell.source for cell in cells.values() if cell] or [new])
    print(*difflib.unified_diff(old.splitlines(), new.splitlines(), "was", "is", lineterm=""), sep="\n")
    edited = [path.name for path, cell in cells.items() if cell and cell.source not in (old, new)]
    for path, cell in cells.items():
        if cell is None:
            notebooks[path].cells.insert(1, nbformat.v4.new_code_cell(new, id="set-up", metadata=HIDDEN))
        elif cell.source == old and old != new:
            cell.source = new
        else:
            continue
        path.write_text(file_text(notebooks[path]), encoding="utf-8", newline="\n")
        print("Refreshed", path.name)
    if edited:
        sys.exit(
            f"Left alone, as the set-up cell differs from the other lessons': {', '.join(edited)}. "
            "Move what you want to keep to another cell, delete that one, and run this again."
        )


if __name__ == "__main__":
    main()
