"""The book's colours, and the figures that several lessons share."""

import io
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from IPython.display import Image, Markdown
from matplotlib.axes import Axes
from matplotlib.font_manager import findfont
from numpy.typing import ArrayLike
from PIL import Image as Picture
from PIL import ImageDraw, ImageFont

# Okabe and Ito's palette, which survives colour blindness. A colour keeps its meaning throughout the book.
MASKED = "#0072B2"  # the mask done right; allowed choices
UNMASKED = "#D55E00"  # no mask; forbidden choices
FLAWED = "#CC79A7"  # a mask that is wrong, or used wrongly
VARIANT = "#009E73"  # another sound way
SECOND_VARIANT = "#56B4E9"
PENALTY = "#E69F00"
REFERENCE = "#555555"  # an optimum, a baseline or an expected value

FRAME_WIDTH = 360  # of an animation, in pixels


def use_style() -> None:
    """Apply the book's look. Figures are opaque white, so they stay legible on a dark page."""
    plt.rcParams.update(
        {
            "figure.figsize": (7, 3.2),
            "figure.dpi": 110,
            "figure.facecolor": "white",
            "figure.constrained_layout.use": True,
            "font.size": 10,
            "axes.titlesize": 10.5,
            "axes.spines.top": False,
            "axes.spines.right": False,
            "legend.frameon": False,
        }
    )


def band(ax: Axes, x: ArrayLike, runs: ArrayLike, label: str, color: str, **line: Any) -> None:
    """Draw ``runs`` (seeds, points): a line for their median, in a band that covers their full range."""
    values = np.asarray(runs, dtype=float)
    ax.plot(x, np.median(values, axis=0), color=color, label=label, **line)
    ax.fill_between(x, values.min(axis=0), values.max(axis=0), color=color, alpha=0.2, linewidth=0)


def dots(ax: Axes, scores: Mapping[str, ArrayLike], colors: Sequence[str]) -> None:
    """Draw a row per arm: a dot for each seed, and a tick at their median."""
    for row, (arm, color) in enumerate(zip(scores.values(), colors, strict=True)):
        values = np.asarray(arm, dtype=float)
        # Staggered, so that seeds with the same score can still be counted.
        ax.plot(values, row + np.linspace(-0.2, 0.2, len(values)), "o", color=color, alpha=0.8)
        ax.vlines(np.median(values), row - 0.33, row + 0.33, color=color)
    ax.set_yticks(range(len(scores)), list(scores))
    ax.set_ylim(len(scores) - 0.5, -0.5)


def table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> Markdown:
    """A Markdown table. Format numbers before you pass them."""
    lines = [header, ["---"] * len(header), *rows]
    return Markdown("\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines))


def animate(frames: Sequence[np.ndarray], fps: float = 4) -> Image:
    """A looping GIF of RGB frames, which rests for a second on the last."""
    first, *rest = (Picture.fromarray(frame) for frame in frames)
    durations = [round(1000 / fps)] * len(rest) + [1000]
    gif = io.BytesIO()
    first.save(gif, format="GIF", save_all=True, append_images=rest, duration=durations, loop=0)
    return Image(gif.getvalue(), format="gif")


def captioned(frame: np.ndarray, caption: str, color: str = REFERENCE) -> np.ndarray:
    """The frame scaled to `FRAME_WIDTH` pixels, under a coloured bar that holds ``caption``."""
    height, bar = round(frame.shape[0] * FRAME_WIDTH / frame.shape[1]), 30
    picture = Picture.new("RGB", (FRAME_WIDTH, height + bar), color)
    picture.paste(Picture.fromarray(frame).resize((FRAME_WIDTH, height)), (0, bar))
    font = ImageFont.truetype(findfont("DejaVu Sans"), 14)
    ImageDraw.Draw(picture).text((8, bar / 2), caption, fill="white", font=font, anchor="lm")
    return np.asarray(picture)
