"""What the mappings say, and whether it holds on other frames."""
