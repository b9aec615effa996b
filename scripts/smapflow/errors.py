"""The errors that users are meant to see."""

PROBLEM_MARK = "smapflow cannot go on. "


class InputError(ValueError):
    """A file or setting cannot be used. The message says which, why, and what to do."""


class Skipped(InputError):
    """The data allow no such stage. Nobody asked for it by name, so the rest goes on without it."""


def reason(error: BaseException) -> str:
    """A library's message, on one line."""
    return " ".join(str(error).split()) or type(error).__name__
