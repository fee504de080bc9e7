"""Write the repository's GitHub address everywhere that it is needed. Run it again if the address changes.

It fills in blanks, and swaps the last address for the new one. Whatever else you have written stays.
"""

import argparse
import json
import re
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path

from scripts import ROOT, links
from scripts.lessons import FIRST_CELL, dumps, lessons, set_text, set_up_cell, text_of

COLAB = "https://colab.research.google.com"
BADGE = f"[![Open in Colab]({COLAB}/assets/colab-badge.svg)]"
ADDRESS = re.compile(
    r"(?:https://(?:www\.)?github\.com/|git@github\.com:)([A-Za-z0-9-]+)/([\w.-]+?)(?:\.git)?/?", re.ASCII
)
NO_SOURCE = '\nSOURCE = ""'


@dataclass(frozen=True)
class Repository:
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
    if old := published_at():
        texts = {path: moved(text, old, new) for path, text in texts.items()}
    else:
        for path, pairs in to_fill.items():
            for blank, value in pairs.items():
                texts[path] = texts[path].replace(blank, value, 1)
    # The package's metadata may have addresses of the reader's own.
    for path in to_fill:
        if new.url not in texts[path] and path.name != "pyproject.toml":
            sys.exit(
                f"Nothing was changed. {path.name} has lost its place for the address: write {new.url} there."
            )
    return texts | {path: published(path, texts[path], new) for path in lessons()}


def published_at() -> Repository | None:
    """The last address, if there is one."""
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
        FIRST_CELL: {NO_SOURCE: f'\nSOURCE = "git+{repository.url}"'},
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


def moved(text: str, old: Repository, new: Repository) -> str:
    """With the new address for the old. One that only starts alike, such as ``old.url + "-2"``, stays."""
    end = r"(?=\.git\b|(?!\.?[\w-]))"
    # A book at the root of its owner's site shares that address with all their other pages.
    page = r'(?=notebooks/|book/|[\s)"])' if old.book.endswith(".github.io/") else ""
    swaps = {old.url: (new.url, end), old.colab: (new.colab, end), old.book: (new.book, page)}
    pattern = "|".join(re.escape(address) + after for address, (_, after) in swaps.items())
    return re.sub(pattern, lambda found: swaps[found[0]][0], text)


def published(path: Path, text: str, repository: Repository) -> str:
    """A lesson that works alone: with a badge, a source to install from, and links to the site."""
    notebook = json.loads(text)
    prose = [cell for cell in notebook["cells"] if cell["cell_type"] == "markdown"]
    for cell in prose:
        set_text(cell, links.absolute(text_of(cell), repository.book))
    if prose and not any(BADGE in text_of(cell) for cell in prose):
        set_text(prose[0], f"{text_of(prose[0])}\n\n{repository.badge(path.name)}")
    elif prose:
        # A lesson that began as a copy of another has that one's badge.
        any_badge = re.escape(repository.badge("NAME")).replace("NAME", r"\w+\.ipynb")
        set_text(prose[0], re.sub(any_badge, repository.badge(path.name), text_of(prose[0]), count=1))
    if set_up := set_up_cell(notebook):
        set_text(set_up, text_of(set_up).replace(NO_SOURCE, f'\nSOURCE = "git+{repository.url}"'))
    return dumps(notebook)


if __name__ == "__main__":
    main()
