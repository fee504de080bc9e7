"""Where the built book is, and which pages it has."""

from scripts.lessons import pages
from tests.checkout import ROOT

SITE = ROOT / "_build/html"
PAGES = pages()
LESSONS = [name for name in PAGES if name.startswith("notebooks/")]
PHONE = {"width": 390, "height": 750}


def on_disk(path):
    return f"{SITE.as_uri()}/{path}"
