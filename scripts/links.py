"""A notebook's links to the rest of the book, which lead nowhere once it is alone, as on Colab."""

import posixpath
import re
from collections.abc import Callable

from scripts.lessons import pages

# Code comes first, so that what looks like a link within it is passed over.
_CODE_OR_LINK = re.compile(
    r"(`+).*?\1|\[(?P<text>[^\[\]]+)\]\((?P<page>[\w./]+)\.(?:ipynb|md)(?P<part>#[\w-]+)?\)", re.DOTALL
)


def absolute(markdown: str, book: str) -> str:
    """With those links leading to the site at the address ``book``."""
    return _rewritten(markdown, lambda text, target: f"[{text}]({book}{target})")


def unlinked(markdown: str) -> str:
    """With those links as plain words, for a book that has no address."""
    return _rewritten(markdown, lambda text, target: text)


def _rewritten(markdown: str, write: Callable[[str, str], str]) -> str:
    def link(found: re.Match[str]) -> str:
        page = found["page"] and posixpath.normpath(f"notebooks/{found['page']}")
        return write(found["text"], f"{page}.html{found['part'] or ''}") if page in pages() else found[0]

    return _CODE_OR_LINK.sub(link, markdown)
