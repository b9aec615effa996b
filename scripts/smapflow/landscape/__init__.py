"""The slow motions of a protein, and the states that they connect."""
