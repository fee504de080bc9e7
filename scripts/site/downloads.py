"""Put a page's source in the page, for book.js to give to the download button.

A browser will not save a plain link's file when the book is read from disk. It shows the raw text.
"""

import json
from base64 import b64encode
from pathlib import Path

from bs4 import BeautifulSoup
from sphinx.application import Sphinx

from scripts import links
from scripts.lessons import dumps, set_text, text_of


def add_source(page: BeautifulSoup, name: str, app: Sphinx) -> None:
    path = Path(app.env.doc2path(name))
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".ipynb":
        notebook, site = json.loads(text), app.config.html_baseurl
        for cell in (cell for cell in notebook["cells"] if cell["cell_type"] == "markdown"):
            set_text(cell, links.absolute(text_of(cell), site) if site else links.unlinked(text_of(cell)))
        text = dumps(notebook)
    data = f"data:application/octet-stream;base64,{b64encode(text.encode()).decode()}"
    page.append(page.new_tag("a", id="page-source", href=data, download=path.name, hidden=""))
