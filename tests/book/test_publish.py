import json
import re
import subprocess
import sys
import tomllib

import nbformat
import pytest
import yaml

from scripts import links
from tests.checkout import copy_to

URL = "https://github.com/Some-Owner/masks.book"
COLAB = "https://colab.research.google.com"


def publish(checkout, url):
    command = [sys.executable, "-m", "scripts.publish", url]
    return subprocess.run(command, cwd=checkout, capture_output=True, text=True)


def texts(checkout):
    kinds = {".md", ".ipynb", ".toml", ".yml", ".txt"}
    return {path: path.read_text(encoding="utf-8") for path in checkout.rglob("*") if path.suffix in kinds}


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    checkout = copy_to(tmp_path_factory.mktemp("publish"))
    for url in ("git@github.com:first-try/old.git", f"{URL}.git/"):
        assert publish(checkout, url).returncode == 0
    return checkout


def test_the_address_is_everywhere(published):
    first_cell = (published / "scripts/first_cell.txt").read_text().strip()
    assert f'SOURCE = "git+{URL}"' in first_cell
    for path in published.glob("notebooks/*.ipynb"):
        title, setup = nbformat.read(path, as_version=4).cells[:2]
        assert title.source.count("colab-badge") == 1
        assert title.source.endswith(
            f"({COLAB}/github/Some-Owner/masks.book/blob/main/notebooks/{path.name})"
        )
        assert setup.source == first_cell
        assert not re.search(r"\]\((?!https:)[\w./]+\.(ipynb|md)", path.read_text(encoding="utf-8"))
    config = yaml.safe_load((published / "_config.yml").read_text())
    assert config["repository"] == {"url": URL, "branch": "main"}
    assert config["launch_buttons"]["colab_url"] == COLAB
    book = "https://some-owner.github.io/masks.book/"
    assert config["html"] == {"baseurl": book, "use_repository_button": True}
    lesson = (published / "notebooks/14_dependent_heads.ipynb").read_text(encoding="utf-8")
    assert f"[lesson 9]({book}notebooks/09_many_heads.html)" in lesson
    assert f"({book}book/api.html#heads-that-depend-on-each-other)" in lesson
    project = tomllib.loads((published / "pyproject.toml").read_text())["project"]
    assert project["urls"] == {"Documentation": book, "Repository": URL}
    assert "lessons" in project["optional-dependencies"]
    pages = texts(published)
    assert f"({book})" in pages[published / "README.md"]
    assert all(f"git+{URL}" in pages[published / name] for name in ("README.md", "book/running.md"))


def test_links_lead_to_files_and_the_old_address_is_gone(published):
    everything = "".join(texts(published).values())
    assert "first-try" not in everything
    assert "no public address" not in everything
    targets = re.findall(r"Some-Owner/masks\.book/blob/main/([\w/.]+)", everything)
    assert targets
    assert all((published / target).exists() for target in targets)


@pytest.mark.parametrize("url", [URL, "owner/name", "https://gitlab.com/a/b", f"{URL}/tree/main"])
def test_a_repeat_or_a_bad_address_changes_nothing(published, url):
    before = texts(published)
    result = publish(published, url)
    assert ("Expected https://github.com/OWNER/NAME" in result.stderr) == (url != URL)
    assert texts(published) == before


def edit_lesson(path, change):
    notebook = nbformat.read(path, as_version=4)
    change(notebook.cells)
    nbformat.write(notebook, path)


def test_nothing_that_a_reader_wrote_is_lost(tmp_path):
    checkout, cell = copy_to(tmp_path), nbformat.v4.new_code_cell
    own = checkout / "notebooks/mine.ipynb"
    own.write_text(json.dumps(nbformat.v4.new_notebook(cells=[cell("a = 1"), cell("b = 2")])))
    (checkout / "notebooks/Untitled.ipynb").touch()
    lesson, before = checkout / "notebooks/06_sampling.ipynb", own.read_text()
    edit_lesson(lesson, lambda cells: cells[1].update(source=f"{cells[1].source}\nmine_in_set_up = 1"))
    edit_lesson(lesson, lambda cells: cells.insert(1, cell("mine_above_set_up = 1")))
    written = {
        "_config.yml": ("  use_repository_button:", "  favicon: mine.png\n  use_repository_button:"),
        "pyproject.toml": (
            "[project.urls]\n",
            '[project.urls]\nMine = "https://github.com/first-try/old-tools"\n',
        ),
        "README.md": ("```python", "Mine, under the address.\n\n```python"),
        "book/running.md": ("Download a lesson", "Mine, by the address. Download a lesson"),
    }
    for name, (old, new) in written.items():
        (checkout / name).write_text((checkout / name).read_text("utf-8").replace(old, new), "utf-8")

    assert publish(checkout, "https://github.com/first-try/old").returncode == 0
    edit_lesson(lesson, lambda cells: cells[0].update(source=f"{cells[0].source}\n\nMine, below the badge."))
    assert publish(checkout, URL).returncode == 0

    assert own.read_text() == before
    assert all(new in (checkout / name).read_text("utf-8") for name, (_, new) in written.items())
    assert yaml.safe_load((checkout / "_config.yml").read_text())["html"]["favicon"] == "mine.png"
    title, above, set_up = nbformat.read(lesson, as_version=4).cells[:3]
    assert title.source.endswith(
        "masks.book/blob/main/notebooks/06_sampling.ipynb)\n\nMine, below the badge."
    )
    assert above.source == "mine_above_set_up = 1"
    assert set_up.source.endswith("mine_in_set_up = 1") and f'SOURCE = "git+{URL}"' in set_up.source


def test_a_missing_blank_changes_nothing(tmp_path):
    checkout = copy_to(tmp_path)
    (checkout / "README.md").write_text("All mine.")
    before = texts(checkout)
    assert "README.md has lost its place for the address" in publish(checkout, URL).stderr
    assert texts(checkout) == before


@pytest.mark.parametrize("earlier", [[], ["https://github.com/first-try/old"]])
def test_an_address_that_was_set_in_the_config_first_still_gets_everywhere(tmp_path, earlier):
    checkout = copy_to(tmp_path)
    assert all(publish(checkout, url).returncode == 0 for url in earlier)
    config, toc = checkout / "_config.yml", checkout / "_toc.yml"
    config.write_text(re.sub(r"\n  url: .*", f'\n  url: "{URL}"', config.read_text()))
    toc.write_text(f"{toc.read_text()}      - url: https://example.org\n")
    assert publish(checkout, URL).returncode == 0
    assert "first-try" not in "".join(texts(checkout).values())
    assert yaml.safe_load(config.read_text())["html"]["baseurl"] == "https://some-owner.github.io/masks.book/"


def test_only_links_to_the_books_pages_are_rewritten():
    own = "[mine](99_scratch.ipynb), `[code](06_sampling.ipynb)`, [web](https://example.org/06_sampling.md), "
    text = f"{own}[the `API`](../book/api.md#export)"
    assert links.absolute(text, "SITE/") == f"{own}[the `API`](SITE/book/api.html#export)"
    assert links.unlinked(text) == f"{own}the `API`"


def test_a_copy_of_a_lesson_gets_its_own_badge(tmp_path):
    checkout = copy_to(tmp_path)
    assert publish(checkout, URL).returncode == 0
    copy = checkout / "notebooks/06_sampling.ipynb"
    copy.write_bytes((checkout / "notebooks/08_masked_softmax.ipynb").read_bytes())
    assert publish(checkout, URL).returncode == 0
    assert nbformat.read(copy, as_version=4).cells[0].source.endswith("/notebooks/06_sampling.ipynb)")
