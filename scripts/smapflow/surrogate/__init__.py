"""Graph networks that predict S_map from the atoms kept, and what they make affordable."""
