"""Drawing a section's figures, and noting the files that each was drawn from."""

import base64
import dataclasses
import inspect
import io
import posixpath
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import matplotlib
from matplotlib.figure import Figure

from smapflow.report.style import MATPLOTLIB
from smapflow.results import Results
from smapflow.settings import System

Draw = Callable[[Results, System], Figure | None]

MOST_COPIED_BYTES = 300_000


@dataclass(frozen=True)
class Drawn:
    svg: str
    caption: str
    sources: list[str]  # files, relative to the results folder

    @property
    def address(self) -> str:
        return _data_address("image/svg+xml", self.svg.encode())


def draw_all(figures: Iterable[Draw], results: Results, settings: System) -> dict[str, Drawn]:
    """By name, without those that have nothing to show."""
    with matplotlib.rc_context(MATPLOTLIB):
        return {draw.__name__: each for draw in figures if (each := _draw(draw, results, settings))}


def copy_of(results: Results, name: str) -> str:
    """A small file as an address that holds it, so that its link works wherever the page goes."""
    path = results.path(name)
    is_small = path.stat().st_size <= MOST_COPIED_BYTES
    return _data_address("text/plain;charset=utf-8", path.read_bytes()) if is_small else ""


def _draw(draw: Draw, results: Results, settings: System) -> Drawn | None:
    read: list[str] = []

    def note(name: str) -> None:
        results.on_reading(name)
        read.append(posixpath.normpath(name))

    figure = draw(dataclasses.replace(results, on_reading=note), settings)
    if figure is None:
        return None
    svg = io.StringIO()
    figure.savefig(svg, format="svg", dpi=200, metadata={"Date": None})
    caption = " ".join((inspect.getdoc(draw) or "").split())
    return Drawn(svg.getvalue(), caption, _sources(results, read))


def _sources(results: Results, read: list[str]) -> list[str]:
    """The tables that were read, or else the summaries."""
    paths = {name: results.folder / name for name in read}
    filled = [name for name, path in paths.items() if path.is_file() and path.stat().st_size]
    tables = [name for name in filled if name.endswith(".tsv")]
    return tables or [name for name in filled if name.endswith(".json")]


def _data_address(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
