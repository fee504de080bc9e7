"""Write the repository's GitHub address everywhere that it is needed. Run it again if the address changes.

It fills in blanks, and swaps the last address for the new one. Whatever else you have written stays.
"""

import argparse
import re
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path

import nbformat

from scripts import ROOT, links
from scripts.lessons import FIRST_CELL, file_text, lessons, set_up_cell

COLAB = "https://colab.research.google.com"
BADGE = f"[![Open in Colab]({COLAB}/assets/colab-badge.svg)]"
ADDRESS = re.compile(
    r"(?:https://(?:www\.)?github\.com/|git@github\.com:)([A-Za-z0-9-]+)/([\w.-]+?)(?:\.git)?/?", re.ASCII
)
# The line of the set-up cell that says where to install masktut from, while it has no address.
NO_SOURCE = '\nSOURCE = ""'


@dataclass(frozen=True)
class Repository:
    """A GitHub repository, and the addresses that follow from its name."""

    owner: str
    name: str

    @property
    def url(self) -> str:
        return f"https://github.com/{self.owner}/{self.name}"

    @property
    def book(self) -> str:
        host = f"{self.owner.lower()}.github.io"
        return f"https://{host}/" if self.name.lower() == host else f"https://{host}/{self.name}/"

    @property
    def colab(self) -> str:
        return f"{COLAB}/github/{self.owner}/{self.name}"

    @property
    def source_line(self) -> str:
        """What takes the place of ``NO_SOURCE``."""
        return f'\nSOURCE = "git+{self.url}"'

    def badge(self, notebook: str) -> str:
        return f"{BADGE}({self.colab}/blob/main/notebooks/{notebook})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url", help="https://github.com/OWNER/NAME")
    url = parser.parse_args().url
    if not (match := ADDRESS.fullmatch(url.strip())):
        parser.error(
            f"{url!r} is not the address of a GitHub repository. Expected https://github.com/OWNER/NAME"
        )
    repository = Repository(*match.groups())
    # Work out every change before writing any, so that a failure leaves the checkout as it was.
    for path, text in changes(repository).items():
        path.write_text(text, encoding="utf-8", newline="\n")
    print(f'Commit, push to main, and set Settings > Pages > Source to "GitHub Actions".\n{repository.book}')


def changes(new: Repository) -> dict[Path, str]:
    """The new text of every file that holds the address."""
    to_fill = blanks(new)
    texts = {path: path.read_text(encoding="utf-8") for path in (*to_fill, *lessons())}
    if old := last_address():
        texts = {path: swap_address(text, old, new) for path, text in texts.items()}
    else:
        for path, pairs in to_fill.items():
            for blank, value in pairs.items():
                texts[path] = texts[path].replace(blank, value, 1)
    # Each of these files must now hold the address, except pyproject.toml, where an author's own URLs stay.
    for path in to_fill:
        if new.url not in texts[path] and path.name != "pyproject.toml":
            sys.exit(
                f"Nothing was changed. {path.name} has lost its place for the address: write {new.url} there."
            )
    return texts | {path: published_lesson(path, texts[path], new) for path in lessons()}


def last_address() -> Repository | None:
    """Where the book was last published, as the set-up cell has it. None if it never was."""
    found = re.search(
        rf'^SOURCE = "git\+{ADDRESS.pattern}"', FIRST_CELL.read_text(encoding="utf-8"), re.MULTILINE
    )
    return Repository(*found.groups()) if found else None


def blanks(repository: Repository) -> dict[Path, dict[str, str]]:
    """For each file, what stands there while the book has no address, and what takes its place."""
    badge, install = repository.badge("01_why_mask.ipynb"), f"pip install git+{repository.url}"
    own_urls = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"].get("urls", {})
    urls = {"Documentation": repository.book, "Repository": repository.url}
    return {
        FIRST_CELL: {NO_SOURCE: repository.source_line},
        ROOT / "_config.yml": {
            ' url: ""': f" url: {repository.url}",
            ' colab_url: ""': f" colab_url: {COLAB}",
            ' baseurl: ""': f" baseurl: {repository.book}",
            " use_repository_button: false": " use_repository_button: true",
        },
        ROOT / "pyproject.toml": {
            "# scripts/publish.py fills these in.\n": "".join(
                f'{name} = "{url}"\n' for name, url in urls.items() if name not in own_urls
            )
        },
        ROOT / "README.md": {
            "<!-- address -->": f"[Read the book]({repository.book}), or run it: {badge}\n\n"
            f"With no clone: `{install}`"
        },
        ROOT / "book/running.md": {
            "<!-- address -->": f"To get one, run `git clone {repository.url}`. With no clone: `{install}`",
            "This copy of the book has no public address, so it has no Colab buttons. ": (
                "Press the rocket at the top of a lesson, choose Colab, and run all cells.\n\n"
                "For a version of your own there is a longer way. "
            ),
        },
    }


def swap_address(text: str, old: Repository, new: Repository) -> str:
    """With the new address for the old. One that only starts alike, such as ``old.url + "-2"``, stays."""
    name_ends = r"(?=\.git\b|(?!\.?[\w-]))"  # next comes ".git", or nothing that could be more of a name
    # A book at the root of its owner's site shares that address with their other pages, whose links stay.
    in_the_book = r'(?=notebooks/|book/|[\s)"])' if old.book.endswith(".github.io/") else ""
    patterns = [
        re.escape(old.url) + name_ends,
        re.escape(old.colab) + name_ends,
        re.escape(old.book) + in_the_book,
    ]
    swaps = {old.url: new.url, old.colab: new.colab, old.book: new.book}
    return re.sub("|".join(patterns), lambda found: swaps[found[0]], text)


def published_lesson(path: Path, text: str, repository: Repository) -> str:
    """A lesson that works alone: with a badge, a source to install from, and links to the site."""
    notebook, badge = nbformat.reads(text, as_version=4), repository.badge(path.name)
    prose = [cell for cell in notebook.cells if cell.cell_type == "markdown"]
    for cell in prose:
        cell.source = links.absolute(cell.source, repository.book)
    if any(BADGE in cell.source for cell in prose):
        # A lesson that began as a copy of another has that one's badge.
        any_badge = re.escape(repository.badge("NAME")).replace("NAME", r"\w+\.ipynb")
        prose[0].source = re.sub(any_badge, badge, prose[0].source, count=1)
    elif prose:
        prose[0].source += f"\n\n{badge}"
    if set_up := set_up_cell(notebook):
        set_up.source = set_up.source.replace(NO_SOURCE, repository.source_line)
    return file_text(notebook)


if __name__ == "__main__":
    main()
