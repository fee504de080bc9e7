"""Cut each page into the sections that book/static/search.js ranks."""

import copy
import json
from collections.abc import Iterator
from pathlib import Path
from typing import TypedDict

from bs4 import BeautifulSoup, Tag

# A script and not JSON, as a page that is read from disk may not fetch.
FILE = "sections.js"
# What a reader would not see on arriving, such as an exercise's answer, and lists of what stands elsewhere.
_LEFT_OUT = "script, style, svg, details, nav, .headerlink, .viewcode-link, .section-number, .masktut-widget"


class Section(TypedDict):
    address: str
    above: str
    title: str
    text: str


def sections_of(page: BeautifulSoup, name: str) -> Iterator[Section]:
    """One for each heading, API entry and glossary term, with the text that is its own."""
    page = copy.copy(page)
    for part in page.select(_LEFT_OUT):
        part.extract()

    def section(anchor: object, title: str, body: Tag) -> Section:
        above = " > ".join(_words(_heading(outer)) for outer in reversed(body.find_parents("section")))
        return Section(address=f"{name}.html#{anchor}", above=above, title=title, text=_words(body))

    for term in page.select("dl.glossary > dt"):
        yield section(term["id"], _words(term), term.find_next_siblings("dd")[0])
    for entry in page.select("section > dl.py"):
        yield section(entry.select("dt")[0]["id"], _words(entry.select(".sig-name")[0]), entry)
    for part in page.select("dl.glossary, section > dl.py"):
        part.extract()
    # Inner sections first, so that each is gone by the time of the one around it.
    for part in reversed(page.select("section")):
        yield section(part["id"], _words(_heading(part).extract()), part)
        part.extract()


def write(sections: list[Section], site: Path) -> None:
    found = sorted((section for section in sections if section["text"]), key=lambda each: each["address"])
    (site / "_static" / FILE).write_text(f"const SECTIONS = {json.dumps(found)};\n", encoding="utf-8")


def _heading(section: Tag) -> Tag:
    return section.select("h1, h2, h3, h4")[0]


def _words(part: Tag) -> str:
    return " ".join(part.text.split())
