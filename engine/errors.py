"""The one kind of error that is shown to users as a sentence, with no traceback."""


class GradwireError(Exception):
    """A problem in the user's input. The message gives the cause and the remedy.

    Example:
        >>> try:
        ...     api.load_graph("absent.gradwire")
        ... except api.GradwireError as error:
        ...     "does not exist" in str(error)
        True
    """


def failure_text(error: Exception) -> str:
    """Return the sentence that tells a user of a `GradwireError`, an `OSError` or a `MemoryError`."""
    if isinstance(error, OSError):
        return f"The system refused an operation ({error}). Check the paths, permissions and free space."
    if isinstance(error, MemoryError):
        return "There is not enough memory. Use smaller layers, a smaller batch or less data."
    return str(error)
