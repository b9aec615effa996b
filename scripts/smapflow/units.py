"""Units as users write them. Inside, everything is in Å, ps, kJ/mol and K."""

import re

GAS_CONSTANT = 0.008314462618  # kJ/mol/K
NM_PER_ANGSTROM = 0.1
PS_PER = {"fs": 1e-3, "ps": 1.0, "ns": 1e3, "us": 1e6, "µs": 1e6, "μs": 1e6, "ms": 1e9}
KJ_PER_MOL_PER = {"kJ/mol": 1.0, "kcal/mol": 4.184}


def picoseconds(duration: str) -> float:
    """From a number and a unit, such as "0.5 ns"."""
    number, unit = re.findall(r"(.*?)\s*([^\d\s.]?s)$", duration.strip())[0]
    return float(number) * PS_PER[unit]
