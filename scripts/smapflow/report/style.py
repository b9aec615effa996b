"""Colours that readers with any common colour blindness can tell apart (Okabe and Ito)."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

BLUE, ORANGE, GREEN, RED, PURPLE, SKY, YELLOW = PALETTE = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#D55E00",
    "#CC79A7",
    "#56B4E9",
    "#F0E442",
)
GREY = "#999999"
COLOUR_SCALE = (BLUE, "#DDDDDD", "#C83200")  # from negative through zero to positive
KIND_COLOURS = {"random": GREY, "intermediate": SKY, "optimised": BLUE, "given": BLUE}
MOST_TICKS = 45
MATPLOTLIB: Any = {
    "axes.prop_cycle": f"cycler(color={list(PALETTE)})",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": "medium",
    "font.size": 9,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "smapflow",  # the same results give the same file
    "text.parse_math": False,  # a $ in a user's name is text
}


def panels(count: int = 1, **shared: Any) -> tuple[Figure, Any]:
    figure = Figure(figsize=(9, 3.1), layout="constrained")
    return figure, figure.subplots(1, count, squeeze=False, **shared)[0]


def label_along(axes: Axes, labels: Sequence[str]) -> None:
    """Name the places 0, 1, 2, … on the x axis, or as many of them as fit."""
    step = len(labels) // MOST_TICKS + 1
    axes.set_xticks(range(0, len(labels), step), labels[::step], rotation=90)
