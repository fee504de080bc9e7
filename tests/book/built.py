"""Where the built book is, and which pages it has."""

import yaml

from tests.checkout import ROOT

SITE = ROOT / "_build/html"
TOC = yaml.safe_load((ROOT / "_toc.yml").read_text())
PAGES = [TOC["root"], *(chapter["file"] for part in TOC["parts"] for chapter in part["chapters"])]
LESSONS = [name for name in PAGES if name.startswith("notebooks/")]
PHONE = {"width": 390, "height": 750}


def on_disk(path):
    return f"{SITE.as_uri()}/{path}"
