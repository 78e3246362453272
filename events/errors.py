"""The one exception that a user's input or set-up can cause."""


class RefoldError(Exception):
    """Bad input or set-up. The message is a line or two: the file and place, the cause, what to do."""
