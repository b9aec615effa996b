"""The one error that users are meant to see."""

PROBLEM_MARK = "smapflow cannot go on. "


class InputError(ValueError):
    """A file or setting cannot be used. The message says which, why, and what to do."""
