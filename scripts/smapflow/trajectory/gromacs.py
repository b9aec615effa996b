"""What MDAnalysis needs help with in the topologies of GROMACS."""

import os
import re
import shutil
from pathlib import Path
from typing import Any

import MDAnalysis
from MDAnalysis.topology.tpr import setting, utils

from smapflow.files.storage import FilePath
from smapflow.trajectory.formats import stated_ending, unpacked

_INCLUDE = re.compile(rb'^\s*#include\s+["<](.+?)[">]', re.MULTILINE)
# The tpr version of GROMACS 2026. MDAnalysis 2.11 reads it by adding it to this list, no more.
_TPR_2026 = 138
if _TPR_2026 not in setting.SUPPORTED_VERSIONS:
    setting.SUPPORTED_VERSIONS = (*setting.SUPPORTED_VERSIONS, _TPR_2026)


def included_files(path: FilePath) -> list[str]:
    """The files that a GROMACS top includes, at any depth and under any `#ifdef`, if they exist."""
    files = [Path(path)] if stated_ending(path) in (".top", ".itp") else []
    for file in files:  # which grows
        with unpacked(file) as plain:
            names = _INCLUDE.findall(plain.read_bytes())
        for name in map(os.fsdecode, names):
            folders = file.parent, files[0].parent, _library()
            found = [(folder / name).resolve() for folder in folders if (folder / name).is_file()]
            files += [each for each in found[:1] if each not in files]
    return [str(file) for file in files[1:]]


def read_top(path: Path, folder: Path) -> Any:
    top = with_includes(path, folder)
    return MDAnalysis.Universe(
        str(top), topology_format="ITP", include_dir=str(_library()), to_guess=()
    )


def with_includes(path: Path, folder: Path) -> Path:
    """A copy of an `unpacked` top that finds the includes which stayed behind in `folder`."""

    def redirected(include: re.Match[bytes]) -> bytes:
        is_local = (folder / os.fsdecode(include[1])).is_file() and not os.path.isabs(include[1])
        return b'#include "origin/%s"' % include[1] if is_local else include[0]

    path.with_name("origin").symlink_to(folder.resolve())
    top = path.with_name("redirected.top")
    top.write_bytes(_INCLUDE.sub(redirected, path.read_bytes()))
    return top


def read_tpr(path: Path) -> tuple[Any, Any, Any]:
    """A Universe without frames, then the one frame and the box vectors, in nm.

    Section by section, since the reader of MDAnalysis 2.10 converts no units and drops the box.
    """
    data = utils.TPXUnpacker(path.read_bytes())
    header = utils.read_tpxheader(data)
    if header.fver >= setting.tpxv_AddSizeField and header.fgen >= 27:
        data = utils.TPXUnpacker2020.from_unpacker(data)
    vectors = utils.extract_box_info(data, header.fver).size if header.bBox else None
    utils.ndo_real(data, header.ngtc * (2 if header.fver < 69 else 1))  # the thermostats' state
    topology = utils.do_mtop(data, header.fver, tpr_resid_from_one=True, precision=header.precision)
    return (
        MDAnalysis.Universe(topology, to_guess=()),
        [utils.ndo_rvec(data, header.natoms)],
        vectors,
    )


def _library() -> Path:
    """Where the installed GROMACS keeps its force fields."""
    installation = Path(shutil.which("gmx") or "/usr/local/gromacs/bin/gmx").parents[1]
    return Path(os.environ.get("GMXDATA", installation / "share" / "gromacs")) / "top"
