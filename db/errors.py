"""Errors that are the user's to mend, worded for the user."""


class InputError(ValueError):
    """Input that cannot be used. The message says where, what, and what to do."""


class StoreError(RuntimeError):
    """The store cannot be opened or written."""
