"""A notebook's links to the rest of the book, which lead nowhere once it is alone, as on Colab."""

import posixpath
import re

_RELATIVE = re.compile(
    r"\[(?P<text>[^\[\]]+)\]\((?P<page>\d\d_\w+|\.\./book/\w+)\.(?:ipynb|md)(?P<part>#[\w-]+)?\)"
)


def absolute(markdown: str, book: str) -> str:
    """With those links leading to the site at the address ``book``."""

    def link(found: re.Match[str]) -> str:
        page = posixpath.normpath(f"notebooks/{found['page']}")
        return f"[{found['text']}]({book}{page}.html{found['part'] or ''})"

    return _RELATIVE.sub(link, markdown)


def unlinked(markdown: str) -> str:
    """With those links as plain words, for a book that has no address."""
    return _RELATIVE.sub(r"\g<text>", markdown)
