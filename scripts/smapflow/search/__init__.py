"""Finding mappings with a low value of an objective."""
