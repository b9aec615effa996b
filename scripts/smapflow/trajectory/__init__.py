"""From the files of a simulation to a whole protein and its energy in each frame."""
