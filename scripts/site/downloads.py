"""Put a page's source in the page, for book.js to give to the download button.

A browser will not save a plain link's file when the book is read from disk. It shows the raw text.
"""

from base64 import b64encode
from pathlib import Path

import nbformat
from bs4 import BeautifulSoup
from sphinx.application import Sphinx

from scripts import links
from scripts.lessons import file_text


def add_source(page: BeautifulSoup, name: str, app: Sphinx) -> None:
    path = Path(app.env.doc2path(name))
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".ipynb":
        notebook, site = nbformat.reads(text, as_version=4), app.config.html_baseurl
        for cell in (cell for cell in notebook.cells if cell.cell_type == "markdown"):
            cell.source = links.absolute(cell.source, site) if site else links.unlinked(cell.source)
        text = file_text(notebook)
    data = f"data:application/octet-stream;base64,{b64encode(text.encode()).decode()}"
    page.append(page.new_tag("a", id="page-source", href=data, download=path.name, hidden=""))
