"""Copy scripts/first_cell.txt into every lesson, as its set-up cell."""

import argparse
import difflib
import json
import statistics
import sys

from scripts.lessons import FIRST_CELL, TITLE, dumps, lessons, set_text, set_up_cell, text_of


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    new = FIRST_CELL.read_text(encoding="utf-8").strip()
    if not new.startswith(TITLE):
        sys.exit(f"{FIRST_CELL.name} must start with {TITLE!r}, by which a lesson's set-up cell is found.")
    notebooks = {path: json.loads(path.read_text(encoding="utf-8")) for path in lessons()}
    cells = {path: set_up_cell(notebook) for path, notebook in notebooks.items()}
    # What most lessons have is the last version. A cell that differs from both holds somebody's own edit.
    last = statistics.mode([text_of(cell) for cell in cells.values() if cell] or [new])
    print(*difflib.unified_diff(last.splitlines(), new.splitlines(), "was", "is", lineterm=""), sep="\n")
    edited = []
    for path, cell in cells.items():
        if cell is None:
            hidden = {"cellView": "form", "jupyter": {"source_hidden": True}, "tags": ["remove-cell"]}
            cell = {
                "cell_type": "code",
                "execution_count": None,
                "id": "set-up",
                "metadata": hidden,
                "outputs": [],
            }
            notebooks[path]["cells"].insert(1, cell)
        elif text_of(cell) == new:
            continue
        elif text_of(cell) != last:
            edited.append(path.name)
            continue
        set_text(cell, new)
        path.write_text(dumps(notebooks[path]), encoding="utf-8", newline="\n")
        print("Refreshed", path.name)
    if edited:
        sys.exit(
            f"Left alone, as the set-up cell differs from the other lessons': {', '.join(edited)}. "
            "Move what you want to keep to another cell, delete that one, and run this again."
        )


if __name__ == "__main__":
    main()
