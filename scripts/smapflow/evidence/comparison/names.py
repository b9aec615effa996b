"""One name for a residue or an atom that force fields spell in several ways."""

import re

AMINO_ACIDS = frozenset({
    "ALA", "ARG", "ASN", "ASP", "CYS", "GLN", "GLU", "GLY", "HIS", "ILE",
    "LEU", "LYS", "MET", "PHE", "PRO", "SER", "THR", "TRP", "TYR", "VAL",
})  # fmt: skip
NUCLEOTIDES = frozenset("ACGTU")
_RESIDUES = {
    **dict.fromkeys(["HID", "HIE", "HIP", "HSD", "HSE", "HSP"], "HIS"),
    "CYX": "CYS", "CYM": "CYS", "ASH": "ASP", "GLH": "GLU", "LYN": "LYS", "LSN": "LYS",
    "ARN": "ARG", "NMA": "NME", "NAC": "NME", "NH2": "NHE",
    "ADE": "A", "CYT": "C", "GUA": "G", "THY": "T", "URA": "U",
}  # fmt: skip
_NUCLEOTIDE = re.compile(r"[RD]?([ACGTU])[35N]?")
_TERMINAL_OXYGENS = {"OC1": "O", "OT1": "O", "O1": "O", "OC2": "OXT", "OT2": "OXT", "O2": "OXT"}
_NUCLEOTIDE_ATOMS = {"O1P": "OP1", "O2P": "OP2", "C5M": "C7"}
_OWN_ATOMS = {("ILE", "CD"): "CD1", ("NME", "C"): "CH3", ("NME", "CA"): "CH3"}


def residue_kind(name: str) -> str:
    """ASP for NASP, ASH or ASPH, and A for RA5, DA or ADE. Any other name stands for itself."""
    name = name.upper()
    if nucleotide := _NUCLEOTIDE.fullmatch(name):
        return nucleotide[1]
    if len(name) == 4:
        stems = [name[1:], name[:3]] if name[0] in "NC" else [name[:3]]
        kinds = (_RESIDUES.get(stem, stem) for stem in stems)
        return next((kind for kind in kinds if kind in AMINO_ACIDS), name)
    return _RESIDUES.get(name, name)


def atom_name(name: str, kind: str) -> str:
    """The Protein Data Bank's name for an atom in a residue of that kind."""
    name = name.upper().replace("*", "'")
    name = _OWN_ATOMS.get((kind, name), name)
    if kind in AMINO_ACIDS:
        return _TERMINAL_OXYGENS.get(name, name)
    return _NUCLEOTIDE_ATOMS.get(name, name) if kind in NUCLEOTIDES else name
