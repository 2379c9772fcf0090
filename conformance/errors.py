"""Reasons why a run cannot proceed."""


class UsageError(Exception):
    """The run could not proceed; the message names the cause."""


class BackendError(UsageError):
    """A backend is unknown, or cannot be imported or started."""
