"""The training loop, devices and CUDA graphs, which all networks share."""
