"""The report: one page that holds all it shows."""

import base64
import contextlib
import importlib.metadata
import importlib.resources
import platform
from typing import Any

import jinja2
import numpy as np
from numpy.typing import NDArray

from smapflow import __version__
from smapflow.files import storage
from smapflow.frames import evenly_spaced
from smapflow.report.landscape_figures import SPACES, plane
from smapflow.report.results import Results
from smapflow.report.style import PALETTE

MOST_POINTS = 20_000
MOST_LISTED = 8
MOST_STATE_ATOMS = 600  # beyond it, a state is drawn as its Cα trace
PACKAGES = (
    "snakemake",
    "numpy",
    "numba",
    "MDAnalysis",
    "openmm",
    "torch",
    "torch-geometric",
    "deeptime",
)
SUMMARIES = {
    "prepared": "prepared/summary",
    "mappings": "mappings/summary",
    "surrogate": "surrogate/summary",
    "density": "surrogate/density",
    "rescored": "surrogate/rescored",
    "guided": "surrogate/guided",
    "landscape": "landscape/summary",
}


def render_page(results: Results, figures: dict[str, str], captions: dict[str, str]) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("smapflow.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.filters |= {"number": _number, "share": "{:.0%}".format, "count": "{:,}".format}
    return templates.get_template("page.html").render(
        **{name: results.summary(path) for name, path in SUMMARIES.items()},
        name=results.folder.name,
        settings=results.settings,
        system=results.settings["system"],
        figures={name: base64.b64encode(svg.encode()).decode() for name, svg in figures.items()},
        captions=captions,
        atoms=_above_chance(results, "mappings/conservation_atoms"),
        residues=(
            _above_chance(results, "mappings/conservation_residues")
            if results.protein.has_names
            else []
        ),
        compared=_rows(results.table("mappings/compared")),
        states=_rows(results.table("landscape/states")),
        time_unit=results.time_unit if results.frames else None,
        versions=_versions(),
        views=storage.plain(
            {
                "palette": PALETTE,
                "protein": _protein_view(results),
                "landscape": _landscape_view(results),
            }
        ),
        plotly=(importlib.resources.files("plotly") / "package_data" / "plotly.min.js").read_text(
            encoding="utf-8"
        ),
    )


def _number(value: float | None, digits: int = 3) -> str:
    if value is None or np.isnan(value):
        return "–"
    return np.format_float_positional(value, digits, fractional=False, trim="-").replace("-", "−")


def _rows(table: dict[str, Any]) -> list[dict[str, Any]]:
    return [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]


def _above_chance(results: Results, name: str) -> list[dict[str, Any]]:
    """The most conserved atoms or residues, named. That leaves out forced atoms."""
    rows, protein = _rows(results.table(name)), results.protein
    firsts = np.unique(protein.residues, return_index=True)[1]
    for index, row in enumerate(rows):
        is_atom = "atom" in row
        row["label"] = (
            (protein.label(index) if protein.has_names else f"atom {index}")
            if is_atom
            else protein.residue_label(firsts[index])
        )
    above = [row for row in rows if row["probability"] > row["chance"]]
    return sorted(above, key=lambda row: row["chance"] - row["probability"])[:MOST_LISTED]


def _versions() -> dict[str, str]:
    versions = {"smapflow": __version__, "Python": platform.python_version()}
    for package in PACKAGES:
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            versions[package] = importlib.metadata.version(package)
    return versions


def _lying_flat(positions: NDArray[np.float32]) -> NDArray[np.float64]:
    """Turned so that the longest axis is x, and the shortest faces the viewer."""
    centred = positions - positions.mean(axis=0, dtype=np.float64)
    axes = np.linalg.eigh(centred.T @ centred).eigenvectors[:, ::-1]
    return np.asarray(centred @ axes * np.linalg.det(axes)).round(2)


def _protein_view(results: Results) -> dict[str, Any] | None:
    atoms = results.table("mappings/conservation_atoms")
    optimised = results.table("mappings/optimised")
    protein = results.protein
    if not atoms:
        return None
    return {
        "positions": _lying_flat(protein.positions),
        "bonds": protein.bonds,
        "labels": [f"{atom} {protein.label(atom)}" for atom in range(len(protein))],
        "conservation": atoms["probability"].round(3),
        "best": [int(atom) for atom in optimised["atoms"][optimised["smap"].argmin()].split()],
    }


def _landscape_view(results: Results) -> dict[str, Any] | None:
    frames, protein = results.frames, results.protein
    if not frames:
        return None
    representatives = results.table("landscape/states")["frame"].astype(int)
    shown = np.union1d(evenly_spaced(np.arange(len(frames["frame"])), MOST_POINTS), representatives)
    drawn = np.flatnonzero((protein.names == "CA") | (len(protein) <= MOST_STATE_ATOMS))
    trace = np.flatnonzero(protein.chains[drawn][1:] == protein.chains[drawn][:-1])
    coordinates = storage.open_array(results.folder / "prepared" / "coordinates.npy")
    return {
        **{name: frames[name][shown].astype(int) for name in ("frame", "run", "state")},
        "time": frames["time_ps"][shown],
        "spaces": [
            (name, plane(frames, space)[shown].T.round(3)) for space, name in SPACES.items()
        ],
        "representatives": representatives,
        "structures": [_lying_flat(coordinates[frame][drawn]) for frame in representatives],
        "bonds": (
            protein.bonds if len(drawn) == len(protein) else np.column_stack([trace, trace + 1])
        ),
    }
