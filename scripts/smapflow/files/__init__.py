"""What smapflow stores, and the text files that users bring."""
