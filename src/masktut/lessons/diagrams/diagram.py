"""A finished picture, and the HTML that suits it to a light or dark page."""

import io
import re
from dataclasses import dataclass
from html import escape
from xml.etree import ElementTree

from IPython.display import HTML
from matplotlib import rc_context
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

# Stands for the colour of the page's text. It is not quite black, which matplotlib would leave unwritten.
INK = "#010101"
_FONTS = "Arial, Helvetica, 'Liberation Sans', Roboto, sans-serif"


@dataclass(frozen=True)
class Diagram:
    """An SVG picture and its alt text. To show it, make it the last line of a cell."""

    svg: str
    alt: str

    def __repr__(self) -> str:
        return "<Diagram>"

    def _repr_html_(self) -> str:
        return (
            f'<div class="masktut-diagram" role="img" aria-label="{escape(self.alt)}" '
            f'style="width: 100%; max-width: 520px; margin: 0.75em auto">{self.svg}</div>'
        )

    def folded(self, summary: str) -> HTML:
        """The diagram, hidden until the reader clicks on ``summary``."""
        return HTML(f"<details><summary>{escape(summary)}</summary>{self._repr_html_()}</details>")


def inline_svg(figure: Figure) -> str:
    """The figure as an ``<svg>`` element that fills its column and takes its ink from the page."""
    file = io.StringIO()
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "masktut"}):
        FigureCanvasSVG(figure).print_svg(file)
    saved = ElementTree.fromstring(file.getvalue())

    # Copy only the shapes and the text: matplotlib's style sheet and ids would apply to the whole page.
    style = f"display: block; width: 100%; stroke-linejoin: round; font-family: {_FONTS}"
    svg = ElementTree.Element("svg", viewBox=saved.attrib["viewBox"], style=style)
    for group in saved.iterfind("{*}g/{*}g"):
        for part in group:
            tag = part.tag.partition("}")[2]
            copy = ElementTree.SubElement(svg, tag, part.attrib, style=_restyle(tag, part.attrib["style"]))
            copy.text = part.text
            if group.get("id") in ("box", "line"):
                copy.set("data-part", group.attrib["id"])
    # Hundredths of a pixel are plenty, and keep the page small.
    for path in svg.iter("path"):
        path.set("d", " ".join(re.sub(r"(\.\d\d)\d+", r"\1", path.attrib["d"]).split()))
    return ElementTree.tostring(svg, encoding="unicode")


def _restyle(tag: str, style: str) -> str:
    style = style.replace(INK, "currentColor")
    if tag == "text":
        style = style.replace("font-family: 'DejaVu Sans'; ", "")
        # Mix in the page's own text colour, so that coloured text is legible on light and dark pages.
        style = re.sub(r"fill: (#\w+)", r"\g<0>; fill: color-mix(in srgb, \1 70%, currentColor)", style)
    return style
