"""The vector code: every RMSD, and the tree of clusters."""
