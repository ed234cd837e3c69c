"""Errors that are the user's to mend, worded for the user."""


class InputError(ValueError):
    """Input that cannot be used. The message says where, what, and what to do."""


class StoreError(RuntimeError):
    """The store cannot be opened or written."""


class Conflict(InputError):
    """A request that is well formed, but at odds with what is stored."""


class NotFound(InputError):
    """A request for something that does not exist."""


class SourceError(StoreError):
    """Another server gave no usable answer."""
