"""Mapping entropy: RMSD between frames, their clustering, S_map, and the search for its minimum."""
