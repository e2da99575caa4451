"""The one kind of error that is shown to users as a sentence, with no traceback."""


class GradwireError(Exception):
    """A problem in the user's input. The message gives the cause and the remedy."""
