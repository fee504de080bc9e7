"""A sheet to draw on: labels, boxes, rows of cells and arrows, placed in pixels from the top left."""

import textwrap
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import FancyBboxPatch, Patch, Polygon
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Affine2D

from masktut.lessons.diagrams.diagram import INK, Diagram, inline_svg
from masktut.lessons.studies.plots import MASKED, UNMASKED

# On a phone the sheet shrinks to about 340 pixels wide, where SMALL text is still over 10 pixels high.
WIDTH = 380
SMALL, NORMAL = 12, 13
LINE_HEIGHT = 15
GREY = "#888888"  # lighter than plots.REFERENCE, which would vanish on a dark page

Point = tuple[float, float]


class Box(NamedTuple):
    """Where a box lies: its centre and size, and the middle of each side."""

    x: float
    y: float
    width: float
    height: float

    @property
    def top(self) -> Point:
        return self.x, self.y - self.height / 2

    @property
    def bottom(self) -> Point:
        return self.x, self.y + self.height / 2

    @property
    def left(self) -> Point:
        return self.x - self.width / 2, self.y

    @property
    def right(self) -> Point:
        return self.x + self.width / 2, self.y


class Sheet:
    """A transparent canvas, `WIDTH` pixels wide. Draw on it, then call `finish`."""

    def __init__(self, height: float) -> None:
        # At 72 dots per inch, a point is a pixel. A bare Figure is unknown to pyplot, so needs no closing.
        self._figure = Figure((WIDTH / 72, height / 72), dpi=72, frameon=False)
        self._pixels = Affine2D().scale(1, -1).translate(0, height)

    def finish(self, alt: str) -> Diagram:
        """The picture, with the sentences that stand in for it."""
        return Diagram(inline_svg(self._figure), alt)

    def label(
        self,
        x: float,
        y: float,
        text: str,
        color: str = INK,
        *,
        align: str = "center",
        size: int = SMALL,
        bold: bool = False,
    ) -> None:
        """Lines of text, whose middle is at height ``y``."""
        lines = text.splitlines()
        first = y - LINE_HEIGHT * (len(lines) - 1) / 2 + 0.35 * size
        style: dict[str, Any] = {"color": color, "ha": align, "font": _font(size, bold), "parse_math": False}
        # Line by line, so that the browser aligns each in whichever font it has.
        for row, line in enumerate(lines):
            self._figure.text(x, first + row * LINE_HEIGHT, line, transform=self._pixels, **style)

    def title(self, y: float, text: str, color: str = INK) -> None:
        """A heading at the left edge."""
        self.label(4, y, text, color, align="left", size=NORMAL, bold=True)

    def box(
        self,
        x: float,
        y: float,
        width: float,
        height: float,
        text: str = "",
        color: str = GREY,
        *,
        detail: str = "",
        dashed: bool = False,
        tint: float = 0.13,
    ) -> Box:
        """A box with its centre at this point. Any ``detail`` goes under the text, which is then bold."""
        corner = (x - width / 2, y - height / 2)
        outline = FancyBboxPatch(corner, width, height, boxstyle="round,pad=0,rounding_size=4", gid="box")
        self.shape(outline, color, tint=tint, dashed=dashed)
        above, below = (len(part.splitlines()) * LINE_HEIGHT / 2 for part in (text, detail))
        self.label(x, y - below, text, size=NORMAL, bold=bool(detail))
        self.label(x, y + above + 1, detail)
        return Box(x, y, width, height)

    def cells(
        self, left: float, y: float, values: Iterable[Any], mask: Sequence[Any] = (), *, step: float = 34
    ) -> list[Box]:
        """A row of cells, ``step`` apart: grey, or blue where ``mask`` allows and dashed where it forbids."""
        row = []
        for i, value in enumerate(values):
            color = GREY if not len(mask) else MASKED if mask[i] else UNMASKED
            text = str(value).replace("-", "\N{MINUS SIGN}")
            row.append(
                self.box(left + (i + 0.5) * step, y, step - 4, 26, text, color, dashed=color == UNMASKED)
            )
        return row

    def line(self, *points: Point, color: str = GREY, dashed: bool = False, width: float = 1.4) -> None:
        """Straight strokes through the points."""
        self.shape(Polygon(points, closed=False, fill=False, gid="line"), color, dashed=dashed, width=width)

    def arrow(self, *points: Point, color: str = GREY, dashed: bool = False, width: float = 1.4) -> None:
        """A line with a head at its last point."""
        way = np.subtract(points[-1], points[-2])
        along = way / np.hypot(*way)
        tip, across = points[-1] - 1.5 * along, along[::-1] * (-1, 1) * (2 + width)
        neck = tip - 7 * along
        self.line(*points[:-1], tuple(neck), color=color, dashed=dashed, width=width)
        self.shape(Polygon([tip, neck + across, neck - across]), color, tint=1, width=0.5)

    def shape(
        self, patch: Patch, color: str = GREY, *, tint: float = 0.13, dashed: bool = False, width: float = 1.1
    ) -> None:
        """Any matplotlib patch, outlined in the colour and filled with a translucent tint of it."""
        patch.set(edgecolor=color, facecolor=to_rgba(color, tint), linewidth=width, transform=self._pixels)
        patch.set_linestyle((0, (3.5, 2.5)) if dashed else "solid")
        self._figure.add_artist(patch)


def wrap(text: str, width: float, size: int = SMALL) -> str:
    """Break text into lines of at most ``width`` pixels in DejaVu Sans, which is wider than most fonts."""
    for letters in range(len(text), 0, -1):
        lines = textwrap.wrap(text, letters)
        widths = (text_to_path.get_text_width_height_descent(line, _font(size), False)[0] for line in lines)
        if all(found <= width for found in widths):
            return "\n".join(lines)
    return text


def _font(size: int, bold: bool = False) -> FontProperties:
    return FontProperties(family="DejaVu Sans", size=size, weight="bold" if bold else "normal")
